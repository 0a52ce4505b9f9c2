#include "service/health.h"

#include "service/daemon.h"

const char *health_state(const Daemon *daemon) {
  static const char *const names[] = {"starting", "serving", "draining", "stopped"};
  return names[daemon->state];
}

// One bad event may stall a worker twice before it is blamed.
bool health_is_good(const Daemon *daemon, Buffer *text) {
  double idle_seconds = (double)(clock_ns() - daemon->stats.progress_ns) * 1e-9;
  bool stuck = daemon->state != DAEMON_STARTING && daemon->ledger.unfinished &&
               idle_seconds > 3 * daemon->options->stall_seconds;
  if (!text)
    return !stuck;
  if (stuck) {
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

bool health_is_ready(const Daemon *daemon, Buffer *text) {
  bool has_workers = false;
  for (size_t i = 0; i < daemon->pool.count; i++)
    has_workers |= worker_is_up(&daemon->pool.workers[i]);
  if (text)
    buffer_print(text, "%s\n",
                 daemon->state != DAEMON_SERVING || has_workers ? health_state(daemon) : "no worker is up");
  return daemon->state == DAEMON_SERVING && has_workers;
}
