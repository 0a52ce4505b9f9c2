// libpixseed against daemons that this file plays, in the same thread, and with memory running out.
#include "base/backend.h"
#include "base/buffer.h"
#include "base/system.h"
#include "client/pixseed.h"
#include "client/socket.h"
#include "proto/request.h"
#include "tests/unit/check.h"

#include <errno.h>
#include <stdlib.h>

// The linker sends the program's own allocations through here. The countdown's last one fails.
static _Thread_local int countdown;

static bool runs_out(void) {
  errno = ENOMEM;
  return countdown > 0 && --countdown == 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#define WRAP(type, name, parameters, arguments, failure)   \
  type __real_##name parameters, __wrap_##name parameters; \
  type __wrap_##name parameters {                          \
    return runs_out() ? failure : __real_##name arguments; \
  }
typedef void *Memory;
WRAP(Memory, malloc, (size_t size), (size), NULL)
WRAP(Memory, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(Memory, strdup, (const char *text), (text), NULL)
WRAP(int, zmq_msg_init_size, (zmq_msg_t * frame, size_t size), (frame, size), -1)
WRAP(int, zmq_msg_init_data, (zmq_msg_t * frame, void *data, size_t size, zmq_free_fn *end, void *hint),
     (frame, data, size, end, hint), -1)
// NOLINTEND(bugprone-reserved-identifier)

enum { PEERS = 2, INPUTS = 8, INPUT_BYTES = 1000, WINDOW = 3500, MOST_INPUT = 5000, MOST_INPUTS = 3 };
#define ACCEPTED PIXSEED__REFUSAL__ACCEPTED

typedef struct {
  void *socket;
  char endpoint[64];
} Peer;

typedef struct {
  Message message; // routing id, header, inputs
  RequestReader reader;
} Heard;

typedef struct {
  void *context;
  Peer peers[PEERS];
  const char *endpoints[PEERS];
  Heard heard[2];
  pixseed_client *client;
  pixseed_input inputs[INPUTS];
  pixseed_outcome outcome;
  pixseed_error error;
  uint8_t bytes[MOST_INPUT + 1];
} Farm;

static void peer_open(Farm *farm, size_t index, int type) {
  Peer *peer = &farm->peers[index];
  Error error;
  if (peer->socket)
    zmq_close(peer->socket);
  peer->socket = socket_open(farm->context, type, 0, &error);
  size_t size = sizeof peer->endpoint;
  assert_int_equal(zmq_bind(peer->socket, "tcp://127.0.0.1:*"), 0);
  zmq_getsockopt(peer->socket, ZMQ_LAST_ENDPOINT, peer->endpoint, &size);
  farm->endpoints[index] = peer->endpoint;
}

static int farm_open(void **state) {
  Farm *farm = *state = allocate(1, sizeof *farm);
  farm->context = zmq_ctx_new();
  for (size_t i = 0; i < PEERS; i++)
    peer_open(farm, i, ZMQ_ROUTER);
  for (size_t i = 0; i < INPUTS; i++)
    farm->inputs[i] =
        (pixseed_input){farm->bytes, INPUT_BYTES, .event = 100 + i, .run = 7, .tag = &farm->inputs[i]};
  return 0;
}

static int farm_close(void **state) {
  Farm *farm = *state;
  pixseed_close(farm->client);
  for (size_t i = 0; i < PEERS; i++) {
    message_free(&farm->heard[i].message);
    zmq_close(farm->peers[i].socket);
  }
  context_end(&farm->context);
  free(farm);
  return 0;
}

static int receive(Farm *farm, int timeout_ms) {
  return pixseed_receive(farm->client, timeout_ms, &farm->outcome, &farm->error);
}

static int submit(Farm *farm, size_t first, size_t count) {
  return pixseed_submit(farm->client, farm->inputs + first, count, &farm->error);
}

// Waits for a peer's next request. With `tend`, the client works meanwhile, and must have nothing to deliver.
static const Pixseed__Request *hear(Farm *farm, size_t peer, Heard *heard, bool tend) {
  Message *message = &heard->message;
  for (uint64_t end = clock_ns() + 60 * NS_PER_SECOND;
       !message_receive(message, farm->peers[peer].socket, 99);) {
    assert_true(clock_ns() < end);
    zmq_poll(&(zmq_pollitem_t){.socket = farm->peers[peer].socket, .events = ZMQ_POLLIN}, 1, 2);
    assert_true(!tend || receive(farm, 0) == 0);
  }
  Error error;
  assert_int_equal(request_read(&heard->reader, zmq_msg_data(&message->frames[1]),
                                zmq_msg_size(&message->frames[1]), message->count - 2, &error),
                   ACCEPTED);
  return heard->reader.request;
}

static void send_reply(void *socket, Heard *heard, Pixseed__Refusal refusal, bool more) {
  Pixseed__Limits limits = PIXSEED__LIMITS__INIT;
  limits.window = WINDOW;
  limits.input_cost = limits.batch_cost = 10;
  limits.most_inputs = MOST_INPUTS;
  limits.most_batch_cost = limits.most_input_bytes = MOST_INPUT;
  Pixseed__Reply reply = PIXSEED__REPLY__INIT;
  reply.version = WIRE_VERSION;
  reply.batch = heard->reader.request->batch;
  reply.refusal = refusal;
  reply.detail = "no\033[2J";
  reply.limits = &limits;
  uint8_t bytes[128];
  zmq_send(socket, zmq_msg_data(heard->message.frames), zmq_msg_size(heard->message.frames), ZMQ_SNDMORE);
  zmq_send(socket, bytes, pixseed__reply__pack(&reply, bytes), more ? ZMQ_SNDMORE : 0);
}

static void send_outcome(void *socket, EventId id, Result result, uint32_t events, bool more) {
  enum { ROOM = 256 };
  Buffer bytes = {0};
  for (; result.frame.index < events; result.frame.index++)
    bytes.size += outcome_encode(id, &result, buffer_reserve(&bytes, ROOM), ROOM);
  zmq_send(socket, bytes.bytes, bytes.size, more ? ZMQ_SNDMORE : 0);
  buffer_free(&bytes);
}

static const Result empty = {.summary = {.status = STATUS_OK}, .products = PRODUCT_ALL};

static void answer(Farm *farm, size_t peer, Heard *heard, Pixseed__Refusal refusal) {
  size_t count = refusal == ACCEPTED ? heard->reader.request->n_event : 0;
  send_reply(farm->peers[peer].socket, heard, refusal, count > 0);
  for (size_t i = 0; i < count; i++)
    send_outcome(farm->peers[peer].socket, request_id(heard->reader.request, i), empty, 1, i + 1 < count);
}

static void welcome(Farm *farm, size_t peer) {
  assert_int_equal(hear(farm, peer, farm->heard, true)->n_event, 0);
  answer(farm, peer, farm->heard, ACCEPTED);
}

// Only the first peer is usable afterwards.
static void start(Farm *farm, size_t peers, double timeout_seconds, uint32_t flags) {
  pixseed_options options = {farm->endpoints, peers, .timeout_seconds = timeout_seconds, .flags = flags};
  assert_int_equal(pixseed_connect(&farm->client, &options, &farm->error), 0);
  welcome(farm, 0);
  assert_int_equal(submit(farm, 0, 1), 0);
  assert_int_equal(receive(farm, -1), 0); // it returns for the credit
}

static void expect_outcome(Farm *farm, size_t input) {
  int got;
  while ((got = receive(farm, -1)) == 0) {
  }
  assert_int_equal(got, 1);
  assert_ptr_equal(farm->outcome.tag, &farm->inputs[input]);
  assert_int_equal(farm->outcome.events[0]->event, 100 + input);
  assert_int_equal(farm->outcome.events[0]->run, 7);
}

TEST(batches_keep_to_the_limits_and_the_credit) {
  Farm *farm = *state;
  start(farm, 1, 0, 0);
  assert_int_equal(submit(farm, 0, INPUTS), MOST_INPUTS);
  farm->bytes[0] = 1; // they were copied
  assert_int_equal(submit(farm, 3, 1), 0);
  hear(farm, 0, farm->heard, true);
  assert_int_equal(*(uint8_t *)zmq_msg_data(&farm->heard->message.frames[2]), 0);
  answer(farm, 0, farm->heard, ACCEPTED);
  for (size_t i = 0; i < MOST_INPUTS; i++) {
    assert_int_equal(pixseed_unanswered(farm->client), MOST_INPUTS - i);
    expect_outcome(farm, i);
  }
  farm->inputs[4].format = farm->inputs[5].format = PIXSEED_PIXELS;
  farm->inputs[5].products = PIXSEED_HITS;
  assert_int_equal(submit(farm, 3, 3), 1);
  assert_int_equal(submit(farm, 4, 2), 1);
  assert_int_equal(hear(farm, 0, &farm->heard[0], true)->format, PIXSEED_CMS_RAW);
  assert_int_equal(hear(farm, 0, &farm->heard[1], true)->format, PIXSEED_PIXELS);
  answer(farm, 0, &farm->heard[1], ACCEPTED);
  expect_outcome(farm, 4);
}

TEST(an_input_past_the_limit_gets_its_error_unsent) {
  Farm *farm = *state;
  start(farm, 1, 0, 0);
  farm->inputs[1].size = MOST_INPUT + 1;
  assert_int_equal(submit(farm, 0, 3), 1);
  assert_int_equal(submit(farm, 1, 2), 1);
  expect_outcome(farm, 1);
  const pixseed_event *event = farm->outcome.events[0];
  assert_string_equal(pixseed_reason_name(event->reason), "input_too_large");
  assert_true(event->status == PIXSEED_ERROR && event->value == MOST_INPUT + 1 && event->limit == MOST_INPUT);
}

TEST(a_refused_batch_is_sent_again) {
  Farm *farm = *state;
  start(farm, 2, 0, PIXSEED_BORROW);
  assert_int_equal(submit(farm, 0, 1), 1);
  hear(farm, 0, farm->heard, true);
  answer(farm, 0, farm->heard, PIXSEED__REFUSAL__OVER_CREDIT);
  hear(farm, 0, farm->heard, true);
  answer(farm, 0, farm->heard, PIXSEED__REFUSAL__DRAINING);
  welcome(farm, 1);
  hear(farm, 1, farm->heard, true);
  answer(farm, 1, farm->heard, PIXSEED__REFUSAL__MALFORMED);
  assert_int_equal(receive(farm, -1), PIXSEED_BAD_ANSWER);
  assert_non_null(strstr(farm->error.text, "refused a batch: no?[2J"));
  welcome(farm, 1);
  hear(farm, 1, farm->heard, true);
  answer(farm, 1, farm->heard, ACCEPTED);
  expect_outcome(farm, 0);
}

TEST(a_late_or_repeated_answer_is_not_delivered) {
  Farm *farm = *state;
  start(farm, 2, 1, PIXSEED_BORROW);
  assert_int_equal(submit(farm, 0, 1), 1);
  hear(farm, 0, &farm->heard[1], true);
  welcome(farm, 1);
  hear(farm, 1, farm->heard, true); // after the timeout
  answer(farm, 0, &farm->heard[1], ACCEPTED);
  answer(farm, 1, farm->heard, ACCEPTED);
  answer(farm, 1, farm->heard, ACCEPTED);
  expect_outcome(farm, 0);
  assert_int_equal(receive(farm, 100), 0);
  assert_int_equal(pixseed_unanswered(farm->client), 0);
}

TEST(only_time_spent_trying_makes_daemons_unreachable) {
  Farm *farm = *state;
  pixseed_options options = {farm->endpoints, 1, .timeout_seconds = 1};
  assert_int_equal(pixseed_connect(&farm->client, &options, NULL), 0);
  zmq_poll(NULL, 0, 1100);
  assert_int_equal(receive(farm, 0), 0);
  assert_int_equal(receive(farm, -1), PIXSEED_UNREACHABLE);
  welcome(farm, 0);
  while (submit(farm, 0, 1) == 0)
    assert_int_equal(receive(farm, -1), 0);
}

static int receive_crafted(Farm *farm, Result result, uint32_t events) {
  assert_int_equal(submit(farm, 0, 1), 1);
  hear(farm, 0, farm->heard, true);
  send_reply(farm->peers[0].socket, farm->heard, ACCEPTED, true);
  send_outcome(farm->peers[0].socket, (EventId){0}, result, events, false);
  return receive(farm, -1);
}

TEST(outcomes_are_checked) {
  Farm *farm = *state;
  start(farm, 1, 0, 0);
  assert_int_equal(receive_crafted(farm, empty, 3000), 1); // these grow the most when unpacked
  assert_int_equal(farm->outcome.event_count, 3000);
  assert_int_equal(farm->outcome.events[2999]->frame, 2999);
  Result wild = empty;
  wild.summary.track_hits = 1;
  wild.tables.track_hits.hit = &(uint32_t){5};
  assert_int_equal(receive_crafted(farm, wild, 1), PIXSEED_BAD_ANSWER);
  assert_true(farm->outcome.tag == farm->inputs && farm->outcome.event_count == 0);
  assert_int_equal(receive_crafted(farm, empty, 0), PIXSEED_BAD_ANSWER);
  wild.products = 0;
  assert_int_equal(receive_crafted(farm, wild, 1), 1);
  assert_true(!farm->outcome.events[0]->tracks && farm->outcome.events[0]->notes);
  assert_int_equal(pixseed_unanswered(farm->client), 0);
}

// Makes each allocation of a call fail in turn, and leaves the result of the first attempt that needs no
// more.
#define STARVE(result, call)                                   \
  for (int fatal = 1;; fatal++) {                              \
    countdown = fatal;                                         \
    result = (call);                                           \
    bool starved = countdown == 0;                             \
    countdown = 0;                                             \
    assert_int_equal(starved, result == PIXSEED_NO_RESOURCES); \
    assert_true(starved || fatal > 1);                         \
    if (!starved)                                              \
      break;                                                   \
  }

TEST(nothing_is_lost_when_memory_runs_out) {
  Farm *farm = *state;
  int result;
  pixseed_options options = {.endpoints = farm->endpoints + 1, .endpoint_count = 1};
  STARVE(result, pixseed_connect(&farm->client, &options, NULL));
  assert_int_equal(result, 0);
  for (uint32_t flags = 0; flags <= PIXSEED_BORROW; flags++) {
    pixseed_close(farm->client);
    start(farm, 1, 0, flags);
    STARVE(result, submit(farm, 0, 2));
    assert_int_equal(result, 2);
    hear(farm, 0, farm->heard, true);
    answer(farm, 0, farm->heard, ACCEPTED);
    STARVE(result, receive(farm, -1));
    assert_true(result == 1 && farm->outcome.tag == farm->inputs);
    expect_outcome(farm, 1);
  }
}

TEST(bad_arguments_are_named) {
  Farm *farm = *state;
  const struct {
    pixseed_options options;
    int code;
    const char *text;
  } cases[] = {
      {{0}, PIXSEED_BAD_ARGUMENT, "from 1 to"},
      {{.endpoints = &(const char *){"nowhere"}, 1}, PIXSEED_BAD_ARGUMENT, "an endpoint looks like"},
      {{farm->endpoints, 1, .flags = 64}, PIXSEED_BAD_ARGUMENT, "flags"},
      {{farm->endpoints, 1, .timeout_seconds = -1}, PIXSEED_BAD_ARGUMENT, "timeout"},
      {{farm->endpoints, 1, .key_file = "/dev/null"}, PIXSEED_BAD_KEY, "both"},
      {{farm->endpoints, 1, .key_file = "/dev/null", "/dev/null"}, PIXSEED_BAD_KEY, "holds no secret key"},
  };
  for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
    assert_int_equal(
        (i % 2 ? pixseed_connect : pixseed_subscribe)(&farm->client, &cases[i / 2].options, &farm->error),
        cases[i / 2].code);
    assert_non_null(strstr(farm->error.text, cases[i / 2].text));
    assert_null(farm->client);
  }
  start(farm, 1, 0, 0);
  farm->inputs[0].format = 3;
  farm->inputs[1].bytes = NULL;
  assert_int_equal(submit(farm, 0, 1), PIXSEED_BAD_ARGUMENT);
  assert_int_equal(submit(farm, 1, 1), PIXSEED_BAD_ARGUMENT);
}

TEST(a_subscriber_counts_each_daemons_gaps) {
  Farm *farm = *state;
  for (size_t i = 0; i < PEERS; i++)
    peer_open(farm, i, ZMQ_XPUB);
  pixseed_options options = {.endpoints = farm->endpoints, .endpoint_count = PEERS};
  assert_int_equal(pixseed_subscribe(&farm->client, &options, NULL), 0);
  assert_int_equal(submit(farm, 0, 1), PIXSEED_BAD_ARGUMENT);
  assert_int_equal(receive(farm, 1), 0);
  uint8_t bytes[64];
  for (size_t i = 0; i < PEERS; i++)
    zmq_recv(farm->peers[i].socket, bytes, 1, 0); // the subscription
  const struct {
    uint64_t peer, node, sequence, missed;
  } steps[] = {{0, 1, 50, 0}, {1, 2, 9, 0}, {0, 1, 54, 3}, {1, 2, 10, 0}, {0, 3, 70, 0}};
  for (size_t i = 0; i < COUNT_OF(steps); i++) {
    Pixseed__Publication header = PIXSEED__PUBLICATION__INIT;
    header.version = WIRE_VERSION;
    header.node = steps[i].node;
    header.sequence = steps[i].sequence;
    void *socket = farm->peers[steps[i].peer].socket;
    zmq_send(socket, bytes, pixseed__publication__pack(&header, bytes), ZMQ_SNDMORE);
    send_outcome(socket, (EventId){.event = i}, empty, 1, false);
    assert_int_equal(receive(farm, -1), 1);
    assert_true(farm->outcome.events[0]->event == i && farm->outcome.missed == steps[i].missed);
  }
  zmq_send(farm->peers[0].socket, "x", 1, 0);
  assert_int_equal(receive(farm, -1), PIXSEED_BAD_ANSWER);
}

#define ON_FARM(test) cmocka_unit_test_setup_teardown(test, farm_open, farm_close)

RUN_TESTS(ON_FARM(batches_keep_to_the_limits_and_the_credit),
          ON_FARM(an_input_past_the_limit_gets_its_error_unsent), ON_FARM(a_refused_batch_is_sent_again),
          ON_FARM(a_late_or_repeated_answer_is_not_delivered),
          ON_FARM(only_time_spent_trying_makes_daemons_unreachable), ON_FARM(outcomes_are_checked),
          ON_FARM(nothing_is_lost_when_memory_runs_out), ON_FARM(bad_arguments_are_named),
          ON_FARM(a_subscriber_counts_each_daemons_gaps))
