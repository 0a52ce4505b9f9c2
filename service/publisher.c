#include "service/publisher.h"

#include "service/daemon.h"

#include <errno.h>

enum {
  UNSENT_OUTCOMES = 256, // for each subscriber
  MOST_SUBSCRIPTION_BYTES = 1024,
  CHANGES_PER_TURN = 64,
};

bool publisher_start(Daemon *daemon, Error *error) {
  Publisher *publisher = &daemon->publisher;
  if (uv_random(NULL, NULL, &publisher->node, sizeof publisher->node, 0, NULL) != 0)
    return fail(error, "the system has no random numbers");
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
  Pixseed__Publication publication = PIXSEED__PUBLICATION__INIT;
  publication.version = WIRE_VERSION;
  publication.node = node;
  publication.sequence = sequence;
  publication.batch = batch;
  uint8_t header[32];
  size_t size = pixseed__publication__pack(&publication, header);
  return TEMP_FAILURE_RETRY(zmq_send(socket, header, size, ZMQ_SNDMORE | ZMQ_DONTWAIT)) >= 0;
}

// The outcome is copied, so that a stalled subscriber holds none of the memory that producers need.
void publisher_send(Publisher *publisher, const uint8_t *outcome, size_t size) {
  publisher->sequence++;
  publisher->socket.stirred |= publisher->subscriptions > 0;
  if (publisher->subscriptions > 0 &&
      publication_begin(publisher->socket.zmq, publisher->node, publisher->sequence, 0))
    TEMP_FAILURE_RETRY(zmq_send(publisher->socket.zmq, outcome, size, ZMQ_DONTWAIT));
}
