#include "bench/echo.h"

#include "base/system.h"
#include "client/socket.h"
#include "proto/request.h"

#include <errno.h>
#include <pthread.h>

enum { BATCH_EVENTS = 64, UNANSWERED_BATCHES = 32, PATIENCE_MS = 10000 };

// Until the context ends.
static void *echo(void *socket) {
  zmq_msg_t frame;
  zmq_msg_init(&frame);
  while (zmq_msg_recv(&frame, socket, 0) >= 0 &&
         zmq_msg_send(&frame, socket, zmq_msg_more(&frame) ? ZMQ_SNDMORE : 0) >= 0) {
  }
  zmq_msg_close(&frame);
  zmq_close(socket);
  return NULL;
}

// The frames after the header, or -1.
static int count_answer(void *socket) {
  int frames = -1, more = 1;
  for (zmq_msg_t frame; more && zmq_msg_init(&frame) == 0; frames++) {
    if (zmq_msg_recv(&frame, socket, 0) < 0)
      return -1;
    more = zmq_msg_more(&frame);
    zmq_msg_close(&frame);
  }
  return frames;
}

static bool pump(void *socket, double seconds, double *rate, Error *error) {
  uint64_t numbers[BATCH_EVENTS] = {0}, start = 0, events = 0;
  uint8_t header[sizeof numbers + 32];
  Pixseed__Request request = PIXSEED__REQUEST__INIT;
  request.version = WIRE_VERSION;
  request.products = PRODUCT_TRACKS | PRODUCT_VERTICES;
  request.event = numbers;
  request.n_event = BATCH_EVENTS;
  size_t size = pixseed__request__pack(&request, header);
  int unanswered = 0;
  do {
    for (; unanswered < UNANSWERED_BATCHES && (!start || (double)(clock_ns() - start) < seconds * 1e9);
         unanswered++) {
      zmq_send(socket, header, size, ZMQ_SNDMORE);
      for (int i = 1; i <= BATCH_EVENTS; i++)
        zmq_send(socket, &(uint32_t){0}, sizeof(uint32_t), i < BATCH_EVENTS ? ZMQ_SNDMORE : 0);
    }
    if (count_answer(socket) != BATCH_EVENTS)
      return fail(error, "a batch of empty events was not answered");
    events += start ? BATCH_EVENTS : 0;
    start = start ? start : clock_ns(); // the connection is not timed
  } while (--unanswered > 0);
  *rate = 1e9 * (double)events / (double)(clock_ns() - start);
  return true;
}

// The thread closes the socket.
static bool echo_start(void *context, pthread_t *thread, Path *endpoint, Error *error) {
  void *socket = socket_open(context, ZMQ_ROUTER, 0, error);
  size_t size = sizeof endpoint->text;
  if (socket && zmq_bind(socket, "tcp://127.0.0.1:*") == 0 &&
      zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, endpoint->text, &size) == 0 &&
      (errno = pthread_create(thread, NULL, echo, socket)) == 0)
    return true;
  error_set(error, "cannot start an echo: %s", zmq_strerror(errno));
  zmq_close(socket);
  return false;
}

bool echo_rate(const char *daemon, double seconds, double *rate, Error *error) {
  // The echo has a context of its own, and so an I/O thread, as a daemon has.
  void *ours = zmq_ctx_new(), *theirs = zmq_ctx_new(), *socket = socket_open(ours, ZMQ_DEALER, 0, error);
  pthread_t thread;
  Path endpoint;
  bool echoes = socket && !daemon && echo_start(theirs, &thread, &endpoint, error),
       ok = socket && (daemon || echoes);
  if (ok) {
    socket_set(socket, ZMQ_RCVTIMEO, PATIENCE_MS);
    ok = socket_connect(socket, daemon ? daemon : endpoint.text, &(Credentials){0}, error) &&
         pump(socket, seconds, rate, error);
  }
  zmq_close(socket);
  zmq_ctx_term(ours);
  zmq_ctx_term(theirs);
  if (echoes)
    pthread_join(thread, NULL);
  return ok;
}
