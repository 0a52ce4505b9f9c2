#include "service/pipeline.h"

#include "service/daemon.h"

#include <errno.h>

enum {
  UNREAD_BATCHES = 2, // for each upstream peer; these are lost with the daemon
  UNSENT_OUTCOMES = 256,
  OUTCOMES_PER_TURN = 1024,
  MOST_HANDSHAKE_BYTES = 1024,
  QUIET_MS = 250,
};

static bool attach(Daemon *daemon, BoundSocket *socket, const char *bound, const Strings *peers,
                   Error *error) {
  if (!access_guard(&daemon->access, socket->zmq, bound ? bound : "", error) ||
      (bound && !bound_socket_bind(socket, bound, error)))
    return false;
  socket_set(socket->zmq, ZMQ_IMMEDIATE, 1); // nothing is queued for a peer that is away
  for (size_t i = 0; i < peers->count; i++)
    if (!socket_connect(socket->zmq, peers->of[i], &(Credentials){0}, error))
      return false;
  return true;
}

bool pipeline_start(Daemon *daemon, Error *error) {
  Pipeline *pipeline = &daemon->pipeline;
  const ServeOptions *options = daemon->options;
  if (!options->pull && options->pull_from.count == 0)
    return true;
  BoundSocket *pull = &pipeline->inlet.socket, *push = &pipeline->push;
  if (!bound_socket_open(pull, daemon, ZMQ_PULL, error) || !bound_socket_open(push, daemon, ZMQ_PUSH, error))
    return false;
  zmq_msg_init(&pipeline->no_peer);
  socket_set(pull->zmq, ZMQ_RCVHWM, UNREAD_BATCHES);
  if (options->pull_from.count == 0) // a socket that connects would stay cut off after one frame too large
    bound_socket_limit(pull, MOST_FRAME_BYTES);
  socket_set(push->zmq, ZMQ_SNDHWM, UNSENT_OUTCOMES);
  bound_socket_limit(push, MOST_HANDSHAKE_BYTES);
  return attach(daemon, pull, options->pull, &options->pull_from, error) &&
         attach(daemon, push, options->push, &options->push_to, error);
}

void pipeline_stop(Pipeline *pipeline) {
  inlet_close(&pipeline->inlet);
  bound_socket_close(&pipeline->push);
}

void pipeline_send(Pipeline *pipeline, Batch *batch) {
  DL_APPEND2(pipeline->outbox, batch, prev_out, next_out);
  pipeline->waiting += max_u32(batch->count, 1);
  pipeline->growth = batch->growth;
}

// A refused batch gives one Outcome without events.
static void push_refusal(void *socket) {
  Pixseed__Outcome outcome = PIXSEED__OUTCOME__INIT;
  outcome.version = WIRE_VERSION;
  uint8_t bytes[8];
  TEMP_FAILURE_RETRY(zmq_send(socket, bytes, pixseed__outcome__pack(&outcome, bytes), ZMQ_DONTWAIT));
}

// False if no consumer has room.
static bool push_next(Daemon *daemon) {
  Pipeline *pipeline = &daemon->pipeline;
  Batch *batch = pipeline->outbox;
  void *socket = pipeline->push.zmq;
  if (!publication_begin(socket, daemon->publisher.node, pipeline->sequence + 1, batch->label))
    return false;
  pipeline->sequence++;
  pipeline->waiting--;
  uint32_t index = pipeline->next++;
  if (pipeline->next >= batch->count) {
    DL_DELETE2(pipeline->outbox, batch, prev_out, next_out);
    pipeline->next = 0;
  }
  if (batch->count == 0) {
    push_refusal(socket);
    ledger_close_batch(&daemon->ledger, batch);
    return true;
  }
  if (index == 0)
    ledger_lend_frames(&daemon->ledger, batch, batch->count);
  intake_send_outcome(daemon, socket, &batch->tickets[index], true, false);
  return true;
}

static bool pull_some(Daemon *daemon) {
  Pipeline *pipeline = &daemon->pipeline;
  Inlet *inlet = &pipeline->inlet;
  for (int taken = 0; taken < REQUESTS_PER_TURN; taken++) {
    bool wants_more = !pipeline->closed && ledger_has_credit(daemon, &pipeline->no_peer, pipeline->growth);
    if (!inlet->held && !wants_more) {
      bound_socket_events(&inlet->socket);
      return false;
    }
    if (!intake_take(daemon, inlet, &pipeline->no_peer))
      return false;
    pipeline->pulled_ns = clock_ns();
  }
  return true;
}

bool pipeline_pump(Daemon *daemon) {
  Pipeline *pipeline = &daemon->pipeline;
  if (!pipeline->push.zmq)
    return false;
  bool more = pull_some(daemon), had_some = pipeline->outbox;
  for (int pushed = 0; pipeline->outbox && pushed < OUTCOMES_PER_TURN && push_next(daemon); pushed++) {
  }
  // One more turn after the last push, since a refusal's credit comes back with no other signal.
  return ((bound_socket_events(&pipeline->push) & ZMQ_POLLOUT) && had_some) || more;
}

static bool is_quiet(Pipeline *pipeline) {
  return !pipeline->inlet.socket.zmq ||
         (clock_ns() - pipeline->pulled_ns > QUIET_MS * UINT64_C(1000000) && !pipeline->inlet.held &&
          !(bound_socket_events(&pipeline->inlet.socket) & ZMQ_POLLIN));
}

void pipeline_close(Pipeline *pipeline) {
  if (!pipeline->closed && (pipeline->was_cut = !is_quiet(pipeline)))
    log_line(LOG_WARNING, "stopped pulling while upstream was still sending",
             LOG_TEXT("lost", "the batches on their way here"));
  pipeline->closed = true;
}

static void follow_drain(uv_timer_t *timer) {
  Pipeline *pipeline = timer->data;
  if (is_quiet(pipeline) || clock_ns() > pipeline->cut_ns) {
    pipeline_close(pipeline);
    uv_timer_stop(timer);
  }
}

void pipeline_drain(Daemon *daemon) {
  Pipeline *pipeline = &daemon->pipeline;
  pipeline->cut_ns = clock_ns() + (uint64_t)(daemon->options->drain_seconds / 2 * 1e9);
  uv_timer_init(&daemon->loop, &pipeline->drain);
  pipeline->drain.data = pipeline;
  uv_timer_start(&pipeline->drain, follow_drain, 0, QUIET_MS / 5);
}
