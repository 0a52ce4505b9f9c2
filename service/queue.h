// The tickets that wait for a worker. Producers take turns, so that none can starve another.
#ifndef SERVICE_QUEUE_H
#define SERVICE_QUEUE_H

#include "service/batch.h"

// A zeroed one is empty.
typedef struct {
  Producer *turns;
  size_t waiting;
  uint64_t waiting_bytes;
  Ticket *for_cpu;  // lost by a GPU: each is retried by itself on the CPU
  Ticket *suspects; // lost by the CPU worker: each is retried while nothing else runs there
} Queue;

void queue_add(Queue *queue, Ticket *ticket);

// Moves the next tickets to the end of `job`, until they reach either limit. Returns how many.
size_t queue_take(Queue *queue, size_t most_tickets, uint64_t most_bytes, Ticket **job);

// When the batch of the oldest waiting ticket arrived. Some ticket must be waiting.
uint64_t queue_oldest_ns(const Queue *queue);

#endif
