// Credit and memory: which batches are taken, what they hold, and that each ticket ends exactly once.
#ifndef SERVICE_LEDGER_H
#define SERVICE_LEDGER_H

#include "proto/request.h"
#include "service/batch.h"
#include "service/log.h"

#include <pthread.h>

typedef struct {
  Region inputs, outputs;
  Producer *producers; // by routing id
  Batch *batches;
  uint64_t unfinished; // tickets
  RateLimit error_lines;
  pthread_mutex_t released_lock;
  Batch *released; // by ZeroMQ's threads
  bool wants_wake; // under that lock too
  uv_async_t wake;
} Ledger;

// A request that has been read, and not yet answered or accepted.
typedef struct {
  zmq_msg_t *peer; // its routing id
  const Pixseed__Request *request;
  zmq_msg_t *inputs;
  size_t count;
  bool pulled;
  uint64_t cost, output_size; // ledger_judge works these three out
  uint32_t growth;
} Offer;

void ledger_start(struct Daemon *daemon);

// Call it once no other thread holds a batch.
void ledger_free(struct Daemon *daemon);

// The credit that a producer has now, for batches whose outcomes take `growth` times their cost.
uint64_t ledger_window(const struct Daemon *daemon, uint32_t growth);

// Whether a producer has some of it left.
bool ledger_has_credit(const struct Daemon *daemon, zmq_msg_t *peer, uint32_t growth);

// When the oldest unfinished ticket arrived. There must be one.
uint64_t ledger_oldest_ns(const Ledger *ledger);

// Whether a well-formed batch can be taken from this producer at all. If not, the error has the detail.
Pixseed__Refusal ledger_judge(const struct Daemon *daemon, Offer *offer, Error *detail);

// Charges the producer and lays out the tickets; the caller copies the inputs. NULL until there is room.
Batch *ledger_open_batch(struct Daemon *daemon, const Offer *offer);

// A batch for a reply without outcomes. NULL for a peer that is far past its credit and reads no replies.
Batch *ledger_open_reply(struct Daemon *daemon, const Offer *offer);

// Takes a worker's report on a ticket. One whose outcome found no room is queued again with more.
void ledger_finish(struct Daemon *daemon, Ticket *ticket, const TaskReport *report, bool on_gpu);

// Ends a ticket with an error of the daemon's own.
void ledger_fail(struct Daemon *daemon, Ticket *ticket, Reason reason, uint64_t value, uint64_t limit);

// A batch whose reply is sent lives until ZeroMQ has released each frame that was lent, which it does on any
// thread. One whose reply cannot be sent is closed at once.
void ledger_lend_frames(Ledger *ledger, Batch *batch, uint32_t count);
void ledger_release_frame(void *bytes, void *released);
void ledger_close_batch(Ledger *ledger, Batch *batch);

// Frees the batches that other threads have released.
void ledger_collect(struct Daemon *daemon);

// Says whether a release is to wake the loop; otherwise it is collected in whatever turn comes next. True if
// one that is awaited has already happened.
bool ledger_await(Ledger *ledger, bool awaits);

// Names the batches whose outcomes have not left; false if there are none.
bool ledger_log_abandoned(const Ledger *ledger);

#endif
