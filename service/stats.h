// What the daemon counts. metrics.h turns it into text.
#ifndef SERVICE_STATS_H
#define SERVICE_STATS_H

#include "proto/request.h"
#include "service/batch.h"

enum {
  REFUSAL_COUNT = PIXSEED__REFUSAL__DRAINING + 1,
  LATENCY_BUCKETS = 18, // the last has no bound
  KEPT_LUMISECTIONS = 1000,
};

typedef struct {
  uint64_t key; // the run above the lumisection
  uint64_t received, by_status[STATUS_COUNT];
  UT_hash_handle hh;
} Lumisection;

// A zeroed one is fresh.
typedef struct {
  uint64_t start_ns;
  uint64_t progress_ns; // when a ticket last ended, or the first one came after none
  uint64_t received, by_status[STATUS_COUNT], by_reason[REASON_COUNT], by_backend[2];
  uint64_t requests[REFUSAL_COUNT];
  uint64_t bytes_in, bytes_out, hits, tracks, vertices;
  uint64_t undelivered, retries, resized, restarts, rechecked, mismatches;
  uint64_t stage_ns[STAGE_COUNT];
  uint64_t latency_ns, latencies[LATENCY_BUCKETS];
  Lumisection *lumisections; // the oldest first
} Stats;

static inline uint64_t latency_bound_ns(size_t bucket) {
  return (uint64_t)250000 << bucket;
}

void stats_count_received(Stats *stats, const Task *task);
void stats_count_outcome(Stats *stats, const Ticket *ticket, const TaskReport *report, bool on_gpu);

// Logs the totals.
void stats_free(Stats *stats);

#endif
