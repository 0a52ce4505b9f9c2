#include "cli/results.h"

#include "client/events.h"

#define TAKE_COLUMN(table, type, name) result.tables.table.name = (type *)event->table->name;
#define TAKE_TABLE(Type, table, COLUMNS, table_products) \
  result.summary.table = event->table##_count;           \
  if (event->table) {                                    \
    result.products |= (table_products);                 \
    COLUMNS(TAKE_COLUMN)                                 \
  }

void results_pass(const pixseed_outcome *outcome, EventHandler handler, void *context) {
  for (size_t i = 0; i < outcome->event_count; i++) {
    const pixseed_event *event = outcome->events[i];
    Result result = {.summary = {event->status, event->reason, event->value, event->limit,
                                 .fragments = event->fragments, .pixels = event->pixels},
                     .frame = {event->frame, (uint32_t)(outcome->event_count - 1 - i), event->orbit,
                               event->bunch_crossing},
                     .conditions = event->conditions};
    RESULT_TABLES(TAKE_TABLE)
    handler(context, (EventId){event->event - event->frame, event->run, event->lumisection}, &result);
  }
}

bool outcome_decode(const uint8_t *bytes, size_t size, EventHandler handler, void *context, Error *error) {
  Events events = {0};
  pixseed_outcome outcome = {.bytes = bytes, .size = size};
  bool ok = events_decode(&events, &outcome, error) == 0;
  if (ok)
    results_pass(&outcome, handler, context);
  events_free(&events);
  return ok;
}
