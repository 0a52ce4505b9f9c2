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
  stop(daemon, ledger_log_abandoned(&daemon->ledger) ? EX_TEMPFAIL : EX_OK);
}

// The first signal drains; a second one moves the deadline to now.
static void on_signal(uv_signal_t *handle, int number) {
  Daemon *daemon = handle->loop->data;
  bool first = daemon->state != DAEMON_DRAINING;
  uv_timer_start(&daemon->deadline, on_deadline, first ? (uint64_t)(daemon->options->drain_seconds * 1e3) : 0,
                 0);
  if (!first)
    return;
  log_line(LOG_INFO, "%s: draining %lu events", strsignal(number), daemon->ledger.unfinished);
  notify_stopping();
  daemon->state = DAEMON_DRAINING;
}

static void follow_state(Daemon *daemon) {
  if (daemon->state == DAEMON_STARTING && daemon->pool.start_failed) {
    stop(daemon, EX_UNAVAILABLE);
  } else if (daemon->state == DAEMON_STARTING && pool_has_started(&daemon->pool)) {
    daemon->state = DAEMON_SERVING;
    log_line(LOG_INFO, "ready: listen=%s publish=%s http=%s", daemon->intake.socket.endpoint,
             daemon->publisher.socket.endpoint, daemon->http.address);
    notify_ready("serving");
  } else if (daemon->state == DAEMON_DRAINING && !daemon->ledger.batches && !daemon->intake.held &&
             !daemon->error_stream.waiting) {
    stop(daemon, EX_OK);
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
  dispatch(daemon);
  more |= access_pump(&daemon->access);
  more |= publisher_pump(&daemon->publisher);
  follow_state(daemon);
  if (more)
    uv_idle_start(&daemon->stay_awake, keep_turning);
  else
    uv_idle_stop(&daemon->stay_awake);
}

static void start_loop(Daemon *daemon) {
  static const int numbers[] = {SIGTERM, SIGINT};
  uv_loop_t *loop = &daemon->loop;
  uv_prepare_init(loop, &daemon->before_sleep);
  uv_prepare_start(&daemon->before_sleep, before_sleep);
  uv_idle_init(loop, &daemon->stay_awake);
  uv_timer_init(loop, &daemon->deadline);
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    uv_signal_init(loop, &daemon->signals[i]);
    uv_signal_start(&daemon->signals[i], on_signal, numbers[i]);
  }
  signal(SIGPIPE, SIG_IGN);
  signal(SIGHUP, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN); // a file size limit is one more way for the error stream to be full
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

static int serve(Daemon *daemon, EngineOptions engine, const Detector *detector, const Sources *sources,
                 bool only_check, Error *error) {
  const ServeOptions *options = daemon->options;
  int gpus;
  start_loop(daemon);
  if (!access_start(daemon, error) || !error_stream_start(daemon, sources, error) ||
      (options->cpus && !cpu_list_parse(&engine.cpus, options->cpus, error)))
    return EX_CONFIG;
  if (!engine_plan(&engine, &gpus, error))
    return EX_UNAVAILABLE;
  if (only_check)
    return EX_OK;
  log_line(LOG_INFO, "starting %s with conditions %016lx", pixseed_build, daemon->error_stream.conditions);
  if (gpus == 0 && engine.backend == BACKEND_AUTO)
    log_line(LOG_INFO, "using the CPU, as %s", error->text);
  if (!shared_create(&daemon->shared, detector, engine, (uint64_t)options->queue_mb << 20,
                     (uint64_t)options->reply_mb << 20, error))
    return EX_OSERR;
  ledger_start(daemon);
  daemon->stats.start_ns = clock_ns();
  if (!intake_start(daemon, error) || !publisher_start(daemon, error) || !http_start(daemon, error))
    return EX_CANTCREAT;
  pool_start(daemon, gpus);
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
  intake_stop(daemon);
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
  stats_free(&daemon->stats);
  shared_close(&daemon->shared);
}

int daemon_run(const ServeOptions *options, EngineOptions engine, const Detector *detector,
               const Sources *sources, bool only_check, Error *error) {
  Daemon *daemon = allocate(1, sizeof *daemon);
  daemon->options = options;
  pthread_mutex_init(&daemon->ledger.released_lock, NULL); // before ZeroMQ has any threads
  int status = EX_OSERR;
  if (uv_loop_init(&daemon->loop) == 0 && (daemon->zmq = zmq_ctx_new())) {
    daemon->loop.data = daemon;
    zmq_ctx_set(daemon->zmq, ZMQ_IO_THREADS, (int)options->io_threads);
    status = serve(daemon, engine, detector, sources, only_check, error);
    clean_up(daemon);
  } else {
    error_set(error, "cannot start an event loop: %s", strerror(errno));
  }
  free(daemon);
  return status;
}
