// The daemon's settings. The strings outlive it.
#ifndef SERVICE_OPTIONS_H
#define SERVICE_OPTIONS_H

#include "service/engine.h"
#include "service/log.h"

#define DEFAULT_LISTEN "tcp://127.0.0.1:5770"
#define DEFAULT_PUBLISH "tcp://127.0.0.1:5771"

typedef struct {
  const char *of[64];
  size_t count;
} Strings;

typedef struct {
  const char *detector, *conditions;
  const char *listen, *publish, *http;
  const char *pull, *push;
  Strings pull_from, push_to;
  const char *cpus;
  unsigned io_threads;
  unsigned window_mb, queue_mb, reply_mb, conditions_mb;
  unsigned gpu_wait_ms;
  double stall_seconds, drain_seconds;
  const char *error_dir;
  unsigned error_quota_mb, errors_per_minute;
  const char *key, *client_keys;
  Strings allow;
  LogFormat log;
} ServeOptions;

#endif
