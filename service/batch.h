// The books on accepted work. They belong to the loop thread.
#ifndef SERVICE_BATCH_H
#define SERVICE_BATCH_H

#include "service/conditions.h"
#include "service/worker.h"

#include <uthash.h>
#include <utlist.h>
#include <uv.h>
#include <zmq.h>

typedef struct Batch Batch;

// One input, from its acceptance to its outcome. It is in a queue, or in a job, or done.
typedef struct Ticket {
  struct Ticket *prev, *next;
  Batch *batch;
  Task task;
  const ConditionSet *set; // NULL if none is valid
  Span extra_output;       // where its share of the batch's output was too small
  size_t output_size;
} Ticket;

// A peer of the intake socket. It exists while it is charged for something.
typedef struct Producer {
  struct Producer *prev, *next; // among those with waiting tickets
  Ticket *waiting;
  uint64_t charge; // the cost of its batches whose replies have not left this process
  UT_hash_handle hh;
  size_t id_size;
  uint8_t id[255];
} Producer;

// A request, from its arrival until ZeroMQ lets go of its reply. A refused one has no tickets.
struct Batch {
  Batch *prev, *next;         // among all that are accepted or refused
  Batch *next_released;       // under the lock of the ledger's list
  Batch *prev_out, *next_out; // in the pipeline's outbox
  bool pulled;
  struct Daemon *daemon;
  Producer *producer;
  Bank *bank; // of its conditions
  uint64_t label, cost, arrival_ns;
  Span input, output;
  zmq_msg_t *frames; // until they are copied
  uv_work_t copy;
  uint32_t frames_held; // by ZeroMQ; under that lock too
  uint32_t count, unfinished;
  uint32_t growth; // from its cost to the room for its outcomes
  uint8_t reply[320];
  Ticket tickets[];
};

#endif
