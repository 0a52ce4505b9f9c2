// The daemon's parts. They run on one libuv loop, except where a part says otherwise.
//
// intake (requests in) -> ledger (credit and memory) -> queue -> dispatch -> pool (worker processes)
//   -> ledger -> intake (replies out), publisher, error stream, stats -> http
#ifndef SERVICE_DAEMON_H
#define SERVICE_DAEMON_H

#include "service/access.h"
#include "service/error_stream.h"
#include "service/http.h"
#include "service/intake.h"
#include "service/ledger.h"
#include "service/options.h"
#include "service/pool.h"
#include "service/publisher.h"
#include "service/queue.h"
#include "service/shared.h"
#include "service/stats.h"

typedef enum { DAEMON_STARTING, DAEMON_SERVING, DAEMON_DRAINING, DAEMON_STOPPED } DaemonState;

typedef struct Daemon {
  const ServeOptions *options;
  DaemonState state;
  int exit_status;
  uv_loop_t loop;
  uv_prepare_t before_sleep;
  uv_idle_t stay_awake;
  uv_signal_t signals[2];
  uv_timer_t deadline, watchdog;
  void *zmq;
  Shared shared;
  Access access;
  Intake intake;
  Ledger ledger;
  Queue queue;
  Pool pool;
  Publisher publisher;
  ErrorStream error_stream;
  Stats stats;
  Http http;
} Daemon;

// Serves until a signal has drained it, and returns the exit status. The error is set unless that is EX_OK.
int daemon_run(const ServeOptions *options, EngineOptions engine, const Detector *detector,
               const Sources *sources, bool only_check, Error *error);

#endif
