#include "proto/outcome.h"

#include "proto/pixseed.pb-c.h"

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

// The most that an outcome takes without its columns, and that a column takes besides its rows.
enum { MOST_BARE_BYTES = 256, MOST_COLUMN_HEAD_BYTES = 8, SMALL_OUTCOME_BYTES = 4096 };

// Any table without rows packs as this does, which saves a walk over its columns.
static const ProtobufCMessageDescriptor no_fields = {.magic = PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC};
static const ProtobufCMessage no_rows = {.descriptor = &no_fields};

#define ENCODE_COLUMN(table, type, name)                       \
  most += MOST_COLUMN_HEAD_BYTES + 4 * (size_t)summary->table; \
  table.name = result->tables.table.name;                      \
  table.n_##name = summary->table;
#define ENCODE_TABLE(Type, table, COLUMNS, table_products)    \
  Pixseed__##Type table;                                      \
  event.table##_count = summary->table;                       \
  if (table_wanted(table_products, result->products))         \
    event.table = summary->table ? &table : (void *)&no_rows; \
  if (event.table == &table) {                                \
    pixseed__##table##__init(&table);                         \
    COLUMNS(ENCODE_COLUMN)                                    \
  }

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
  size_t most = MOST_BARE_BYTES;
  RESULT_TABLES(ENCODE_TABLE)
  Pixseed__Outcome outcome = PIXSEED__OUTCOME__INIT;
  outcome.version = WIRE_VERSION;
  outcome.n_events = 1;
  outcome.events = &events;
  if (most <= room && most <= SMALL_OUTCOME_BYTES) // one pass over the fields, instead of four
    return pixseed__outcome__pack(&outcome, bytes);
  size_t size = pixseed__outcome__get_packed_size(&outcome);
  if (size > room)
    return size;
  // Packing into memory would move each nested table once its length is known; a stream copies it once.
  ProtobufCBufferSimple stream = {{protobuf_c_buffer_simple_append}, room, 0, NULL, false, NULL};
  stream.data = bytes;
  return pixseed__outcome__pack_to_buffer(&outcome, &stream.base);
}
