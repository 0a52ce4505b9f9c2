// A ZeroMQ socket that the daemon binds and watches.
#ifndef SERVICE_SOCKET_H
#define SERVICE_SOCKET_H

#include "base/system.h"

#include <uv.h>

struct Daemon;

// A zeroed one is closed.
typedef struct {
  void *zmq;
  uv_poll_t watch; // only wakes the loop
  FILE *lock;      // held for an ipc path, which a second bind would steal
  char endpoint[256];
} BoundSocket;

// Set the socket's options between these two. Closing waits a moment for what is unsent.
bool bound_socket_open(BoundSocket *socket, struct Daemon *daemon, int type, Error *error);
bool bound_socket_bind(BoundSocket *socket, const char *endpoint, Error *error);
void bound_socket_close(BoundSocket *socket);

#endif
