// A few counters as they were at each of the latest seconds, for rates without a Prometheus.
#ifndef SERVICE_HISTORY_H
#define SERVICE_HISTORY_H

#include "base/buffer.h"
#include "service/stats.h"

enum { HISTORY_SECONDS = 300 };

typedef struct {
  uint64_t ns, by_status[STATUS_COUNT], bytes_in, busy_ns, waiting;
  Histogram latency;
} Reading;

typedef struct {
  uv_timer_t timer;
  uint64_t count;
  Reading readings[HISTORY_SECONDS + 1]; // a ring
} History;

// Between two readings. The latencies are in seconds, and 0 without events.
typedef struct {
  float by_status[STATUS_COUNT], bytes_in, busy_threads, latency_p50, latency_p99, waiting;
} Rates;

void history_start(struct Daemon *daemon);

// From about ten seconds ago until now.
Rates history_recent(const struct Daemon *daemon);

// The Rates of each second, the oldest first.
void history_rates(const struct Daemon *daemon, Buffer *words);

#endif
