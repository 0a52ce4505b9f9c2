#include "service/region.h"

#include <stdlib.h>
#include <string.h>

void region_start(Region *region, Span whole) {
  *region = (Region){.size = whole.size, .used = whole.size};
  region_give(region, &whole);
}

void region_free(Region *region) {
  free(region->holes);
}

static void remove_hole(Region *region, size_t index) {
  memmove(region->holes + index, region->holes + index + 1, (--region->hole_count - index) * sizeof(Span));
}

bool region_take(Region *region, uint64_t size, Span *span) {
  size = (size + 63) / 64 * 64;
  for (size_t i = 0; i < region->hole_count; i++) {
    Span *hole = &region->holes[i];
    if (hole->size < size)
      continue;
    *span = (Span){hole->at, size};
    *hole = (Span){hole->at + size, hole->size - size};
    if (hole->size == 0)
      remove_hole(region, i);
    region->used += size;
    return true;
  }
  return false;
}

void region_give(Region *region, Span *span) {
  if (span->size == 0)
    return;
  if (region->hole_count == region->hole_room)
    region->holes = reallocate(region->holes, region->hole_room = 2 * region->hole_room + 16, sizeof(Span));
  Span *holes = region->holes;
  size_t index = 0;
  while (index < region->hole_count && holes[index].at < span->at)
    index++;
  memmove(holes + index + 1, holes + index, (region->hole_count++ - index) * sizeof(Span));
  holes[index] = *span;
  for (size_t later = index + 1; later >= index && later > 0; later--)
    if (later < region->hole_count && holes[later - 1].at + holes[later - 1].size == holes[later].at) {
      holes[later - 1].size += holes[later].size;
      remove_hole(region, later);
    }
  region->used -= span->size;
  *span = (Span){0};
}
