#include "service/intake.h"

#include "service/daemon.h"

#include <errno.h>

enum {
  SMALL_FRAME_BYTES = 1024,
  UNREAD_REQUESTS = 8,          // that ZeroMQ holds for each peer before the peer is slowed
  COPY_ON_LOOP_BYTES = 1 << 20, // a thread would cost more than it saves on less
};

bool intake_start(Daemon *daemon, Error *error) {
  BoundSocket *socket = &daemon->intake.inlet.socket;
  if (!bound_socket_open(socket, daemon, ZMQ_ROUTER, error))
    return false;
  bound_socket_limit(socket, MOST_FRAME_BYTES);
  socket_set(socket->zmq, ZMQ_ROUTER_MANDATORY, 1);
  socket_set(socket->zmq, ZMQ_ROUTER_HANDOVER, 1);
  socket_set(socket->zmq, ZMQ_RCVHWM, UNREAD_REQUESTS);
  socket_set(socket->zmq, ZMQ_SNDHWM, 0); // the ledger bounds unsent replies in bytes, so no send is refused
  return access_guard(&daemon->access, socket->zmq, daemon->options->listen, error) &&
         bound_socket_bind(socket, daemon->options->listen, error);
}

void inlet_close(Inlet *inlet) {
  message_free(&inlet->message);
  bound_socket_close(&inlet->socket);
}

static void send_frame(void *socket, Batch *lender, void *bytes, size_t size, bool more) {
  zmq_msg_t frame;
  zmq_msg_init_data(&frame, bytes, size, lender ? ledger_release_frame : NULL, lender);
  if (TEMP_FAILURE_RETRY(zmq_msg_send(&frame, socket, ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0))) < 0)
    zmq_msg_close(&frame);
}

void intake_send_outcome(Daemon *daemon, void *socket, const Ticket *ticket, bool lent, bool more) {
  send_frame(socket, lent ? ticket->batch : NULL, daemon->shared.base + ticket->task.output_at,
             ticket->output_size, more);
  daemon->stats.bytes_out += ticket->output_size;
}

// A frame that is lent costs an allocation and a lock. ZeroMQ writes a message's frames in order, so a small
// one has been copied by the time that the last is released.
static bool is_lent(const Batch *batch, uint32_t index) {
  return index + 1 == batch->count || batch->tickets[index].output_size > SMALL_FRAME_BYTES;
}

static void send_frames(Daemon *daemon, void *socket, Batch *batch, size_t reply_size) {
  uint32_t lent = 1;
  for (uint32_t i = 0; i < batch->count; i++)
    lent += is_lent(batch, i);
  ledger_lend_frames(&daemon->ledger, batch, lent);
  send_frame(socket, batch, batch->reply, reply_size, batch->count > 0);
  for (uint32_t i = 0; i < batch->count; i++)
    intake_send_outcome(daemon, socket, &batch->tickets[i], is_lent(batch, i), i + 1 < batch->count);
}

static void send_reply(Daemon *daemon, Batch *batch, Pixseed__Refusal refusal, const char *detail) {
  if (batch->pulled) {
    pipeline_send(&daemon->pipeline, batch);
    return;
  }
  Pixseed__Limits limits = PIXSEED__LIMITS__INIT;
  limits.window = ledger_window(daemon, batch->growth);
  limits.input_cost = INPUT_COST;
  limits.batch_cost = BATCH_COST;
  limits.most_inputs = MOST_BATCH_INPUTS;
  limits.most_batch_cost = MOST_BATCH_COST;
  limits.most_input_bytes = MOST_INPUT_BYTES;
  char short_detail[sizeof batch->reply - 100];
  snprintf(short_detail, sizeof short_detail, "%.*s", (int)sizeof short_detail - 1, detail);
  Pixseed__Reply reply = PIXSEED__REPLY__INIT;
  reply.version = WIRE_VERSION;
  reply.batch = batch->label;
  reply.refusal = refusal;
  reply.detail = short_detail;
  reply.limits = &limits;
  void *socket = daemon->intake.inlet.socket.zmq;
  daemon->intake.inlet.socket.stirred = true;
  if (TEMP_FAILURE_RETRY(
          zmq_send(socket, batch->producer->id, batch->producer->id_size, ZMQ_SNDMORE | ZMQ_DONTWAIT)) < 0) {
    daemon->stats.undelivered += batch->count; // the producer has gone; it still has the batch
    ledger_close_batch(&daemon->ledger, batch);
  } else {
    send_frames(daemon, socket, batch, pixseed__reply__pack(&reply, batch->reply));
  }
}

void intake_answer(Daemon *daemon, Batch *batch) {
  send_reply(daemon, batch, PIXSEED__REFUSAL__ACCEPTED, "");
}

// A reply without outcomes is charged too, so that a peer which never reads cannot pile them up.
static void answer_at_once(Daemon *daemon, const Offer *offer, Pixseed__Refusal refusal, const char *detail) {
  Intake *intake = &daemon->intake;
  daemon->stats.requests[refusal]++;
  if (refusal != PIXSEED__REFUSAL__ACCEPTED)
    log_limited(&intake->refusal_lines, LOG_WARNING, "refused a batch", LOG_TEXT("why", detail));
  else if (offer->pulled) // nobody is there to read the limits
    return;
  Batch *batch = ledger_open_reply(daemon, offer);
  if (batch)
    send_reply(daemon, batch, refusal, detail);
}

// On any thread.
static void copy_inputs(uv_work_t *work) {
  Batch *batch = work->data;
  for (uint32_t i = 0; i < batch->count; i++) {
    const Task *task = &batch->tickets[i].task;
    memcpy(batch->daemon->shared.base + task->input_at, zmq_msg_data(&batch->frames[i]), task->input_size);
    zmq_msg_close(&batch->frames[i]);
  }
}

static void enqueue(uv_work_t *work, int status) {
  (void)status;
  Batch *batch = work->data;
  free(batch->frames);
  batch->frames = NULL;
  Daemon *daemon = batch->daemon;
  if (daemon->state == DAEMON_STOPPED)
    return;
  // The end of the last ticket may be the end of the batch.
  for (Ticket *ticket = batch->tickets, *end = ticket + batch->count; ticket < end; ticket++)
    if (ticket->set)
      queue_add(&daemon->queue, ticket);
    else
      ledger_fail(daemon, ticket, REASON_NO_CONDITIONS, 0, 0);
}

static void accept_batch(Daemon *daemon, Batch *batch, zmq_msg_t *inputs) {
  daemon->stats.requests[PIXSEED__REFUSAL__ACCEPTED]++;
  batch->frames = allocate(batch->count, sizeof(zmq_msg_t));
  for (uint32_t i = 0; i < batch->count; i++) {
    zmq_msg_init(&batch->frames[i]);
    zmq_msg_move(&batch->frames[i], &inputs[i]);
  }
  batch->copy.data = batch;
  if (batch->cost > COPY_ON_LOOP_BYTES) {
    uv_queue_work(&daemon->loop, &batch->copy, copy_inputs, enqueue);
  } else {
    copy_inputs(&batch->copy);
    enqueue(&batch->copy, 0);
  }
}

// False if the request has to wait for memory.
static bool take_request(Daemon *daemon, Message *message, zmq_msg_t *no_peer) {
  Intake *intake = &daemon->intake;
  zmq_msg_t *header = message->frames + !no_peer, *inputs = header + 1;
  size_t count = message->count + message->dropped - (size_t)(inputs - message->frames);
  Error detail;
  *detail.text = 0;
  Pixseed__Refusal refusal =
      request_read(&intake->reader, zmq_msg_data(header), zmq_msg_size(header), count, &detail);
  Offer offer = {no_peer ? no_peer : message->frames, intake->reader.request, inputs, count,
                 .pulled = no_peer};
  if (refusal == PIXSEED__REFUSAL__ACCEPTED)
    refusal = ledger_judge(daemon, &offer, &detail);
  if (refusal != PIXSEED__REFUSAL__ACCEPTED || count == 0) {
    answer_at_once(daemon, &offer, refusal, detail.text);
    return true;
  }
  Batch *batch = ledger_open_batch(daemon, &offer);
  if (batch)
    accept_batch(daemon, batch, inputs);
  return batch;
}

bool intake_take(Daemon *daemon, Inlet *inlet, zmq_msg_t *no_peer) {
  BoundSocket *socket = &inlet->socket;
  if (!inlet->held && !(socket->stirred = socket->stirred && message_receive(&inlet->message, socket->zmq,
                                                                             2 + MOST_BATCH_INPUTS)))
    return false;
  if ((inlet->held = !take_request(daemon, &inlet->message, no_peer)))
    bound_socket_events(socket);
  return !inlet->held;
}

bool intake_pump(Daemon *daemon) {
  for (int taken = 0; taken < REQUESTS_PER_TURN; taken++)
    if (!intake_take(daemon, &daemon->intake.inlet, NULL))
      return false;
  return true;
}
