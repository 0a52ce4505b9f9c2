// The read-only HTTP endpoint. It runs on the loop, so it needs no locks, and falls silent if the loop does.
#ifndef SERVICE_HTTP_H
#define SERVICE_HTTP_H

#include "base/error.h"

#include <uv.h>

struct Daemon;

typedef struct {
  struct MHD_Daemon *server;
  uv_poll_t watch;
  uv_timer_t timer;
  char address[96];
} Http;

bool http_start(struct Daemon *daemon, Error *error);
void http_stop(Http *http);

#endif
