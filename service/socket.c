#include "service/socket.h"

#include "client/socket.h"
#include "service/daemon.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>

enum { LINGER_MS = 500 };

static void wake(uv_poll_t *watch, int status, int events) {
  ((BoundSocket *)watch->data)->stirred = true;
  (void)status;
  (void)events;
}

bool bound_socket_open(BoundSocket *socket, Daemon *daemon, int type, Error *error) {
  if (!(socket->zmq = socket_open(daemon->zmq, type, LINGER_MS, error)))
    return false;
  int fd;
  size_t size = sizeof fd;
  zmq_getsockopt(socket->zmq, ZMQ_FD, &fd, &size);
  uv_poll_init(&daemon->loop, &socket->watch, fd);
  socket->watch.data = socket;
  socket->stirred = true;
  uv_poll_start(&socket->watch, UV_READABLE, wake);
  return true;
}

// ZeroMQ deletes whatever is at an ipc path before it binds.
static bool claim_path(BoundSocket *socket, const char *path, Error *error) {
  struct stat status;
  if (lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode))
    return fail(error, "%s exists and is not a socket", path);
  Path lock;
  snprintf(lock.text, sizeof lock.text, "%s.lock", path);
  if (!(socket->lock = fopen(lock.text, "ae")))
    return fail(error, "cannot create %s: %s", lock.text, strerror(errno));
  return flock(fileno(socket->lock), LOCK_EX | LOCK_NB) == 0 || fail(error, "ipc://%s is in use", path);
}

bool bound_socket_bind(BoundSocket *socket, const char *endpoint, Error *error) {
  bool has_path = strncmp(endpoint, "ipc://", 6) == 0 && !strchr("@*", endpoint[6]);
  if (has_path && !claim_path(socket, endpoint + 6, error))
    return false;
  if (zmq_bind(socket->zmq, endpoint) != 0)
    return fail(error, "cannot listen on %s: %s", endpoint, zmq_strerror(errno));
  size_t size = sizeof socket->endpoint;
  zmq_getsockopt(socket->zmq, ZMQ_LAST_ENDPOINT, socket->endpoint, &size);
  return true;
}

void bound_socket_limit(BoundSocket *socket, int64_t most_frame_bytes) {
  zmq_setsockopt(socket->zmq, ZMQ_MAXMSGSIZE, &most_frame_bytes, sizeof most_frame_bytes);
}

int bound_socket_events(BoundSocket *socket) {
  int events = 0;
  size_t size = sizeof events;
  TEMP_FAILURE_RETRY(zmq_getsockopt(socket->zmq, ZMQ_EVENTS, &events, &size));
  socket->stirred = true;
  return events;
}

void bound_socket_close(BoundSocket *socket) {
  if (socket->zmq) {
    uv_close((uv_handle_t *)&socket->watch, NULL);
    zmq_close(socket->zmq);
  }
  if (socket->lock)
    fclose(socket->lock);
}
