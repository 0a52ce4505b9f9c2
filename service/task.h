// One input as a worker is told of it, and what came of it.
#ifndef SERVICE_TASK_H
#define SERVICE_TASK_H

#include "base/backend.h"
#include "proto/outcome.h"

enum { STATUS_COUNT = STATUS_ERROR }; // counted from 0

// Offsets are into the shared memory.
typedef struct {
  EventId id;
  uint64_t input_at, input_size, output_at, detector_at;
  uint32_t output_room;
  uint8_t products, format, sampling;
  bool resized; // it has run before, and its notes are counted
} Task;

typedef struct {
  uint32_t frame, reason;
  uint64_t value, limit;
} Failure;

// The sums over an input's events. A zeroed one has none.
typedef struct {
  uint64_t output_size; // past the task's room, the outcome is not whole
  uint64_t hits, tracks, vertices;
  Failure failure; // of the first event that ended in an error
  uint32_t by_status[STATUS_COUNT];
  uint16_t by_reason[REASON_COUNT];
} TaskReport;

static inline uint64_t status_sum(const uint32_t by_status[STATUS_COUNT]) {
  return (uint64_t)by_status[0] + by_status[1] + by_status[2];
}

// Counts an input's next event, and appends it to the outcome with the products that the task asks for.
void task_record(const Task *task, const Result *result, uint8_t *outcome, TaskReport *report);

#endif
