// The producers' socket: it takes requests in, and sends replies out.
#ifndef SERVICE_INTAKE_H
#define SERVICE_INTAKE_H

#include "client/socket.h"
#include "proto/request.h"
#include "service/batch.h"
#include "service/log.h"
#include "service/socket.h"

typedef struct {
  BoundSocket socket;
  Message message;
  bool held; // the message waits for memory, and nothing more is read until it has some
  RequestReader reader;
  RateLimit refusal_lines;
} Intake;

bool intake_start(struct Daemon *daemon, Error *error);
void intake_stop(struct Daemon *daemon);

// Takes some waiting requests; true if there may be more.
bool intake_pump(struct Daemon *daemon);

// Sends a finished batch's outcomes without copying them. The ledger frees it afterwards.
void intake_answer(struct Daemon *daemon, Batch *batch);

#endif
