// The daemon's parts. They run on one libuv loop, except where a part says otherwise.
//
// intake or pipeline (requests in) -> ledger (credit and memory) -> queue -> dispatch
//   -> pool (worker processes) -> ledger
//   -> intake or pipeline (outcomes out), publisher, error stream, stats, view -> http
#ifndef SERVICE_DAEMON_H
#define SERVICE_DAEMON_H

#include "service/access.h"
#include "service/error_stream.h"
#include "service/history.h"
#include "service/http.h"
#include "service/intake.h"
#include "service/ledger.h"
#include "service/options.h"
#include "service/pipeline.h"
#include "service/pool.h"
#include "service/publisher.h"
#include "service/queue.h"
#include "service/shared.h"
#include "service/stats.h"
#include "service/view.h"

typedef enum { DAEMON_STARTING, DAEMON_SERVING, DAEMON_DRAINING, DAEMON_STOPPED } DaemonState;

typedef struct Daemon {
  const ServeOptions *options;
  DaemonState state;
  int exit_status;
  uv_loop_t loop;
  uv_prepare_t before_sleep;
  uv_idle_t stay_awake;
  uv_signal_t signals[3];
  uv_timer_t deadline, watchdog;
  void *zmq;
  Shared shared;
  Conditions conditions;
  Access access;
  Intake intake;
  Pipeline pipeline;
  Ledger ledger;
  Queue queue;
  Pool pool;
  Publisher publisher;
  ErrorStream error_stream;
  Stats stats;
  History history;
  View view;
  Http http;
} Daemon;

// Serves until a signal has drained it, and returns the exit status. The error is set unless that is EX_OK.
int daemon_run(const ServeOptions *options, EngineOptions engine, Error *error);

// What a daemon would run with.
typedef struct {
  EngineOptions engine;
  int gpus;
  Catalog catalog;
} Plan;

// Goes as far as daemon_run does before it takes its ports. The plan comes with the chosen engine, and its
// catalog is the caller's to free.
int daemon_check(const ServeOptions *options, Plan *plan, Error *error);

#endif
