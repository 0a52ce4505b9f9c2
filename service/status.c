#include "service/status.h"

#include "base/version.h"
#include "service/daemon.h"
#include "service/health.h"
#include "service/metrics.h"

enum { BRIEF_ROWS = 6 };

static json_t *workers_json(const Pool *pool) {
  json_t *list = json_array();
  for (const Worker *worker = pool->workers; worker < pool->workers + pool->count; worker++) {
    const char *state = worker_is_up(worker) ? "up" : worker->state == WORKER_RETIRED ? "retired" : "down";
    json_array_append_new(list, json_pack("{ss so ss si si}", "name", worker->name, "device",
                                          json_text(worker->description), "state", state, "pid",
                                          worker->state == WORKER_RUNNING ? worker->process.pid : 0,
                                          "threads", (int)worker->channel_count));
  }
  return list;
}

static json_t *lumisections_json(const Stats *stats, uint32_t most) {
  json_t *list = json_array();
  size_t skipped = max_u32(HASH_COUNT(stats->lumisections), most) - most, index = 0;
  for (const Lumisection *totals = stats->lumisections; totals; totals = totals->hh.next)
    if (index++ >= skipped)
      json_array_append_new(
          list, json_pack("{sI sI sI sI sI sI}", "run", (json_int_t)(totals->key >> 32), "lumisection",
                          (json_int_t)(uint32_t)totals->key, "received", (json_int_t)totals->received, "ok",
                          (json_int_t)totals->by_status[0], "degraded", (json_int_t)totals->by_status[1],
                          "error", (json_int_t)totals->by_status[2]));
  return list;
}

static json_t *moment_json(uint64_t moment) {
  return json_pack("[II]", (json_int_t)(moment >> 32), (json_int_t)(uint32_t)moment);
}

static json_t *validity_json(const Catalog *catalog, uint32_t most) {
  json_t *list = json_array();
  for (size_t i = max_u32((uint32_t)catalog->range_count, most) - most; i < catalog->range_count; i++) {
    const Validity *range = &catalog->ranges[i];
    json_array_append_new(list, json_pack("{so so ss}", "first", moment_json(range->first), "last",
                                          moment_json(range->last), "conditions",
                                          conditions_name(catalog->sets[range->set].detector->id).text));
  }
  return list;
}

// The latest first. An event's number is a string, as not every reader of JSON holds 64 bits.
static json_t *failures_json(const Stats *stats) {
  json_t *list = json_array();
  for (uint64_t back = 1; back <= stats->failed_inputs && back <= KEPT_FAILURES; back++) {
    const RecentFailure *recent = &stats->failures[(stats->failed_inputs - back) % KEPT_FAILURES];
    const Failure *failure = &recent->failure;
    json_array_append_new(
        list, json_pack("{sf sI sI so ss sI sI}", "seconds_ago", (double)(clock_ns() - recent->ns) * 1e-9,
                        "run", (json_int_t)recent->id.run, "lumisection", (json_int_t)recent->id.lumisection,
                        "event", json_sprintf("%lu", recent->id.event + failure->frame), "reason",
                        reason_name(failure->reason), "value", (json_int_t)failure->value, "limit",
                        (json_int_t)failure->limit));
  }
  return list;
}

static json_t *recent_json(Rates rates) {
  return json_pack("{s{sf sf sf} sf sf sf sf}", "events_per_second", "ok", (double)rates.by_status[0],
                   "degraded", (double)rates.by_status[1], "error", (double)rates.by_status[2],
                   "received_bytes_per_second", (double)rates.bytes_in, "busy_threads",
                   (double)rates.busy_threads, "latency_p50_seconds", (double)rates.latency_p50,
                   "latency_p99_seconds", (double)rates.latency_p99);
}

static void print_status(const Daemon *daemon, uint32_t most_rows, Buffer *text) {
  const Conditions *conditions = &daemon->conditions;
  ConditionsName name = conditions_name(conditions_latest(conditions)->id),
                 catalog = conditions_name(conditions->current->catalog.id);
  const char *const texts[][2] = {{"build", pixseed_build},
                                  {"catalog", catalog.text},
                                  {"conditions", name.text},
                                  {"state", health_state(daemon)},
                                  {"reload_error", conditions->refusal.text},
                                  {"listen", daemon->intake.inlet.socket.endpoint},
                                  {"publish", daemon->publisher.socket.endpoint},
                                  {"pull", daemon->pipeline.inlet.socket.endpoint},
                                  {"push", daemon->pipeline.push.endpoint}};
  json_t *object = json_object();
  for (size_t i = 0; i < COUNT_OF(texts); i++)
    json_object_set_new(object, texts[i][0], json_text(texts[i][1]));
  json_object_set_new(object, "recent", recent_json(history_recent(daemon)));
  metrics_add_json(daemon, object);
  json_object_set_new(object, "workers", workers_json(&daemon->pool));
  json_object_set_new(object, "recent_errors", failures_json(&daemon->stats));
  json_object_set_new(object, "validity", validity_json(&conditions->current->catalog, most_rows));
  json_object_set_new(object, "lumisections", lumisections_json(&daemon->stats, most_rows));
  json_print(text, object, JSON_INDENT(1));
  buffer_print(text, "\n");
}

void status_print(const Daemon *daemon, Buffer *text) {
  print_status(daemon, KEPT_LUMISECTIONS, text);
}

void status_print_brief(const Daemon *daemon, Buffer *text) {
  print_status(daemon, BRIEF_ROWS, text);
}
