#include "service/publisher.h"

#include "proto/publication.h"
#include "service/daemon.h"

#include <errno.h>

enum {
  UNSENT_OUTCOMES = 256, // for each subscriber
  LARGE_BYTES = 4 << 20, // from here on, that count alone would let a subscriber hold over a gigabyte
  MOST_SUBSCRIPTION_BYTES = 1024,
  CHANGES_PER_TURN = 64,
};

bool publisher_start(Daemon *daemon, Error *error) {
  Publisher *publisher = &daemon->publisher;
  if (uv_random(NULL, NULL, &publisher->node, sizeof publisher->node, 0, NULL) != 0)
    return fail(error, "the system has no random numbers");
  publisher->most_large_bytes = (uint64_t)daemon->options->reply_mb << 19;
  if (!bound_socket_open(&publisher->socket, daemon, ZMQ_XPUB, error))
    return false;
  bound_socket_limit(&publisher->socket, MOST_SUBSCRIPTION_BYTES);
  socket_set(publisher->socket.zmq, ZMQ_SNDHWM, UNSENT_OUTCOMES);
  return access_guard(&daemon->access, publisher->socket.zmq, daemon->options->publish, error) &&
         bound_socket_bind(&publisher->socket, daemon->options->publish, error);
}

// XPUB reports a prefix's first subscriber with a 1, and the loss of its last with a 0.
bool publisher_pump(Publisher *publisher) {
  for (int changes = 0; publisher->socket.stirred && changes < CHANGES_PER_TURN; changes++) {
    uint8_t change = UINT8_MAX;
    if (zmq_recv(publisher->socket.zmq, &change, 1, ZMQ_DONTWAIT) < 0)
      publisher->socket.stirred = errno == EINTR;
    publisher->subscriptions += change == 1;
    publisher->subscriptions -= change == 0 && publisher->subscriptions > 0;
  }
  return publisher->socket.stirred;
}

bool publication_begin(void *socket, uint64_t node, uint64_t sequence, uint64_t batch) {
  uint8_t header[MOST_PUBLICATION_BYTES];
  size_t size = publication_encode((Publication){node, sequence, batch}, header);
  return TEMP_FAILURE_RETRY(zmq_send(socket, header, size, ZMQ_SNDMORE | ZMQ_DONTWAIT)) >= 0;
}

typedef struct {
  atomic_size_t *held;
  size_t size;
  uint8_t bytes[];
} LargeCopy;

// On any thread. The copy came through libzmq, where ThreadSanitizer cannot follow it.
__attribute__((no_sanitize("thread"))) static void release_large(void *bytes, void *hint) {
  (void)bytes;
  LargeCopy *copy = hint;
  atomic_fetch_sub(copy->held, copy->size);
  free(copy);
}

static void send_large(Publisher *publisher, const uint8_t *outcome, size_t size) {
  LargeCopy *copy = reallocate(NULL, 1, sizeof *copy + size);
  *copy = (LargeCopy){&publisher->large_bytes, size};
  atomic_fetch_add(copy->held, size);
  zmq_msg_t frame;
  zmq_msg_init_data(&frame, memcpy(copy->bytes, outcome, size), size, release_large, copy);
  if (TEMP_FAILURE_RETRY(zmq_msg_send(&frame, publisher->socket.zmq, ZMQ_DONTWAIT)) < 0)
    zmq_msg_close(&frame);
}

// The outcome is copied, so that a stalled subscriber holds none of the memory that producers need.
void publisher_send(Publisher *publisher, const uint8_t *outcome, size_t size) {
  publisher->sequence++;
  if (publisher->subscriptions == 0)
    return;
  if (size >= LARGE_BYTES && atomic_load(&publisher->large_bytes) + size > publisher->most_large_bytes) {
    log_limited(&publisher->skip_lines, LOG_WARNING, "a large outcome was not published",
                LOG_TEXT("why", "unread ones fill half of --reply-mb"));
    return;
  }
  publisher->socket.stirred = true;
  if (!publication_begin(publisher->socket.zmq, publisher->node, publisher->sequence, 0))
    return;
  if (size >= LARGE_BYTES)
    send_large(publisher, outcome, size);
  else
    TEMP_FAILURE_RETRY(zmq_send(publisher->socket.zmq, outcome, size, ZMQ_DONTWAIT));
}
