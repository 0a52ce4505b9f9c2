#include "service/ledger.h"

#include "service/daemon.h"

enum {
  LEAST_WINDOW = 1 << 20,
  USUAL_GROWTH = 4,                     // from an input to the room for its outcome
  EMPTY_FRAME_GROWTH = 16,              // from a link's readout frame without hits to its event
  TIME_FRAME_OVERHEAD = 128 * 18 * 160, // the readout frames of a long one, without rows
  OUTCOME_OVERHEAD = 512,               // holds any outcome without rows
  REFUSALS_CHARGE = 16 << 20, // what the refusals of a producer past its credit may add to its charge
  MOST_ABANDONED_LINES = 1000,
};

void ledger_start(Daemon *daemon) {
  Ledger *ledger = &daemon->ledger;
  region_start(&ledger->inputs, daemon->shared.header.inputs);
  region_start(&ledger->outputs, daemon->shared.header.outputs);
  uv_async_init(&daemon->loop, &ledger->wake, NULL);
}

// Half of the outputs stay free for the outcomes that turn out larger than guessed.
static uint64_t output_room(const Ledger *ledger) {
  return ledger->outputs.used < ledger->outputs.size / 2 ? ledger->outputs.size / 2 - ledger->outputs.used
                                                         : 0;
}

// The window that lets a producer fill a quarter of that room, if it is below `most`. However many producers
// stall, one after the other, some is left for the rest.
static uint64_t window_within(const Daemon *daemon, uint32_t growth, uint64_t most) {
  uint64_t window = (uint64_t)daemon->options->window_mb << 20,
           share = output_room(&daemon->ledger) / 4 / max_u32(growth, USUAL_GROWTH);
  window = share < window ? share : window;
  window = most < window ? most : window;
  return window > LEAST_WINDOW ? window : LEAST_WINDOW;
}

// The windows also add up to half of the queue, so that no producer waits for another's memory.
uint64_t ledger_window(const Daemon *daemon, uint32_t growth) {
  const Ledger *ledger = &daemon->ledger;
  return window_within(daemon, growth, ledger->inputs.size / 2 / max_u32(HASH_COUNT(ledger->producers), 1));
}

static Producer *find_producer(const Ledger *ledger, zmq_msg_t *routing_id) {
  Producer *producer;
  HASH_FIND(hh, ledger->producers, zmq_msg_data(routing_id), (unsigned)zmq_msg_size(routing_id), producer);
  return producer;
}

bool ledger_has_credit(const Daemon *daemon, zmq_msg_t *peer, uint32_t growth) {
  const Producer *producer = find_producer(&daemon->ledger, peer);
  return !producer || producer->charge < ledger_window(daemon, growth);
}

uint64_t ledger_oldest_ns(const Ledger *ledger) {
  const Batch *batch = ledger->batches;
  while (batch->unfinished == 0)
    batch = batch->next;
  return batch->arrival_ns;
}

// An event's tracks and vertices take a third of its size, and its hits nearly three times. A time frame of
// lead collisions grows half as much again, and each of its events takes room even if it is empty. No batch
// gets more than a quarter of all the room.
static uint32_t likely_outcome_size(const Ledger *ledger, const Offer *offer, size_t index) {
  uint64_t size = zmq_msg_size(&offer->inputs[index]),
           rows = offer->request->products & PRODUCT_HITS ? USUAL_GROWTH * size : size;
  if (offer->request->format != PIXSEED__FORMAT__ITS_RAW)
    return OUTCOME_OVERHEAD + (uint32_t)rows;
  uint64_t frames = EMPTY_FRAME_GROWTH * size < TIME_FRAME_OVERHEAD ? EMPTY_FRAME_GROWTH * size
                                                                    : TIME_FRAME_OVERHEAD,
           likely = frames + 2 * rows, most = ledger->outputs.size / 4 * size / offer->cost;
  return OUTCOME_OVERHEAD + (uint32_t)(likely < most ? likely : most);
}

Pixseed__Refusal ledger_judge(const Daemon *daemon, Offer *offer, Error *detail) {
  if (daemon->state == DAEMON_DRAINING && !offer->pulled) {
    error_set(detail, "the node is stopping");
    return PIXSEED__REFUSAL__DRAINING;
  }
  offer->cost = BATCH_COST;
  for (size_t i = 0; i < offer->count; i++)
    offer->cost += INPUT_COST + zmq_msg_size(&offer->inputs[i]);
  if (offer->cost > MOST_BATCH_COST) {
    error_set(detail, "the batch costs %lu bytes; the limit is %d", offer->cost, MOST_BATCH_COST);
    return PIXSEED__REFUSAL__BATCH_TOO_LARGE;
  }
  offer->output_size = 0;
  for (size_t i = 0; i < offer->count; i++)
    offer->output_size += likely_outcome_size(&daemon->ledger, offer, i);
  offer->growth = (uint32_t)(offer->output_size / offer->cost);
  // A producer that honours its credit seldom reaches this, although its charge falls a moment after it has a
  // reply, and its window may have shrunk since.
  const Producer *producer = find_producer(&daemon->ledger, offer->peer);
  if (producer && offer->count > 0 && !offer->pulled &&
      producer->charge + offer->cost > 2 * window_within(daemon, offer->growth, UINT64_MAX)) {
    error_set(detail, "%lu bytes are unanswered or unread; the window is %lu", producer->charge,
              ledger_window(daemon, offer->growth));
    return PIXSEED__REFUSAL__OVER_CREDIT;
  }
  return PIXSEED__REFUSAL__ACCEPTED;
}

static Batch *open_batch(Daemon *daemon, const Offer *offer, uint64_t cost, size_t count) {
  Ledger *ledger = &daemon->ledger;
  zmq_msg_t *routing_id = offer->peer;
  Producer *producer = find_producer(ledger, routing_id);
  if (!producer) {
    producer = allocate(1, sizeof *producer);
    producer->id_size = min_u32((uint32_t)zmq_msg_size(routing_id), sizeof producer->id);
    memcpy(producer->id, zmq_msg_data(routing_id), producer->id_size);
    HASH_ADD(hh, ledger->producers, id, (unsigned)producer->id_size, producer);
  }
  producer->charge += cost;
  Batch *batch = allocate(1, sizeof *batch + count * sizeof(Ticket));
  batch->daemon = daemon;
  batch->producer = producer;
  batch->label = offer->request ? offer->request->batch : 0;
  batch->pulled = offer->pulled;
  batch->cost = cost;
  batch->growth = offer->growth;
  batch->arrival_ns = clock_ns();
  batch->count = batch->unfinished = (uint32_t)count;
  DL_APPEND(ledger->batches, batch);
  return batch;
}

void ledger_close_batch(Ledger *ledger, Batch *batch) {
  region_give(&ledger->inputs, &batch->input);
  region_give(&ledger->outputs, &batch->output);
  for (uint32_t i = 0; i < batch->count; i++)
    region_give(&ledger->outputs, &batch->tickets[i].extra_output);
  if ((batch->producer->charge -= batch->cost) == 0) {
    HASH_DEL(ledger->producers, batch->producer);
    free(batch->producer);
  }
  DL_DELETE(ledger->batches, batch);
  free(batch);
}

Batch *ledger_open_reply(Daemon *daemon, const Offer *offer) {
  const Producer *producer = find_producer(&daemon->ledger, offer->peer);
  if (producer &&
      producer->charge > ((uint64_t)daemon->options->window_mb << 21) + MOST_BATCH_COST + REFUSALS_CHARGE)
    return NULL;
  return open_batch(daemon, offer, BATCH_COST, 0);
}

Batch *ledger_open_batch(Daemon *daemon, const Offer *offer) {
  Ledger *ledger = &daemon->ledger;
  const Pixseed__Request *request = offer->request;
  Span input, output;
  if (offer->output_size > output_room(ledger) || !region_take(&ledger->inputs, offer->cost, &input))
    return NULL;
  if (!region_take(&ledger->outputs, offer->output_size, &output)) {
    region_give(&ledger->inputs, &input);
    return NULL;
  }
  Batch *batch = open_batch(daemon, offer, offer->cost, offer->count);
  batch->input = input;
  batch->output = output;
  batch->bank = daemon->conditions.current;
  batch->bank->users++;
  for (uint32_t i = 0; i < batch->count; i++) {
    size_t size = zmq_msg_size(&offer->inputs[i]);
    Task task = {.id = request_id(request, i),
                 .input_at = input.at,
                 .input_size = size,
                 .output_at = output.at,
                 .output_room = likely_outcome_size(ledger, offer, i),
                 .products = (uint8_t)request->products,
                 .format = (uint8_t)request->format};
    const ConditionSet *set = conditions_choose(&daemon->conditions, task.id.run, task.id.lumisection);
    task.detector_at = set ? (uint64_t)((const uint8_t *)set->detector - daemon->shared.base) : 0;
    batch->tickets[i] = (Ticket){.batch = batch, .task = task, .set = set};
    input.at += (size + 3) / 4 * 4;
    output.at += task.output_room;
    stats_count_received(&daemon->stats, &task);
  }
  if (ledger->unfinished == 0)
    daemon->stats.progress_ns = batch->arrival_ns;
  ledger->unfinished += batch->count;
  return batch;
}

static void end_ticket(Daemon *daemon, Ticket *ticket, const TaskReport *report, bool on_gpu) {
  const Failure *failure = &report->failure;
  const EventId *id = &ticket->task.id;
  Batch *batch = ticket->batch;
  ticket->output_size = report->output_size;
  stats_count_outcome(&daemon->stats, ticket, report, on_gpu);
  if (ticket == daemon->view.sampled)
    view_collect(&daemon->view, shared_sample(&daemon->shared));
  publisher_send(&daemon->publisher, daemon->shared.base + ticket->task.output_at, ticket->output_size);
  if (report->by_status[STATUS_ERROR - STATUS_OK]) {
    log_limited(&daemon->ledger.error_lines, LOG_WARNING, "event failed", LOG_EVENT(*id, failure->frame),
                LOG_TEXT("reason", reason_name(failure->reason)), LOG_NUMBER("value", failure->value),
                LOG_NUMBER("limit", failure->limit));
    error_stream_keep(daemon, ticket);
  }
  daemon->ledger.unfinished--;
  if (--batch->unfinished == 0) {
    region_give(&daemon->ledger.inputs, &batch->input);
    batch->bank->users--;
    intake_answer(daemon, batch);
  }
}

void ledger_fail(Daemon *daemon, Ticket *ticket, Reason reason, uint64_t value, uint64_t limit) {
  const Task *task = &ticket->task;
  Result result = result_error(reason, value, limit, task->products);
  TaskReport report = {0};
  task_record(task, &result, daemon->shared.base + task->output_at, &report);
  end_ticket(daemon, ticket, &report, false);
}

void ledger_finish(Daemon *daemon, Ticket *ticket, const TaskReport *report, bool on_gpu) {
  Region *outputs = &daemon->ledger.outputs;
  if (report->output_size <= ticket->task.output_room) {
    end_ticket(daemon, ticket, report, on_gpu);
  } else if (ticket->extra_output.size == 0 &&
             region_take(outputs, report->output_size, &ticket->extra_output)) {
    ticket->task.output_at = ticket->extra_output.at;
    ticket->task.output_room = (uint32_t)ticket->extra_output.size;
    ticket->task.resized = true;
    daemon->stats.resized++;
    queue_add(&daemon->queue, ticket);
  } else {
    ledger_fail(daemon, ticket, REASON_OUT_OF_MEMORY, report->output_size, outputs->size - outputs->used);
  }
}

void ledger_lend_frames(Ledger *ledger, Batch *batch, uint32_t count) {
  pthread_mutex_lock(&ledger->released_lock);
  batch->frames_held = count;
  pthread_mutex_unlock(&ledger->released_lock);
}

// The batch came to this thread through libzmq, where ThreadSanitizer cannot follow it.
__attribute__((no_sanitize("thread"))) static Ledger *ledger_of(const Batch *batch) {
  return &batch->daemon->ledger;
}

void ledger_release_frame(void *bytes, void *released) {
  (void)bytes;
  Batch *batch = released;
  Ledger *ledger = ledger_of(batch);
  pthread_mutex_lock(&ledger->released_lock);
  bool last = --batch->frames_held == 0;
  if (last)
    LL_PREPEND2(ledger->released, batch, next_released);
  bool wakes = last && ledger->wants_wake;
  pthread_mutex_unlock(&ledger->released_lock);
  if (wakes)
    uv_async_send(&ledger->wake);
}

void ledger_collect(Daemon *daemon) {
  Ledger *ledger = &daemon->ledger;
  pthread_mutex_lock(&ledger->released_lock);
  Batch *batch = ledger->released;
  ledger->released = NULL;
  pthread_mutex_unlock(&ledger->released_lock);
  for (Batch *next; batch; batch = next) {
    next = batch->next_released;
    ledger_close_batch(ledger, batch);
  }
}

bool ledger_await(Ledger *ledger, bool awaits) {
  pthread_mutex_lock(&ledger->released_lock);
  ledger->wants_wake = awaits;
  bool happened = awaits && ledger->released;
  pthread_mutex_unlock(&ledger->released_lock);
  return happened;
}

bool ledger_log_abandoned(const Ledger *ledger) {
  uint64_t batches = 0, events = 0;
  for (const Batch *batch = ledger->batches; batch; batch = batch->next) {
    if (batch->count == 0)
      continue;
    if (batches++ < MOST_ABANDONED_LINES)
      log_line(LOG_WARNING, "abandoned a batch", LOG_NUMBER("batch", batch->label),
               LOG_NUMBER("inputs", batch->count), LOG_EVENT(batch->tickets[0].task.id, 0),
               LOG_NUMBER("last_event", batch->tickets[batch->count - 1].task.id.event),
               LOG_TEXT("why", batch->unfinished ? "not reconstructed" : "its results were not read"),
               LOG_TEXT("held_by", batch->pulled ? "nobody" : "its producer"));
    events += batch->count;
  }
  if (batches)
    log_line(LOG_WARNING, "abandoned in all", LOG_NUMBER("batches", batches), LOG_NUMBER("inputs", events));
  return batches;
}

void ledger_free(Daemon *daemon) {
  Ledger *ledger = &daemon->ledger;
  while (ledger->batches)
    ledger_close_batch(ledger, ledger->batches);
  region_free(&ledger->inputs);
  region_free(&ledger->outputs);
}
