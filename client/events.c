#include "client/events.h"

#include "client/client.h"
#include "proto/arena.h"
#include "proto/request.h"

#include <stdlib.h>

#define SAME(one, other) _Static_assert((int)(one) == (int)(other), #one " has changed")
SAME(PIXSEED_CMS_RAW, FORMAT_CMS_RAW);
SAME(PIXSEED_PIXELS, FORMAT_PIXELS);
SAME(PIXSEED_ITS_RAW, FORMAT_ITS_RAW);
SAME(PIXSEED_HITS, PRODUCT_HITS);
SAME(PIXSEED_TRACKS, PRODUCT_TRACKS);
SAME(PIXSEED_VERTICES, PRODUCT_VERTICES);
SAME(PIXSEED_OK, STATUS_OK);
SAME(PIXSEED_DEGRADED, STATUS_DEGRADED);
SAME(PIXSEED_ERROR, STATUS_ERROR);
SAME(sizeof(pixseed_pixel), sizeof(PixelRecord));

// Columns keep their size when they are unpacked, but a time frame of empty events grows about 40 times.
enum { LEAST_GROWTH = 2, MOST_GROWTH = 128, SPARE_BYTES = 4096 };

#define TABLE_VIEW(Type, table, COLUMNS, products) pixseed_##table table;
typedef struct {
  pixseed_event event;
  RESULT_TABLES(TABLE_VIEW)
} View;

// A column that reco/result.h gains must be added to its table in pixseed.h, at the end.
#define VIEW_COLUMN(table, type, name)  \
  view->table.name = wire->table->name; \
  whole &= wire->table->n_##name == wire->table##_count;
#define VIEW_TABLE(Type, table, COLUMNS, products) \
  view->event.table##_count = wire->table##_count; \
  whole &= wire->table || (products) != 0;         \
  if (wire->table) {                               \
    view->event.table = &view->table;              \
    COLUMNS(VIEW_COLUMN)                           \
  }

// Whether a caller can follow the rows that tracks name without checking them.
static bool tracks_resolve(const pixseed_event *event) {
  if (!event->tracks || !event->track_hits)
    return !event->tracks && !event->track_hits;
  uint64_t total = 0;
  uint32_t wild = 0;
  for (uint32_t t = 0; t < event->tracks_count; t++) {
    total += event->tracks->hit_count[t];
    wild |= (uint32_t)event->tracks->vertex[t] + 1 > event->vertices_count;
  }
  for (uint32_t i = 0; i < event->track_hits_count; i++)
    wild |= event->track_hits->hit[i] >= event->hits_count;
  return total == event->track_hits_count && !wild;
}

#define KEEP(member) .member = wire->member
static bool view_event(View *view, const Pixseed__Event *wire) {
  view->event =
      (pixseed_event){KEEP(event),  KEEP(run),   KEEP(lumisection), KEEP(status),        KEEP(reason),
                      KEEP(stage),  KEEP(value), KEEP(limit),       KEEP(conditions),    KEEP(fragments),
                      KEEP(pixels), KEEP(frame), KEEP(orbit),       KEEP(bunch_crossing)};
  bool whole = view->event.status >= PIXSEED_OK && view->event.status <= PIXSEED_ERROR;
  RESULT_TABLES(VIEW_TABLE)
  return whole && tracks_resolve(&view->event);
}

// On the wire, empty x and y stand for zeros.
static bool fill_vertices(Pixseed__Vertices *vertices, Arena *arena) {
  if (!vertices || vertices->n_x || vertices->n_y)
    return true;
  vertices->n_x = vertices->n_y = vertices->n_z;
  vertices->x = vertices->y = arena_take(arena, vertices->n_z * sizeof(float));
  return vertices->x && memset(vertices->x, 0, vertices->n_z * sizeof(float));
}

// Returns 1 if more room might help.
static int decode_within(const Events *events, pixseed_outcome *outcome, Error *error) {
  Arena arena;
  const Pixseed__Outcome *wire = pixseed__outcome__unpack(arena_start(&arena, events->memory, events->room),
                                                          outcome->size, outcome->bytes);
  if (!wire)
    return 1;
  if (wire->version == 0)
    return FAIL_AS(BAD_ANSWER, error, "a result is not an Outcome message");
  if (wire->version != WIRE_VERSION)
    return FAIL_AS(BAD_ANSWER, error, "an outcome has version %u, and this release reads version %d",
                   wire->version, WIRE_VERSION);
  const pixseed_event **list = arena_take(&arena, wire->n_events * sizeof(void *));
  View *views = arena_take(&arena, wire->n_events * sizeof(View));
  if (!list || !views)
    return 1;
  for (size_t i = 0; i < wire->n_events; i++) {
    if (!fill_vertices(wire->events[i]->vertices, &arena))
      return 1;
    if (!view_event(&views[i], wire->events[i]))
      return FAIL_AS(BAD_ANSWER, error, "the tables of event %lu do not agree with each other",
                     wire->events[i]->event);
    list[i] = &views[i].event;
  }
  outcome->events = list;
  outcome->event_count = wire->n_events;
  return 0;
}

int events_decode(Events *events, pixseed_outcome *outcome, Error *error) {
  for (size_t growth = LEAST_GROWTH; growth <= MOST_GROWTH; growth *= 4) {
    size_t room = growth * outcome->size + SPARE_BYTES;
    if (room > events->room) {
      events_free(events);
      if (!(events->memory = malloc(room)))
        return FAIL_AS(NO_RESOURCES, error, "no memory to decode an outcome of %zu bytes", outcome->size);
      events->room = room;
    }
    int result = decode_within(events, outcome, error);
    if (result <= 0)
      return result;
  }
  return FAIL_AS(BAD_ANSWER, error, "a result is not an Outcome message");
}

void events_free(Events *events) {
  free(events->memory);
  *events = (Events){0};
}
