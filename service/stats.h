// What the daemon counts. metrics.h turns it into text.
#ifndef SERVICE_STATS_H
#define SERVICE_STATS_H

#include "proto/request.h"
#include "service/batch.h"
#include "service/histogram.h"

enum { REFUSAL_COUNT = PIXSEED__REFUSAL__DRAINING + 1, KEPT_LUMISECTIONS = 1000, KEPT_FAILURES = 20 };

typedef struct {
  uint64_t key; // its moment
  uint64_t received, by_status[STATUS_COUNT];
  UT_hash_handle hh;
} Lumisection;

typedef struct {
  uint64_t ns;
  EventId id;
  Failure failure;
} RecentFailure;

// A zeroed one is fresh.
typedef struct {
  uint64_t start_ns;
  uint64_t progress_ns; // when a worker last ended a ticket or beat, or the first ticket came after none
  uint64_t received, by_status[STATUS_COUNT], by_reason[REASON_COUNT], by_backend[2], notes[REASON_COUNT];
  uint64_t requests[REFUSAL_COUNT];
  uint64_t bytes_in, bytes_out, hits, tracks, vertices;
  uint64_t undelivered, retries, resized, restarts, rechecked, mismatches;
  uint64_t stage_ns[STAGE_COUNT];
  Histogram latency, queue_wait;
  HighWater high_water;
  FedTable feds;
  Lumisection *lumisections; // the oldest first
  Lumisection *latest;       // that an event was counted in
  uint64_t failed_inputs;
  RecentFailure failures[KEPT_FAILURES]; // a ring
} Stats;

void stats_count_received(Stats *stats, const Task *task);
void stats_count_job(Stats *stats, const JobReport *report, size_t size, uint64_t now_ns);

// The ticket ended at progress_ns, or at its arrival if that is later.
void stats_count_outcome(Stats *stats, const Ticket *ticket, const TaskReport *report, bool on_gpu);

// Logs the totals.
void stats_free(Stats *stats);

#endif
