#include "service/intake.h"

#include "service/daemon.h"

#include <errno.h>

enum {
  REQUESTS_PER_TURN = 16,
  UNREAD_REQUESTS = 8,          // that ZeroMQ holds for each peer before the peer is slowed
  COPY_ON_LOOP_BYTES = 1 << 20, // a thread would cost more than it saves on less
  ROUTING_ID = 0,
  HEADER = 1,
  FIRST_INPUT = 2,
};

bool intake_start(Daemon *daemon, Error *error) {
  BoundSocket *socket = &daemon->intake.socket;
  if (!bound_socket_open(socket, daemon, ZMQ_ROUTER, error))
    return false;
  const int64_t most_frame = MOST_FRAME_BYTES;
  zmq_setsockopt(socket->zmq, ZMQ_MAXMSGSIZE, &most_frame, sizeof most_frame);
  socket_set(socket->zmq, ZMQ_ROUTER_MANDATORY, 1);
  socket_set(socket->zmq, ZMQ_ROUTER_HANDOVER, 1);
  socket_set(socket->zmq, ZMQ_RCVHWM, UNREAD_REQUESTS);
  socket_set(socket->zmq, ZMQ_SNDHWM, 0); // the ledger bounds unsent replies in bytes, so no send is refused
  return access_guard(&daemon->access, socket->zmq, daemon->options->listen, error) &&
         bound_socket_bind(socket, daemon->options->listen, error);
}

void intake_stop(Daemon *daemon) {
  message_free(&daemon->intake.message);
  bound_socket_close(&daemon->intake.socket);
}

static void send_frame(void *socket, Batch *batch, void *bytes, size_t size, bool more) {
  zmq_msg_t frame;
  zmq_msg_init_data(&frame, bytes, size, ledger_release_frame, batch);
  if (TEMP_FAILURE_RETRY(zmq_msg_send(&frame, socket, more ? ZMQ_SNDMORE : 0)) < 0)
    zmq_msg_close(&frame);
}

static void send_reply(Daemon *daemon, Batch *batch, Pixseed__Refusal refusal, const char *detail) {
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
  void *socket = daemon->intake.socket.zmq;
  if (TEMP_FAILURE_RETRY(
          zmq_send(socket, batch->producer->id, batch->producer->id_size, ZMQ_SNDMORE | ZMQ_DONTWAIT)) < 0) {
    daemon->stats.undelivered += batch->count; // the producer has gone; it still has the batch
    ledger_close_batch(&daemon->ledger, batch);
  } else {
    ledger_lend_frames(&daemon->ledger, batch);
    send_frame(socket, batch, batch->reply, pixseed__reply__pack(&reply, batch->reply), batch->count > 0);
    for (uint32_t i = 0; i < batch->count; i++) {
      const Ticket *ticket = &batch->tickets[i];
      send_frame(socket, batch, daemon->shared.base + ticket->task.output_at, ticket->output_size,
                 i + 1 < batch->count);
      daemon->stats.bytes_out += ticket->output_size;
    }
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
static bool take_request(Daemon *daemon) {
  Intake *intake = &daemon->intake;
  zmq_msg_t *frames = intake->message.frames, *inputs = frames + FIRST_INPUT;
  size_t count = intake->message.count + intake->message.dropped - FIRST_INPUT;
  Error detail = {""};
  Pixseed__Refusal refusal = request_read(&intake->reader, zmq_msg_data(&frames[HEADER]),
                                          zmq_msg_size(&frames[HEADER]), count, &detail);
  Offer offer = {&frames[ROUTING_ID], intake->reader.request, inputs, .count = count};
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

bool intake_pump(Daemon *daemon) {
  Intake *intake = &daemon->intake;
  for (int taken = 0; taken < REQUESTS_PER_TURN; taken++) {
    if (!intake->held &&
        !message_receive(&intake->message, intake->socket.zmq, FIRST_INPUT + MOST_BATCH_INPUTS))
      return false;
    intake->held = !take_request(daemon);
    if (intake->held) {
      int events; // asking lets the socket clear its signal, and let go of the peers that have left
      size_t size = sizeof events;
      zmq_getsockopt(intake->socket.zmq, ZMQ_EVENTS, &events, &size);
      return false;
    }
  }
  return true;
}
