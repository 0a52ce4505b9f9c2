#include "service/daemon.h"

#include "base/system.h"
#include "base/version.h"
#include "service/dispatch.h"
#include "service/log.h"
#include "service/notify.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sysexits.h>

static void stop(Daemon *daemon, int status) {
  daemon->state = DAEMON_STOPPED;
  daemon->exit_status = status;
  uv_stop(&daemon->loop);
}

static void on_deadline(uv_timer_t *timer) {
  Daemon *daemon = timer->loop->data;
  ledger_collect(daemon);
  pipeline_close(&daemon->pipeline);
  stop(daemon, ledger_log_abandoned(&daemon->ledger) || daemon->pipeline.was_cut ? EX_TEMPFAIL : EX_OK);
}

// The first signal drains; a second one moves the deadline to now.
static void on_signal(uv_signal_t *handle, int number) {
  Daemon *daemon = handle->loop->data;
  bool first = daemon->state != DAEMON_DRAINING;
  uv_timer_start(&daemon->deadline, on_deadline, first ? (uint64_t)(daemon->options->drain_seconds * 1e3) : 0,
                 0);
  if (!first)
    return;
  log_line(LOG_INFO, "draining", LOG_TEXT("signal", strsignal(number)),
           LOG_NUMBER("unfinished", daemon->ledger.unfinished));
  notify_stopping();
  daemon->state = DAEMON_DRAINING;
  pipeline_drain(daemon);
}

static void on_hangup(uv_signal_t *handle, int number) {
  (void)number;
  Daemon *daemon = handle->loop->data;
  daemon->conditions.wanted = true;
  if (daemon->state == DAEMON_SERVING)
    notify_reloading();
}

static void follow_state(Daemon *daemon) {
  if (daemon->state == DAEMON_STARTING && daemon->pool.start_failed) {
    stop(daemon, EX_UNAVAILABLE);
  } else if (daemon->state == DAEMON_STARTING && pool_has_started(&daemon->pool)) {
    daemon->state = DAEMON_SERVING;
    log_line(LOG_INFO, "ready", LOG_TEXT("listen", daemon->intake.inlet.socket.endpoint),
             LOG_TEXT("publish", daemon->publisher.socket.endpoint), LOG_TEXT("http", daemon->http.address));
    notify_ready("serving");
  } else if (daemon->state == DAEMON_DRAINING && !daemon->ledger.batches && !daemon->intake.inlet.held &&
             daemon->pipeline.closed && !daemon->pipeline.inlet.held && !daemon->error_stream.waiting) {
    stop(daemon, daemon->pipeline.was_cut ? EX_TEMPFAIL : EX_OK);
  }
}

static void keep_turning(uv_idle_t *handle) {
  (void)handle;
}

// ZeroMQ's descriptors only signal changes, and any call on a socket can swallow one. So the sockets are
// read here, after everything else in a turn, and the loop stays awake while they may have more.
static void before_sleep(uv_prepare_t *handle) {
  Daemon *daemon = handle->loop->data;
  ledger_collect(daemon);
  bool more = intake_pump(daemon);
  more |= pipeline_pump(daemon);
  dispatch(daemon);
  more |= access_pump(&daemon->access);
  more |= publisher_pump(&daemon->publisher);
  follow_state(daemon);
  conditions_pump(daemon);
  more |= ledger_await(&daemon->ledger, daemon->state == DAEMON_DRAINING || daemon->intake.inlet.held ||
                                            daemon->pipeline.push.zmq);
  if (more)
    uv_idle_start(&daemon->stay_awake, keep_turning);
  else
    uv_idle_stop(&daemon->stay_awake);
}

static void mask_hangups(int how) {
  sigset_t hangup;
  sigemptyset(&hangup);
  sigaddset(&hangup, SIGHUP);
  pthread_sigmask(how, &hangup, NULL);
}

static void start_loop(Daemon *daemon) {
  static const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
  uv_loop_t *loop = &daemon->loop;
  uv_prepare_init(loop, &daemon->before_sleep);
  uv_prepare_start(&daemon->before_sleep, before_sleep);
  uv_idle_init(loop, &daemon->stay_awake);
  uv_timer_init(loop, &daemon->deadline);
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    uv_signal_init(loop, &daemon->signals[i]);
    uv_signal_start(&daemon->signals[i], numbers[i] == SIGHUP ? on_hangup : on_signal, numbers[i]);
  }
  signal(SIGPIPE, SIG_IGN);
  mask_hangups(SIG_UNBLOCK);
  signal(SIGXFSZ, SIG_IGN); // a file size limit is one more way for the error stream to be full
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

// All that can be checked without taking a port, a device or much memory.
static int prepare(Daemon *daemon, Plan *plan, Error *error) {
  const ServeOptions *options = daemon->options;
  mask_hangups(SIG_BLOCK); // one that comes while the conditions load waits for its handler
  bool loaded = catalog_load(&plan->catalog, options->detector, options->conditions,
                             (uint64_t)options->conditions_mb << 20, error);
  start_loop(daemon);
  if (!loaded || !access_start(daemon, error) || !error_stream_start(daemon, error) ||
      (options->cpus && !cpu_list_parse(&plan->engine.cpus, options->cpus, error)))
    return EX_CONFIG;
  return engine_plan(&plan->engine, &plan->gpus, error) ? EX_OK : EX_UNAVAILABLE;
}

// The error says why there is no GPU, if there is none.
static int serve(Daemon *daemon, Plan *plan, Error *error) {
  log_line(LOG_INFO, "starting", LOG_TEXT("build", pixseed_build));
  if (plan->gpus == 0 && plan->engine.backend == BACKEND_AUTO)
    log_line(LOG_INFO, "using the CPU", LOG_TEXT("why", error->text));
  const Catalog *catalog = &plan->catalog;
  if (!shared_create(&daemon->shared, daemon->options, &plan->engine,
                     catalog->sets[catalog->ranges[catalog->range_count - 1].set].detector, error))
    return EX_OSERR;
  conditions_start(daemon, &plan->catalog);
  ledger_start(daemon);
  daemon->stats.start_ns = clock_ns();
  if (!intake_start(daemon, error) || !publisher_start(daemon, error) || !pipeline_start(daemon, error) ||
      !http_start(daemon, error))
    return EX_CANTCREAT;
  pool_start(daemon, plan->gpus);
  history_start(daemon);
  notify_start(daemon);
  uv_run(&daemon->loop, UV_RUN_DEFAULT);
  error_set(error, daemon->exit_status == EX_TEMPFAIL ? "stopped with events abandoned"
                                                      : "a worker could not start");
  return daemon->exit_status;
}

static void close_handle(uv_handle_t *handle, void *unused) {
  (void)unused;
  if (!uv_is_closing(handle))
    uv_close(handle, NULL);
}

// The order matters: nothing may watch a descriptor that is closed, and ZeroMQ's threads use the ledger and
// the shared memory until the context has ended.
static void clean_up(Daemon *daemon) {
  daemon->state = DAEMON_STOPPED;
  pool_stop(&daemon->pool);
  http_stop(&daemon->http);
  inlet_close(&daemon->intake.inlet);
  pipeline_stop(&daemon->pipeline);
  bound_socket_close(&daemon->publisher.socket);
  access_stop(&daemon->access);
  while (zmq_ctx_term(daemon->zmq) != 0 && errno == EINTR) {
  }
  uv_walk(&daemon->loop, close_handle, NULL);
  while (uv_run(&daemon->loop, UV_RUN_DEFAULT) != 0) {
  }
  uv_loop_close(&daemon->loop);
  ledger_free(daemon);
  pool_free(&daemon->pool);
  conditions_free(&daemon->conditions);
  stats_free(&daemon->stats);
  shared_close(&daemon->shared);
}

static int start(const ServeOptions *options, Plan *plan, bool serves, Error *error) {
  Daemon *daemon = allocate(1, sizeof *daemon);
  daemon->options = options;
  pthread_mutex_init(&daemon->ledger.released_lock, NULL); // before ZeroMQ has any threads
  int status = EX_OSERR;
  if (uv_loop_init(&daemon->loop) == 0 && (daemon->zmq = zmq_ctx_new())) {
    daemon->loop.data = daemon;
    zmq_ctx_set(daemon->zmq, ZMQ_IO_THREADS, (int)options->io_threads);
    status = prepare(daemon, plan, error);
    if (status == EX_OK && serves)
      status = serve(daemon, plan, error);
    clean_up(daemon);
  } else {
    error_set(error, "cannot start an event loop: %s", strerror(errno));
  }
  free(daemon);
  return status;
}

int daemon_check(const ServeOptions *options, Plan *plan, Error *error) {
  return start(options, plan, false, error);
}

int daemon_run(const ServeOptions *options, EngineOptions engine, Error *error) {
  Plan plan = {.engine = engine};
  int status = start(options, &plan, true, error);
  catalog_free(&plan.catalog);
  return status;
}
