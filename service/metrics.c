#include "service/metrics.h"

#include "base/version.h"
#include "service/daemon.h"

#include <jansson.h>

static const char *const state_names[] = {"starting", "serving", "draining", "stopped"};

// The counters, and the gauges as they are at this moment.
typedef struct {
  Stats stats;
  uint64_t uptime_ns, unfinished, waiting, oldest_ns, producers, input_bytes, output_bytes;
  uint64_t threads_up[2], retired, subscriptions, published, denied, kept[KEEP_RESULTS];
} Snapshot;

typedef struct {
  const char *name, *help;
  size_t offset;
  bool in_ns; // shown in seconds
  const char *label;
  size_t count;
  const char *(*label_value)(size_t index); // NULL leaves an index out
} Metric;

static const char *status_label(size_t index) {
  return status_name((uint32_t)index + STATUS_OK);
}

static const char *reason_label(size_t index) {
  return index >= REASON_FRAGMENT_TOO_SHORT ? reason_name((uint32_t)index) : NULL;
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

#define ONE(name, member, in_ns, help) \
  { name, help, offsetof(Snapshot, member), in_ns, NULL, 1, NULL }
#define MANY(name, member, in_ns, label, value, help) \
  { name, help, offsetof(Snapshot, member), in_ns, label, COUNT_OF(((Snapshot *)0)->member), value }

// A name that ends in _total is a counter.
static const Metric metrics[] = {
    ONE("uptime_seconds", uptime_ns, true, "Time since the daemon started."),
    MANY("requests_total", stats.requests, false, "answer", refusal_label,
         "Requests, by what was made of them."),
    ONE("events_received_total", stats.received, false, "Events accepted."),
    MANY("events_total", stats.by_status, false, "status", status_label, "Events with an outcome."),
    MANY("event_reasons_total", stats.by_reason, false, "reason", reason_label,
         "Degraded and failed events, by reason."),
    MANY("backend_events_total", stats.by_backend, false, "backend", backend_label,
         "Events with an outcome, by back end."),
    ONE("events_unfinished", unfinished, false, "Accepted events without an outcome yet."),
    ONE("events_waiting", waiting, false, "Events that no worker has taken yet."),
    ONE("oldest_waiting_seconds", oldest_ns, true, "Age of the oldest of those."),
    ONE("events_retried_total", stats.retries, false, "Events run again because a worker ended."),
    ONE("inputs_resized_total", stats.resized, false,
        "Inputs run again because their outcome needed more room."),
    ONE("events_undelivered_total", stats.undelivered, false, "Outcomes whose producer had gone."),
    ONE("hits_total", stats.hits, false, "Hits found."),
    ONE("tracks_total", stats.tracks, false, "Tracks found."),
    ONE("vertices_total", stats.vertices, false, "Vertices found."),
    ONE("received_bytes_total", stats.bytes_in, false, "Raw data accepted."),
    ONE("replied_bytes_total", stats.bytes_out, false, "Outcomes sent to producers."),
    ONE("queue_bytes", input_bytes, false, "The part of --queue-mb in use."),
    ONE("reply_bytes", output_bytes, false, "The part of --reply-mb in use."),
    ONE("producers", producers, false, "Producers with unanswered batches or unsent replies."),
    ONE("subscriptions", subscriptions, false, "Distinct subscriptions to the publish socket."),
    ONE("published_total", published, false, "The latest sequence number on the publish socket."),
    ONE("keys_denied_total", denied, false, "Connections with a key that is not listed."),
    MANY("stage_seconds_total", stats.stage_ns, true, "stage", stage_label,
         "Time that workers spent in each stage."),
    MANY("worker_threads", threads_up, false, "backend", backend_label,
         "CPU threads and CUDA streams that are up."),
    ONE("worker_restarts_total", stats.restarts, false, "Worker processes replaced."),
    ONE("gpu_rechecks_total", stats.rechecked, false, "GPU events that were run on the CPU too."),
    ONE("gpu_mismatches_total", stats.mismatches, false, "Those of them whose bytes differed."),
    ONE("gpus_retired", retired, false, "GPUs given up after repeated faults."),
    MANY("error_stream_events_total", kept, false, "result", kept_label,
         "Failed events offered to the error stream."),
};

static Snapshot take_snapshot(const Daemon *daemon) {
  const Ledger *ledger = &daemon->ledger;
  uint64_t now = clock_ns();
  Snapshot snapshot = {.stats = daemon->stats,
                       .uptime_ns = now - daemon->stats.start_ns,
                       .unfinished = ledger->unfinished,
                       .waiting = daemon->queue.waiting,
                       .oldest_ns = daemon->queue.waiting ? now - queue_oldest_ns(&daemon->queue) : 0,
                       .producers = HASH_COUNT(ledger->producers),
                       .input_bytes = ledger->inputs.used,
                       .output_bytes = ledger->outputs.used,
                       .subscriptions = daemon->publisher.subscriptions,
                       .published = daemon->publisher.sequence,
                       .denied = daemon->access.denied};
  memcpy(snapshot.kept, daemon->error_stream.results, sizeof snapshot.kept);
  for (const Worker *worker = daemon->pool.workers; worker < daemon->pool.workers + daemon->pool.count;
       worker++) {
    snapshot.threads_up[worker->device >= 0] += worker_is_up(worker) ? worker->channel_count : 0;
    snapshot.retired += worker->state == WORKER_RETIRED;
  }
  return snapshot;
}

static uint64_t metric_value(const Metric *metric, const Snapshot *snapshot, size_t index) {
  return ((const uint64_t *)((const char *)snapshot + metric->offset))[index];
}

static void print_heading(Buffer *text, const char *name, const char *type, const char *help) {
  buffer_print(text, "# HELP pixseed_%s %s\n# TYPE pixseed_%s %s\n", name, help, name, type);
}

static void print_latency(Buffer *text, const Stats *stats) {
  print_heading(text, "latency_seconds", "histogram", "Time from an event's acceptance to its outcome.");
  uint64_t below = 0;
  for (size_t bucket = 0; bucket + 1 < LATENCY_BUCKETS; bucket++)
    buffer_print(text, "pixseed_latency_seconds_bucket{le=\"%g\"} %lu\n",
                 (double)latency_bound_ns(bucket) * 1e-9, below += stats->latencies[bucket]);
  below += stats->latencies[LATENCY_BUCKETS - 1];
  buffer_print(text,
               "pixseed_latency_seconds_bucket{le=\"+Inf\"} %lu\npixseed_latency_seconds_sum "
               "%.9f\npixseed_latency_seconds_count %lu\n",
               below, (double)stats->latency_ns * 1e-9, below);
}

void metrics_prometheus(const Daemon *daemon, Buffer *text) {
  Snapshot snapshot = take_snapshot(daemon);
  print_heading(text, "info", "gauge", "The build and the conditions in use.");
  buffer_print(text, "pixseed_info{build=\"%s\",conditions=\"%016lx\"} 1\n", pixseed_build,
               conditions_latest(&daemon->conditions)->id);
  for (const Metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
    print_heading(text, metric->name, strstr(metric->name, "_total") ? "counter" : "gauge", metric->help);
    for (size_t i = 0; i < metric->count; i++) {
      if (!metric->label)
        buffer_print(text, "pixseed_%s ", metric->name);
      else if (metric->label_value(i))
        buffer_print(text, "pixseed_%s{%s=\"%s\"} ", metric->name, metric->label, metric->label_value(i));
      else
        continue;
      uint64_t value = metric_value(metric, &snapshot, i);
      if (metric->in_ns)
        buffer_print(text, "%.9f\n", (double)value * 1e-9);
      else
        buffer_print(text, "%lu\n", value);
    }
  }
  print_latency(text, &daemon->stats);
}

static json_t *metric_json(const Metric *metric, const Snapshot *snapshot, size_t index) {
  uint64_t value = metric_value(metric, snapshot, index);
  return metric->in_ns ? json_real((double)value * 1e-9) : json_integer((json_int_t)value);
}

static json_t *workers_json(const Pool *pool) {
  json_t *list = json_array();
  for (const Worker *worker = pool->workers; worker < pool->workers + pool->count; worker++)
    json_array_append_new(list, json_pack("{ss ss ss si si}", "name", worker->name, "device",
                                          worker->description, "state",
                                          worker_is_up(worker)              ? "up"
                                          : worker->state == WORKER_RETIRED ? "retired"
                                                                            : "down",
                                          "pid", worker->state == WORKER_RUNNING ? worker->process.pid : 0,
                                          "threads", (int)worker->channel_count));
  return list;
}

static json_t *lumisections_json(const Stats *stats) {
  json_t *list = json_array();
  size_t skipped = max_u32(HASH_COUNT(stats->lumisections), KEPT_LUMISECTIONS) - KEPT_LUMISECTIONS, index = 0;
  for (const Lumisection *totals = stats->lumisections; totals; totals = totals->hh.next)
    if (index++ >= skipped)
      json_array_append_new(
          list, json_pack("{sI sI sI sI sI sI}", "run", (json_int_t)(totals->key >> 32), "lumisection",
                          (json_int_t)(uint32_t)totals->key, "received", (json_int_t)totals->received, "ok",
                          (json_int_t)totals->by_status[0], "degraded", (json_int_t)totals->by_status[1],
                          "error", (json_int_t)totals->by_status[2]));
  return list;
}

static int append_json(const char *bytes, size_t size, void *text) {
  buffer_append(text, bytes, size);
  return 0;
}

void metrics_json(const Daemon *daemon, Buffer *text) {
  Snapshot snapshot = take_snapshot(daemon);
  json_t *object = json_pack("{ss so ss}", "build", pixseed_build, "conditions",
                             json_sprintf("%016lx", conditions_latest(&daemon->conditions)->id), "state",
                             state_names[daemon->state]);
  json_object_set_new(object, "listen", json_string(daemon->intake.socket.endpoint));
  json_object_set_new(object, "publish", json_string(daemon->publisher.socket.endpoint));
  for (const Metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
    json_t *value = metric->label ? json_object() : metric_json(metric, &snapshot, 0);
    for (size_t i = 0; metric->label && i < metric->count; i++)
      if (metric->label_value(i))
        json_object_set_new(value, metric->label_value(i), metric_json(metric, &snapshot, i));
    json_object_set_new(object, metric->name, value);
  }
  json_object_set_new(object, "workers", workers_json(&daemon->pool));
  json_object_set_new(object, "lumisections", lumisections_json(&daemon->stats));
  json_dump_callback(object, append_json, text, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
  buffer_print(text, "\n");
  json_decref(object);
}

// One bad event may stall a worker twice before it is blamed.
bool metrics_health(const Daemon *daemon, Buffer *text) {
  double idle_seconds = (double)(clock_ns() - daemon->stats.progress_ns) * 1e-9;
  if (daemon->state != DAEMON_STARTING && daemon->ledger.unfinished &&
      idle_seconds > 3 * daemon->options->stall_seconds) {
    buffer_print(text, "no event has ended for %.0f s, with %lu unfinished\n", idle_seconds,
                 daemon->ledger.unfinished);
    return false;
  }
  buffer_print(text, "ok\n");
  for (const Worker *worker = daemon->pool.workers; worker < daemon->pool.workers + daemon->pool.count;
       worker++)
    if (worker->state == WORKER_RETIRED)
      buffer_print(text, "%s is retired, and the CPU has taken over\n", worker->name);
  return true;
}

bool metrics_readiness(const Daemon *daemon, Buffer *text) {
  Snapshot snapshot = take_snapshot(daemon);
  bool has_workers = snapshot.threads_up[0] + snapshot.threads_up[1] > 0;
  buffer_print(text, "%s\n",
               daemon->state != DAEMON_SERVING || has_workers ? state_names[daemon->state]
                                                              : "no worker is up");
  return daemon->state == DAEMON_SERVING && has_workers;
}
