#include "service/queue.h"

void queue_add(Queue *queue, Ticket *ticket) {
  Producer *producer = ticket->batch->producer;
  if (!producer->waiting)
    DL_APPEND(queue->turns, producer);
  DL_APPEND(producer->waiting, ticket);
  queue->waiting++;
  queue->waiting_bytes += ticket->task.input_size;
}

size_t queue_take(Queue *queue, size_t most_tickets, uint64_t most_bytes, Ticket **job) {
  size_t taken = 0;
  uint64_t bytes = 0;
  while (queue->turns && taken < most_tickets && bytes < most_bytes) {
    Producer *producer = queue->turns;
    while (producer->waiting && taken < most_tickets && bytes < most_bytes) {
      Ticket *ticket = producer->waiting;
      DL_DELETE(producer->waiting, ticket);
      DL_APPEND(*job, ticket);
      taken++;
      bytes += ticket->task.input_size;
    }
    DL_DELETE(queue->turns, producer);
    if (producer->waiting)
      DL_APPEND(queue->turns, producer);
  }
  queue->waiting -= taken;
  queue->waiting_bytes -= bytes;
  return taken;
}

uint64_t queue_oldest_ns(const Queue *queue) {
  uint64_t oldest = UINT64_MAX;
  for (const Producer *producer = queue->turns; producer; producer = producer->next)
    if (producer->waiting->batch->arrival_ns < oldest)
      oldest = producer->waiting->batch->arrival_ns;
  return oldest;
}
