#include "service/publisher.h"
#include "proto/publication.h"
#include "tests/unit/check.h"

#include <stdlib.h>
#include <zmq.h>

enum { OUTCOME_BYTES = 5 << 20 };

static uint64_t next_sequence(void *subscriber, int size) {
  uint8_t header[MOST_PUBLICATION_BYTES];
  Publication publication = {0};
  int header_size = zmq_recv(subscriber, header, sizeof header, 0);
  assert_true(header_size > 0 && publication_decode(&publication, header, (size_t)header_size));
  assert_int_equal(zmq_recv(subscriber, header, 1, 0), size);
  return publication.sequence;
}

TEST(large_outcomes_that_are_not_read_take_bounded_memory) {
  void *context = zmq_ctx_new(), *subscriber = zmq_socket(context, ZMQ_SUB);
  Publisher publisher = {
      .socket.zmq = zmq_socket(context, ZMQ_XPUB), .subscriptions = 1, .most_large_bytes = 12 << 20};
  uint8_t *outcome = allocate(OUTCOME_BYTES, 1);
  zmq_bind(publisher.socket.zmq, "inproc://publisher");
  zmq_connect(subscriber, "inproc://publisher");
  zmq_setsockopt(subscriber, ZMQ_SUBSCRIBE, "", 0);
  assert_int_equal(zmq_recv(publisher.socket.zmq, outcome, 1, 0), 1);
  for (int i = 0; i < 4; i++)
    publisher_send(&publisher, outcome, OUTCOME_BYTES);
  publisher_send(&publisher, outcome, 10);
  assert_int_equal(next_sequence(subscriber, OUTCOME_BYTES), 1);
  assert_int_equal(next_sequence(subscriber, OUTCOME_BYTES), 2);
  assert_int_equal(next_sequence(subscriber, 10), 5);
  publisher_send(&publisher, outcome, OUTCOME_BYTES);
  assert_int_equal(next_sequence(subscriber, OUTCOME_BYTES), 6);
  assert_int_equal(publisher.large_bytes, 0);
  zmq_close(subscriber);
  zmq_close(publisher.socket.zmq);
  zmq_ctx_term(context);
  free(outcome);
}

RUN_TESTS(T(large_outcomes_that_are_not_read_take_bounded_memory))
