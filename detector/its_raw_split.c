#include "detector/its_raw_split.h"

#include <stdlib.h>

// Pages that follow each other in the file, and belong to one orbit.
typedef struct {
  uint64_t key; // the orbit, and above it the take: how often the orbits have started anew; later the piece
  size_t at, bytes;
  bool starts_time_frame;
} Span;

typedef struct {
  uint64_t key;
  bool seen;
} LinkPlace;

// Only a link's first page of an orbit moves it on, so that a damaged orbit in another cannot tear it apart.
// A time frame that starts at an orbit which the link has had begins a new take, as in files that were
// joined.
static uint64_t page_key(LinkPlace *place, const Rdh *header, bool starts_time_frame, uint64_t *last_take) {
  uint64_t take = place->seen ? place->key >> 32 : *last_take;
  if (starts_time_frame) {
    take += place->seen && header->orbit <= (uint32_t)place->key;
    take = *last_take = take > *last_take ? take : *last_take;
  }
  if (!place->seen || header->page == 0)
    *place = (LinkPlace){take << 32 | header->orbit, true};
  return place->key;
}

// Damaged bytes stay with their link's last page, or else with the page before them.
static void list_spans(const Buffer *file, Buffer *spans) {
  LinkPlace *places = allocate(ITS_LINKS, sizeof *places);
  uint64_t last_take = 0;
  for (size_t at = 0; at < file->size;) {
    ItsPage page = its_page_read(file->bytes + at, file->size - at);
    Span *last = spans->size ? (Span *)(spans->bytes + spans->size) - 1 : NULL;
    Span span = {last ? last->key : 0, at, page.bytes,
                 page.sound && page.header.page == 0 && page.header.triggers & TRIGGER_TIME_FRAME};
    if (page.sound)
      span.key = page_key(&places[page.link], &page.header, span.starts_time_frame, &last_take);
    else if (page.link != NONE && places[page.link].seen)
      span.key = places[page.link].key;
    if (last &&
        (last->key == span.key || (last->at == 0 && !its_is_page(file->bytes, file->size) && !last->key)))
      *last = (Span){span.key, last->at, last->bytes + span.bytes,
                     last->starts_time_frame | span.starts_time_frame};
    else
      buffer_append(spans, &span, sizeof span);
    at += page.bytes;
  }
  free(places);
}

static int compare_spans(const void *a, const void *b) {
  const Span *first = a, *second = b;
  if (first->key != second->key)
    return first->key < second->key ? -1 : 1;
  return (first->at > second->at) - (first->at < second->at);
}

// The spans are sorted by orbit; each gets its piece's number in place of its key.
static void choose_pieces(Span *spans, size_t count, size_t most_bytes, Buffer *sizes) {
  size_t piece_bytes = 0, piece_orbits = 0;
  for (size_t first = 0, end = 0; first < count; first = end) {
    size_t bytes = 0;
    bool starts = false;
    for (; end < count && spans[end].key == spans[first].key; end++) {
      bytes += spans[end].bytes;
      starts |= spans[end].starts_time_frame;
    }
    if (first > 0 && (starts || piece_bytes + bytes > most_bytes || piece_orbits == ITS_SPLIT_MOST_ORBITS)) {
      buffer_append(sizes, &piece_bytes, sizeof piece_bytes);
      piece_bytes = piece_orbits = 0;
    }
    piece_bytes += bytes;
    piece_orbits++;
    for (size_t i = first; i < end; i++)
      spans[i].key = sizes->size;
  }
  buffer_append(sizes, &piece_bytes, sizeof piece_bytes);
}

void its_split(Buffer *file, size_t most_bytes, Buffer *sizes) {
  Buffer list = {0};
  list_spans(file, &list);
  Span *spans = (Span *)list.bytes;
  size_t count = list.size / sizeof *spans;
  if (count == 0)
    return;
  qsort(spans, count, sizeof *spans, compare_spans);
  choose_pieces(spans, count, most_bytes, sizes);
  qsort(spans, count, sizeof *spans, compare_spans);
  bool moved = false;
  for (size_t i = 1; i < count; i++)
    moved |= spans[i].at < spans[i - 1].at;
  if (moved) {
    Buffer sorted = {0};
    buffer_reserve(&sorted, file->size);
    for (size_t i = 0; i < count; i++)
      buffer_append(&sorted, file->bytes + spans[i].at, spans[i].bytes);
    buffer_free(file);
    *file = sorted;
  }
  buffer_free(&list);
}
