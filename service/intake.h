// The producers' socket: it takes requests in, and sends replies out.
#ifndef SERVICE_INTAKE_H
#define SERVICE_INTAKE_H

#include "client/socket.h"
#include "proto/request.h"
#include "service/batch.h"
#include "service/log.h"
#include "service/socket.h"

enum { REQUESTS_PER_TURN = 16 };

// A socket that batches come in on.
typedef struct {
  BoundSocket socket;
  Message message;
  bool held; // the message waits for memory, and nothing more is read until it has some
} Inlet;

void inlet_close(Inlet *inlet);

typedef struct {
  Inlet inlet;
  RequestReader reader;
  RateLimit refusal_lines;
} Intake;

bool intake_start(struct Daemon *daemon, Error *error);

// Takes some waiting requests; true if there may be more.
bool intake_pump(struct Daemon *daemon);

// Takes an inlet's next request; false if there is none, or if it is held. `no_peer` stands in for the
// routing id of a pulled batch, and is otherwise NULL.
bool intake_take(struct Daemon *daemon, Inlet *inlet, zmq_msg_t *no_peer);

// Sends a finished batch's outcomes without copying them. The ledger frees it afterwards.
void intake_answer(struct Daemon *daemon, Batch *batch);

// One such frame. If it is `lent`, the ledger is told when ZeroMQ lets go of it.
void intake_send_outcome(struct Daemon *daemon, void *socket, const Ticket *ticket, bool lent, bool more);

#endif
