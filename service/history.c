#include "service/history.h"

#include "service/daemon.h"

enum { RECENT_SECONDS = 10 };

static Reading take_reading(const Daemon *daemon) {
  const Stats *stats = &daemon->stats;
  Reading reading = {clock_ns(), .bytes_in = stats->bytes_in, .waiting = daemon->queue.waiting,
                     .latency = stats->latency};
  memcpy(reading.by_status, stats->by_status, sizeof reading.by_status);
  for (size_t stage = 0; stage < STAGE_COUNT; stage++)
    reading.busy_ns += stats->stage_ns[stage];
  return reading;
}

static void tick(uv_timer_t *timer) {
  Daemon *daemon = timer->loop->data;
  History *history = &daemon->history;
  history->readings[history->count++ % COUNT_OF(history->readings)] = take_reading(daemon);
}

void history_start(Daemon *daemon) {
  uv_timer_t *timer = &daemon->history.timer;
  uv_timer_init(&daemon->loop, timer);
  tick(timer);
  uv_timer_start(timer, tick, 1000, 1000);
}

// As Prometheus does it: times are taken to spread evenly within a bucket.
static float quantile(const Histogram *from, const Histogram *to, double share) {
  double rank = 0;
  for (size_t bucket = 0; bucket < BUCKETS; bucket++)
    rank += share * (double)(to->counts[bucket] - from->counts[bucket]);
  double lower = 0;
  for (size_t bucket = 0; rank > 0 && bucket + 1 < BUCKETS; bucket++) {
    double count = (double)(to->counts[bucket] - from->counts[bucket]),
           upper = (double)bucket_bound_ns(bucket) * 1e-9;
    lower += (upper - lower) * (rank < count ? rank / count : 1);
    rank -= count;
  }
  return (float)lower;
}

static Rates rates_between(const Reading *from, const Reading *to) {
  float ns = (float)(to->ns - from->ns + 1), seconds = ns * 1e-9f;
  Rates rates = {.bytes_in = (float)(to->bytes_in - from->bytes_in) / seconds,
                 .busy_threads = (float)(to->busy_ns - from->busy_ns) / ns,
                 .latency_p50 = quantile(&from->latency, &to->latency, 0.5),
                 .latency_p99 = quantile(&from->latency, &to->latency, 0.99),
                 .waiting = (float)to->waiting};
  for (size_t status = 0; status < STATUS_COUNT; status++)
    rates.by_status[status] = (float)(to->by_status[status] - from->by_status[status]) / seconds;
  return rates;
}

static const Reading *reading_at(const History *history, uint64_t index) {
  return &history->readings[index % COUNT_OF(history->readings)];
}

Rates history_recent(const Daemon *daemon) {
  const History *history = &daemon->history;
  Reading now = take_reading(daemon);
  return rates_between(
      reading_at(history, history->count > RECENT_SECONDS ? history->count - RECENT_SECONDS : 0), &now);
}

void history_rates(const Daemon *daemon, Buffer *words) {
  const History *history = &daemon->history;
  for (uint64_t i = history->count > HISTORY_SECONDS ? history->count - HISTORY_SECONDS : 1;
       i < history->count; i++) {
    Rates rates = rates_between(reading_at(history, i - 1), reading_at(history, i));
    buffer_append(words, &rates, sizeof rates);
  }
}
