#include "service/metrics.h"

#include "base/version.h"
#include "service/daemon.h"
#include "service/health.h"

// The counters, and the gauges as they are at this moment.
typedef struct {
  Stats stats;
  uint64_t uptime_ns, healthy, ready, unfinished, waiting, oldest_ns, oldest_waiting_ns, producers;
  uint64_t input_bytes, input_limit, output_bytes, output_limit;
  uint64_t threads_up[2], retired, subscriptions, published, pushed, push_waiting, denied, kept[KEEP_RESULTS];
  uint64_t sets, reloads[RELOAD_RESULTS], reload_refused;
  uint64_t run, lumisection, lumisection_events[STATUS_COUNT];
  HighWater regular;
} Snapshot;

typedef enum { WHOLE, NANOSECONDS, TIMES, BY_FED } Form; // TIMES is a Histogram

typedef struct {
  const char *name, *help;
  size_t offset;
  Form form;
  const char *label;
  size_t count;
  const char *(*label_value)(size_t index); // NULL leaves an index out
} Metric;

static const char *status_label(size_t index) {
  return status_name((uint32_t)index + STATUS_OK);
}

static const char *reason_label(size_t index) {
  return index != REASON_NONE && !reason_is_harmless((uint32_t)index) ? reason_name((uint32_t)index) : NULL;
}

#define REASON_IS_NOTE(constant, name, status, stage) STATUS_##status != STATUS_ERROR,
static const char *note_label(size_t index) {
  static const bool is_note[] = {false, REASONS(REASON_IS_NOTE)};
  return is_note[index] ? reason_name((uint32_t)index) : NULL;
}

static const char *room_label(size_t index) {
  static const char *const names[ROOMS] = {"pixels", "hits", "chains", "tracks", "work"};
  return names[index];
}

static const char *reload_label(size_t index) {
  return index == RELOAD_DONE ? "done" : "failed";
}

static const char *backend_label(size_t index) {
  return index ? "cuda" : "cpu";
}

static const char *stage_label(size_t index) {
  return stage_name((Stage)index);
}

static const char *refusal_label(size_t index) {
  static const char *const names[REFUSAL_COUNT] = {"accepted",        "malformed",   "unknown_version",
                                                   "batch_too_large", "over_credit", "draining"};
  return names[index];
}

static const char *kept_label(size_t index) {
  static const char *const names[KEEP_RESULTS] = {"kept", "over_rate", "over_quota", "write_failed"};
  return names[index];
}

#define ONE(name, member, form, help) \
  { name, help, offsetof(Snapshot, member), form, NULL, 1, NULL }
#define MANY(name, member, form, label, value, help) \
  { name, help, offsetof(Snapshot, member), form, label, COUNT_OF(((Snapshot *)0)->member), value }
#define FEDS(name, member, help) \
  { name, help, offsetof(Snapshot, stats.feds.rows[0].member), BY_FED, "fed", 0, NULL }

// A name that ends in _total is a counter.
static const Metric metrics[] = {
    ONE("uptime_seconds", uptime_ns, NANOSECONDS, "Time since the daemon started."),
    ONE("healthy", healthy, WHOLE, "1 while /healthz answers 200."),
    ONE("ready", ready, WHOLE, "1 while /readyz answers 200."),
    MANY("requests_total", stats.requests, WHOLE, "answer", refusal_label,
         "Requests, by what was made of them."),
    ONE("events_received_total", stats.received, WHOLE, "Events accepted."),
    MANY("events_total", stats.by_status, WHOLE, "status", status_label, "Events with an outcome."),
    MANY("event_reasons_total", stats.by_reason, WHOLE, "reason", reason_label,
         "Degraded and failed events, by reason."),
    MANY("backend_events_total", stats.by_backend, WHOLE, "backend", backend_label,
         "Events with an outcome, by back end."),
    ONE("events_unfinished", unfinished, WHOLE, "Accepted events without an outcome yet."),
    ONE("oldest_event_seconds", oldest_ns, NANOSECONDS, "Age of the oldest of those."),
    ONE("events_waiting", waiting, WHOLE, "Events that no worker has taken yet."),
    ONE("oldest_waiting_seconds", oldest_waiting_ns, NANOSECONDS, "Age of the oldest waiting event."),
    ONE("latency_seconds", stats.latency, TIMES, "Time from an event's acceptance to its outcome."),
    ONE("queue_wait_seconds", stats.queue_wait, TIMES,
        "Time from an input's acceptance until a worker is given it."),
    ONE("events_retried_total", stats.retries, WHOLE, "Events run again because a worker ended."),
    ONE("inputs_resized_total", stats.resized, WHOLE,
        "Inputs run again because their outcome needed more room."),
    ONE("events_undelivered_total", stats.undelivered, WHOLE, "Outcomes whose producer had gone."),
    ONE("hits_total", stats.hits, WHOLE, "Hits found."),
    ONE("tracks_total", stats.tracks, WHOLE, "Tracks found."),
    ONE("vertices_total", stats.vertices, WHOLE, "Vertices found."),
    MANY("detector_errors_total", stats.notes, WHOLE, "reason", note_label,
         "What the detector reported, and what was dropped."),
    FEDS("fed_errors_total", errors, "Those of them that name a FED."),
    FEDS("fed_drops_total", drops, "The errors of a FED that cost data."),
    ONE("run", run, WHOLE, "The run of the latest event."),
    ONE("lumisection", lumisection, WHOLE, "The lumisection of the latest event."),
    MANY("lumisection_events", lumisection_events, WHOLE, "status", status_label,
         "Events of that lumisection."),
    ONE("received_bytes_total", stats.bytes_in, WHOLE, "Raw data accepted."),
    ONE("replied_bytes_total", stats.bytes_out, WHOLE, "Outcomes sent to producers, or pushed."),
    ONE("queue_bytes", input_bytes, WHOLE, "The part of --queue-mb in use."),
    ONE("queue_limit_bytes", input_limit, WHOLE, "--queue-mb."),
    ONE("reply_bytes", output_bytes, WHOLE, "The part of --reply-mb in use."),
    ONE("reply_limit_bytes", output_limit, WHOLE, "--reply-mb. New batches wait at half of it."),
    ONE("producers", producers, WHOLE, "Producers with unanswered batches or unsent replies."),
    ONE("subscriptions", subscriptions, WHOLE, "Distinct subscriptions to the publish socket."),
    ONE("published_total", published, WHOLE, "The latest sequence number on the publish socket."),
    ONE("pushed_total", pushed, WHOLE, "The latest sequence number on the push socket."),
    ONE("push_waiting", push_waiting, WHOLE, "Outcomes that no consumer has room for yet."),
    ONE("keys_denied_total", denied, WHOLE, "Connections with a key that is not listed."),
    MANY("stage_seconds_total", stats.stage_ns, NANOSECONDS, "stage", stage_label,
         "Time that workers spent in each stage."),
    MANY("workspace_high_water", stats.high_water.most, WHOLE, "of", room_label,
         "The most that one event has needed."),
    MANY("workspace_capacity", regular.most, WHOLE, "of", room_label, "What the regular workspace holds."),
    ONE("workspace_outgrown_total", stats.high_water.outgrown, WHOLE,
        "Events that were run in the large workspace."),
    MANY("worker_threads", threads_up, WHOLE, "backend", backend_label,
         "CPU threads and CUDA streams that are up."),
    ONE("worker_restarts_total", stats.restarts, WHOLE, "Worker processes replaced."),
    ONE("gpu_rechecks_total", stats.rechecked, WHOLE, "GPU events that were run on the CPU too."),
    ONE("gpu_mismatches_total", stats.mismatches, WHOLE, "Those of them whose bytes differed."),
    ONE("gpus_retired", retired, WHOLE, "GPUs given up after repeated faults."),
    MANY("error_stream_events_total", kept, WHOLE, "result", kept_label,
         "Failed events offered to the error stream."),
    ONE("conditions_sets", sets, WHOLE, "Sets of conditions that are loaded."),
    MANY("conditions_reloads_total", reloads, WHOLE, "result", reload_label, "Reloads of the conditions."),
    ONE("conditions_reload_refused", reload_refused, WHOLE,
        "1 if the latest reload left the old conditions in place."),
};

static Snapshot take_snapshot(const Daemon *daemon) {
  const Ledger *ledger = &daemon->ledger;
  uint64_t now = clock_ns();
  Snapshot snapshot = {.stats = daemon->stats,
                       .uptime_ns = now - daemon->stats.start_ns,
                       .unfinished = ledger->unfinished,
                       .waiting = daemon->queue.waiting,
                       .healthy = health_is_good(daemon, NULL),
                       .ready = health_is_ready(daemon, NULL),
                       .oldest_ns = ledger->unfinished ? now - ledger_oldest_ns(ledger) : 0,
                       .input_limit = ledger->inputs.size,
                       .output_limit = ledger->outputs.size,
                       .pushed = daemon->pipeline.sequence,
                       .push_waiting = daemon->pipeline.waiting,
                       .sets = daemon->conditions.current->catalog.set_count,
                       .reload_refused = *daemon->conditions.refusal.text != 0,
                       .regular = high_water_limits(conditions_latest(&daemon->conditions)),
                       .oldest_waiting_ns = daemon->queue.waiting ? now - queue_oldest_ns(&daemon->queue) : 0,
                       .producers = HASH_COUNT(ledger->producers),
                       .input_bytes = ledger->inputs.used,
                       .output_bytes = ledger->outputs.used,
                       .subscriptions = daemon->publisher.subscriptions,
                       .published = daemon->publisher.sequence,
                       .denied = daemon->access.denied};
  const Lumisection *latest = daemon->stats.latest;
  if (latest) {
    snapshot.run = latest->key >> 32;
    snapshot.lumisection = (uint32_t)latest->key;
    memcpy(snapshot.lumisection_events, latest->by_status, sizeof latest->by_status);
  }
  memcpy(snapshot.reloads, daemon->conditions.reloads, sizeof snapshot.reloads);
  memcpy(snapshot.kept, daemon->error_stream.results, sizeof snapshot.kept);
  for (const Worker *worker = daemon->pool.workers; worker < daemon->pool.workers + daemon->pool.count;
       worker++) {
    snapshot.threads_up[worker->device >= 0] += worker_is_up(worker) ? worker->channel_count : 0;
    snapshot.retired += worker->state == WORKER_RETIRED;
  }
  return snapshot;
}

typedef struct {
  const char *label; // its value; NULL for a series that is left out
  char digits[24];
  uint64_t value;
} Series;

static const void *metric_data(const Metric *metric, const Snapshot *snapshot) {
  return (const char *)snapshot + metric->offset;
}

// Fills in a metric's series of that index. False past the last.
static bool find_series(const Metric *metric, const Snapshot *snapshot, size_t index, Series *series) {
  const FedTable *feds = &snapshot->stats.feds;
  const uint64_t *values = metric_data(metric, snapshot);
  if (index >= (metric->form == BY_FED ? feds->count : metric->count))
    return false;
  if (metric->form == BY_FED) {
    snprintf(series->digits, sizeof series->digits, "%lu", feds->rows[index].fed);
    series->label = series->digits;
    series->value = values[index * (sizeof(FedCount) / sizeof *values)];
  } else {
    series->label = metric->label ? metric->label_value(index) : "";
    series->value = values[index];
  }
  return true;
}

static void name_bucket(char bound[24], size_t bucket) {
  snprintf(bound, 24, bucket + 1 < BUCKETS ? "%g" : "+Inf", (double)bucket_bound_ns(bucket) * 1e-9);
}

static void print_heading(Buffer *text, const char *name, const char *type, const char *help) {
  buffer_print(text, "# HELP pixseed_%s %s\n# TYPE pixseed_%s %s\n", name, help, name, type);
}

static void print_histogram(Buffer *text, const Metric *metric, const Histogram *histogram) {
  const char *name = metric->name;
  print_heading(text, name, "histogram", metric->help);
  uint64_t below = 0;
  for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
    char bound[24];
    name_bucket(bound, bucket);
    buffer_print(text, "pixseed_%s_bucket{le=\"%s\"} %lu\n", name, bound, below += histogram->counts[bucket]);
  }
  buffer_print(text, "pixseed_%s_sum %.9f\npixseed_%s_count %lu\n", name, (double)histogram->sum_ns * 1e-9,
               name, below);
}

static void print_metric(Buffer *text, const Metric *metric, const Snapshot *snapshot) {
  print_heading(text, metric->name, strstr(metric->name, "_total") ? "counter" : "gauge", metric->help);
  Series series;
  for (size_t i = 0; find_series(metric, snapshot, i, &series); i++) {
    if (!series.label)
      continue;
    buffer_print(text, "pixseed_%s", metric->name);
    if (metric->label)
      buffer_print(text, "{%s=\"%s\"}", metric->label, series.label);
    if (metric->form == NANOSECONDS)
      buffer_print(text, " %.9f\n", (double)series.value * 1e-9);
    else
      buffer_print(text, " %lu\n", series.value);
  }
}

void metrics_prometheus(const Daemon *daemon, Buffer *text) {
  Snapshot snapshot = take_snapshot(daemon);
  print_heading(text, "info", "gauge",
                "The build, a checksum of all loaded conditions, and those of the latest event.");
  buffer_print(text, "pixseed_info{build=\"%s\",catalog=\"%s\",conditions=\"%s\"} 1\n", pixseed_build,
               conditions_name(daemon->conditions.current->catalog.id).text,
               conditions_name(conditions_latest(&daemon->conditions)->id).text);
  for (const Metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++)
    if (metric->form == TIMES)
      print_histogram(text, metric, metric_data(metric, &snapshot));
    else
      print_metric(text, metric, &snapshot);
}

static json_t *histogram_json(const Histogram *histogram) {
  json_t *buckets = json_object();
  uint64_t below = 0;
  for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
    char bound[24];
    name_bucket(bound, bucket);
    json_object_set_new(buckets, bound, json_integer((json_int_t)(below += histogram->counts[bucket])));
  }
  return json_pack("{sI sf so}", "count", (json_int_t)below, "sum", (double)histogram->sum_ns * 1e-9,
                   "buckets", buckets);
}

static json_t *value_json(const Metric *metric, uint64_t value) {
  return metric->form == NANOSECONDS ? json_real((double)value * 1e-9) : json_integer((json_int_t)value);
}

static json_t *metric_json(const Metric *metric, const Snapshot *snapshot) {
  if (metric->form == TIMES)
    return histogram_json(metric_data(metric, snapshot));
  if (!metric->label)
    return value_json(metric, *(const uint64_t *)metric_data(metric, snapshot));
  json_t *object = json_object();
  Series series;
  for (size_t i = 0; find_series(metric, snapshot, i, &series); i++)
    if (series.label)
      json_object_set_new(object, series.label, value_json(metric, series.value));
  return object;
}

void metrics_add_json(const Daemon *daemon, json_t *object) {
  Snapshot snapshot = take_snapshot(daemon);
  for (const Metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++)
    json_object_set_new(object, metric->name, metric_json(metric, &snapshot));
}
