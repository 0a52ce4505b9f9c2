// A ZeroMQ socket that the daemon binds and watches.
#ifndef SERVICE_SOCKET_H
#define SERVICE_SOCKET_H

#include "base/system.h"

#include <uv.h>

struct Daemon;

// A zeroed one is closed.
typedef struct {
  void *zmq;
  uv_poll_t watch;
  // Its descriptor has signalled, or a call may have swallowed a signal, since it was last found empty.
  // Asking a socket costs several system calls, so the others are left alone.
  bool stirred;
  FILE *lock; // held for an ipc path, which a second bind would steal
  char endpoint[256];
} BoundSocket;

// Set the socket's options between these two. Closing waits a moment for what is unsent.
bool bound_socket_open(BoundSocket *socket, struct Daemon *daemon, int type, Error *error);
bool bound_socket_bind(BoundSocket *socket, const char *endpoint, Error *error);
void bound_socket_close(BoundSocket *socket);

// A peer that sends a larger frame is cut off.
void bound_socket_limit(BoundSocket *socket, int64_t most_frame_bytes);

// Its ZMQ_EVENTS. Asking also lets a socket that is not being read clear its signal, and let go of the peers
// that have left.
int bound_socket_events(BoundSocket *socket);

#endif
