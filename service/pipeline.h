// PULL and PUSH: batches that come with no way back, and their outcomes, which go downstream with numbers.
// The ledger treats all that is pulled as one producer, and nothing is pulled while that has no credit.
#ifndef SERVICE_PIPELINE_H
#define SERVICE_PIPELINE_H

#include "service/intake.h"

// A zeroed one is not in use.
typedef struct {
  Inlet inlet;
  BoundSocket push;
  zmq_msg_t no_peer; // an empty routing id, which no producer has
  Batch *outbox;
  uint32_t next;   // of the first batch's outcomes
  uint32_t growth; // of the latest batch
  uint64_t sequence, waiting, pulled_ns;
  uv_timer_t drain;
  uint64_t cut_ns;
  bool closed;  // nothing more is pulled
  bool was_cut; // upstream was still sending then
} Pipeline;

bool pipeline_start(struct Daemon *daemon, Error *error);
void pipeline_stop(Pipeline *pipeline);

// Pulls some batches and pushes some outcomes; true if there may be more.
bool pipeline_pump(struct Daemon *daemon);

// Takes a pulled batch that is finished, or was refused.
void pipeline_send(Pipeline *pipeline, Batch *batch);

// Nobody else holds what has been sent here, so pulling goes on until upstream falls quiet, but for no more
// than half of the drain's time.
void pipeline_drain(struct Daemon *daemon);
void pipeline_close(Pipeline *pipeline);

#endif
