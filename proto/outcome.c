#include "proto/outcome.h"

#include "proto/arena.h"
#include "proto/pixseed.pb-c.h"

#include <stdlib.h>

#define SAME_NUMBER(constant, name, status, stage) \
  _Static_assert((int)REASON_##constant == (int)PIXSEED__REASON__##constant, "renumbered " #name);
REASONS(SAME_NUMBER)

const char *status_name(uint32_t status) {
  return status == STATUS_OK ? "ok" : status == STATUS_DEGRADED ? "degraded" : "error";
}

#define REASON_NAME(constant, name, status, stage) #name,
const char *reason_name(uint32_t reason) {
  static const char *const names[] = {"", REASONS(REASON_NAME)};
  return reason < REASON_COUNT ? names[reason] : "unknown";
}

#define REASON_STAGE(constant, name, status, stage) #stage,
const char *reason_stage(uint32_t reason) {
  static const char *const stages[] = {"", REASONS(REASON_STAGE)};
  return reason < REASON_COUNT ? stages[reason] : "unknown";
}

#define ENCODE_COLUMN(table, type, name)  \
  table.name = result->tables.table.name; \
  table.n_##name = summary->table;
#define ENCODE_TABLE(Type, table, COLUMNS, table_products) \
  Pixseed__##Type table;                                   \
  pixseed__##table##__init(&table);                        \
  COLUMNS(ENCODE_COLUMN)                                   \
  event.table##_count = summary->table;                    \
  event.table = table_wanted(table_products, result->products) ? &table : NULL;

size_t outcome_encode(EventId id, const Result *result, uint8_t *bytes, size_t room) {
  const Summary *summary = &result->summary;
  Pixseed__Event event = PIXSEED__EVENT__INIT, *events = &event;
  event.event = id.event + result->frame.index;
  event.conditions = result->conditions;
  event.frame = result->frame.index;
  event.orbit = result->frame.orbit;
  event.bunch_crossing = result->frame.bunch_crossing;
  event.run = id.run;
  event.lumisection = id.lumisection;
  event.status = (Pixseed__Status)summary->status;
  event.reason = (Pixseed__Reason)summary->reason;
  event.stage = (char *)reason_stage(summary->reason);
  event.value = summary->value;
  event.limit = summary->limit;
  event.fragments = summary->fragments;
  event.pixels = summary->pixels;
  RESULT_TABLES(ENCODE_TABLE)
  Pixseed__Outcome outcome = PIXSEED__OUTCOME__INIT;
  outcome.version = WIRE_VERSION;
  outcome.n_events = 1;
  outcome.events = &events;
  size_t size = pixseed__outcome__get_packed_size(&outcome);
  if (size > room)
    return size;
  // Packing into memory would move each nested table once its length is known; a stream copies it once.
  ProtobufCBufferSimple stream = {{protobuf_c_buffer_simple_append}, room, 0, NULL, false, NULL};
  stream.data = bytes;
  return pixseed__outcome__pack_to_buffer(&outcome, &stream.base);
}

static bool track_hits_resolve(const Result *result) {
  uint64_t total = 0;
  for (uint32_t t = 0; t < result->summary.tracks; t++)
    total += result->tables.tracks.hit_count[t];
  uint32_t wild = 0;
  for (uint32_t i = 0; i < result->summary.track_hits; i++)
    wild |= result->tables.track_hits.hit[i] >= result->summary.hits;
  return total == result->summary.track_hits && !wild;
}

#define DECODE_COLUMN(table, type, name)          \
  result->tables.table.name = event->table->name; \
  whole &= event->table->n_##name == event->table##_count;
#define DECODE_TABLE(Type, table, COLUMNS, table_products) \
  result->summary.table = event->table##_count;            \
  if (event->table) {                                      \
    COLUMNS(DECODE_COLUMN)                                 \
  } else {                                                 \
    result->products &= ~(uint32_t)(table_products);       \
    whole &= (table_products) != 0;                        \
  }

// Results that were stored without the vertices' x and y have them on the beam.
static bool supply_vertex_positions(Pixseed__Vertices *vertices, Arena *arena) {
  if (!vertices || vertices->n_x || vertices->n_y)
    return true;
  if (!(vertices->x = vertices->y = arena_take(arena, vertices->n_z * sizeof(float))))
    return false;
  memset(vertices->x, 0, vertices->n_z * sizeof(float));
  vertices->n_x = vertices->n_y = vertices->n_z;
  return true;
}

static bool view_event(const Pixseed__Event *event, Result *result) {
  *result = (Result){.summary = {.status = event->status,
                                 .reason = event->reason,
                                 .value = event->value,
                                 .limit = event->limit,
                                 .fragments = event->fragments,
                                 .pixels = event->pixels},
                     .products = PRODUCT_ALL,
                     .frame = {event->frame, 0, event->orbit, event->bunch_crossing},
                     .conditions = event->conditions};
  bool whole = result->summary.status >= STATUS_OK && result->summary.status <= STATUS_ERROR;
  RESULT_TABLES(DECODE_TABLE)
  return whole && (!(result->products & PRODUCT_TRACKS) || track_hits_resolve(result));
}

static bool pass_events(const Pixseed__Outcome *outcome, Arena *arena, EventHandler handler, void *context,
                        Error *error) {
  if (!outcome || outcome->version == 0)
    return fail(error, "a result is not an Outcome message");
  if (outcome->version != WIRE_VERSION)
    return fail(error, "a result has version %u, and this release reads version %d", outcome->version,
                WIRE_VERSION);
  for (size_t i = 0; i < outcome->n_events; i++) {
    const Pixseed__Event *event = outcome->events[i];
    Result result;
    if (!supply_vertex_positions(event->vertices, arena) || !view_event(event, &result))
      return fail(error, "the tables of event %lu do not agree with each other", event->event);
    result.frame.to_come = (uint32_t)(outcome->n_events - 1 - i);
    handler(context, (EventId){event->event - event->frame, event->run, event->lumisection}, &result);
  }
  return true;
}

bool outcome_decode(const uint8_t *bytes, size_t size, EventHandler handler, void *context, Error *error) {
  size_t room = 8 * size + 4096; // empty tables grow the most; what is not used is never touched
  void *memory = reallocate(NULL, room, 1);
  Arena arena;
  bool ok = pass_events(pixseed__outcome__unpack(arena_start(&arena, memory, room), size, bytes), &arena,
                        handler, context, error);
  free(memory);
  return ok;
}
