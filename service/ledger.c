#include "service/ledger.h"

#include "service/daemon.h"

enum {
  LEAST_WINDOW = 1 << 20,
  MOST_GROWTH = 4,            // from an input to the room for its outcome
  OUTCOME_OVERHEAD = 512,     // holds any outcome without rows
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

// The window that lets a producer fill a quarter of that room. However many producers stall, one after the
// other, some is left for the rest.
static uint64_t window_for_room(const Daemon *daemon) {
  uint64_t most = (uint64_t)daemon->options->window_mb << 20,
           share = output_room(&daemon->ledger) / 4 / MOST_GROWTH;
  return share < most ? share : most;
}

// The windows also add up to half of the queue, so that no producer waits for another's memory.
uint64_t ledger_window(const Daemon *daemon) {
  uint64_t most = window_for_room(daemon),
           share = daemon->ledger.inputs.size / 2 / max_u32(HASH_COUNT(daemon->ledger.producers), 1);
  share = share < most ? share : most;
  return share > LEAST_WINDOW ? share : LEAST_WINDOW;
}

// A producer that honours its credit seldom reaches this, although its charge falls a moment after it has a
// reply, and its window may have shrunk since.
static uint64_t most_charge(const Daemon *daemon) {
  return 2 * (window_for_room(daemon) > LEAST_WINDOW ? window_for_room(daemon) : LEAST_WINDOW);
}

static Producer *find_producer(const Ledger *ledger, zmq_msg_t *routing_id) {
  Producer *producer;
  HASH_FIND(hh, ledger->producers, zmq_msg_data(routing_id), (unsigned)zmq_msg_size(routing_id), producer);
  return producer;
}

static uint64_t batch_cost(zmq_msg_t *inputs, size_t count) {
  uint64_t cost = BATCH_COST;
  for (size_t i = 0; i < count; i++)
    cost += INPUT_COST + zmq_msg_size(&inputs[i]);
  return cost;
}

Pixseed__Refusal ledger_judge(const Daemon *daemon, zmq_msg_t *routing_id, zmq_msg_t *inputs, size_t count,
                              Error *detail) {
  const Producer *producer = find_producer(&daemon->ledger, routing_id);
  uint64_t cost = batch_cost(inputs, count);
  if (daemon->state == DAEMON_DRAINING) {
    error_set(detail, "the node is stopping");
    return PIXSEED__REFUSAL__DRAINING;
  }
  if (cost > MOST_BATCH_COST) {
    error_set(detail, "the batch costs %lu bytes; the limit is %d", cost, MOST_BATCH_COST);
    return PIXSEED__REFUSAL__BATCH_TOO_LARGE;
  }
  if (producer && count > 0 && producer->charge + cost > most_charge(daemon)) {
    error_set(detail, "%lu bytes are unanswered or unread; the window is %lu", producer->charge,
              ledger_window(daemon));
    return PIXSEED__REFUSAL__OVER_CREDIT;
  }
  return PIXSEED__REFUSAL__ACCEPTED;
}

static Batch *open_batch(Daemon *daemon, zmq_msg_t *routing_id, uint64_t cost, size_t count) {
  Ledger *ledger = &daemon->ledger;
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
  batch->cost = cost;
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

Batch *ledger_open_reply(Daemon *daemon, zmq_msg_t *routing_id) {
  const Producer *producer = find_producer(&daemon->ledger, routing_id);
  if (producer &&
      producer->charge > ((uint64_t)daemon->options->window_mb << 21) + MOST_BATCH_COST + REFUSALS_CHARGE)
    return NULL;
  return open_batch(daemon, routing_id, BATCH_COST, 0);
}

// Ordinary tracks and vertices take a third of an input's size, and its hits nearly three times.
static uint32_t likely_outcome_size(size_t input_size, uint32_t products) {
  return OUTCOME_OVERHEAD + (uint32_t)(products & PRODUCT_HITS ? MOST_GROWTH * input_size : input_size);
}

Batch *ledger_open_batch(Daemon *daemon, zmq_msg_t *routing_id, const Pixseed__Request *request,
                         zmq_msg_t *inputs) {
  Ledger *ledger = &daemon->ledger;
  uint64_t cost = batch_cost(inputs, request->n_event), output_size = 0;
  for (size_t i = 0; i < request->n_event; i++)
    output_size += likely_outcome_size(zmq_msg_size(&inputs[i]), request->products);
  Span input, output;
  if (output_size > output_room(ledger) || !region_take(&ledger->inputs, cost, &input))
    return NULL;
  if (!region_take(&ledger->outputs, output_size, &output)) {
    region_give(&ledger->inputs, &input);
    return NULL;
  }
  Batch *batch = open_batch(daemon, routing_id, cost, request->n_event);
  batch->label = request->batch;
  batch->input = input;
  batch->output = output;
  for (uint32_t i = 0; i < batch->count; i++) {
    size_t size = zmq_msg_size(&inputs[i]);
    Task task = {
        request_id(request, i), input.at, size, output.at, likely_outcome_size(size, request->products),
        request->products};
    batch->tickets[i] = (Ticket){.batch = batch, .task = task};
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
  const Summary *summary = &report->summary;
  const EventId *id = &ticket->task.id;
  Batch *batch = ticket->batch;
  ticket->output_size = report->output_size;
  stats_count_outcome(&daemon->stats, ticket, summary, on_gpu);
  publisher_send(&daemon->publisher, daemon->shared.base + ticket->task.output_at, ticket->output_size);
  if (summary->status == STATUS_ERROR) {
    if (rate_allows(&daemon->ledger.error_lines, LOG_LINES_PER_MINUTE))
      log_line(LOG_WARNING, "event %u:%u:%lu failed: %s (%lu, limit %lu)", id->run, id->lumisection,
               id->event, reason_name(summary->reason), summary->value, summary->limit);
    error_stream_keep(daemon, ticket);
  }
  daemon->ledger.unfinished--;
  if (--batch->unfinished == 0) {
    region_give(&daemon->ledger.inputs, &batch->input);
    intake_answer(daemon, batch);
  }
}

void ledger_fail(Daemon *daemon, Ticket *ticket, Reason reason, uint64_t value, uint64_t limit) {
  const Task *task = &ticket->task;
  Result result = result_error(reason, value, limit, task->products);
  TaskReport report = {
      result.summary,
      outcome_encode(task->id, &result, daemon->shared.base + task->output_at, task->output_room)};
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
    queue_add(&daemon->queue, ticket);
  } else {
    ledger_fail(daemon, ticket, REASON_OUT_OF_MEMORY, report->output_size, outputs->size - outputs->used);
  }
}

void ledger_lend_frames(Ledger *ledger, Batch *batch) {
  pthread_mutex_lock(&ledger->released_lock);
  batch->frames_held = 1 + batch->count;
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
  pthread_mutex_unlock(&ledger->released_lock);
  if (last)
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

bool ledger_log_abandoned(const Ledger *ledger) {
  uint64_t batches = 0, events = 0;
  for (const Batch *batch = ledger->batches; batch; batch = batch->next) {
    if (batch->count == 0)
      continue;
    const EventId *first = &batch->tickets[0].task.id, *last = &batch->tickets[batch->count - 1].task.id;
    if (batches++ < MOST_ABANDONED_LINES)
      log_line(LOG_WARNING, "abandoned batch %lu of %u events, %u:%u:%lu to %u:%u:%lu: %s", batch->label,
               batch->count, first->run, first->lumisection, first->event, last->run, last->lumisection,
               last->event, batch->unfinished ? "not reconstructed" : "its producer did not read the reply");
    events += batch->count;
  }
  if (batches)
    log_line(LOG_WARNING, "abandoned %lu events in %lu batches; their producers still hold them", events,
             batches);
  return batches;
}

void ledger_free(Daemon *daemon) {
  Ledger *ledger = &daemon->ledger;
  while (ledger->batches)
    ledger_close_batch(ledger, ledger->batches);
  region_free(&ledger->inputs);
  region_free(&ledger->outputs);
}
