// A producer's side of the protocol. It spreads batches over daemons by their free credit, keeps each until
// it is answered, sends a lost daemon's batches to another, and passes on each answer once. One thread uses
// it.
#ifndef CLIENT_PRODUCER_H
#define CLIENT_PRODUCER_H

#include "base/backend.h"
#include "client/socket.h"
#include "proto/outcome.h"

typedef struct ProducerClient ProducerClient;

// Receives a batch's Outcome frames, in the order of its inputs. Returning false ends producer_poll.
typedef bool (*AnswerHandler)(void *tag, zmq_msg_t *outcomes, size_t count, Error *error);

// The endpoints must outlive it. A daemon that owes an answer for `timeout_seconds` counts as lost.
ProducerClient *producer_open(const char *const *endpoints, size_t count, const Credentials *credentials,
                              double timeout_seconds, Error *error);
void producer_close(ProducerClient *client);

// Copies and sends as many of the inputs as one batch may hold, with the first one's products, and returns
// how many. It returns 0 while no daemon has credit. No input may be larger than MOST_INPUT_BYTES.
size_t producer_submit(ProducerClient *client, const Input *inputs, const EventId *ids, size_t count,
                       void *tag);

// Waits up to `timeout_ms` for answers, and passes them on. It fails if a daemon refuses a batch for good,
// or none has been of use for some time.
bool producer_poll(ProducerClient *client, int timeout_ms, AnswerHandler handler, Error *error);

#endif
