// Hands out spans of a range of offsets, lowest first, so that the memory in use stays compact and warm. The
// books are kept outside that memory, where no worker can damage them.
#ifndef SERVICE_REGION_H
#define SERVICE_REGION_H

#include "base/error.h"

#include <stdint.h>

typedef struct {
  uint64_t at, size;
} Span;

typedef struct {
  Span *holes; // by rising offset; none touches another
  size_t hole_count, hole_room;
  uint64_t size, used;
} Region;

void region_start(Region *region, Span whole);
void region_free(Region *region);

// Rounds the size up to whole cache lines. False if no hole is that large.
bool region_take(Region *region, uint64_t size, Span *span);

// Takes the span back and empties it. An empty span is ignored.
void region_give(Region *region, Span *span);

#endif
