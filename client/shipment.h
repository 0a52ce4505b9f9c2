// A producer's batch, from its submission until its last outcome is handed on.
#ifndef CLIENT_SHIPMENT_H
#define CLIENT_SHIPMENT_H

#include "client/pixseed.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <zmq.h>

typedef struct Shipment {
  struct Shipment *prev, *next;
  uint64_t label, bytes; // of the inputs
  size_t count, handed_on;
  atomic_size_t borrowed; // inputs in the caller's memory that ZeroMQ may still read
  void **tags;
  zmq_msg_t *outcomes;
  zmq_msg_t frames[]; // the Request, then the inputs
} Shipment;

// Both return NULL if there is no memory. Without inputs, the first is the greeting. The second needs no
// daemon: it is one input, already answered with the error for being larger than `limit`.
Shipment *shipment_make(uint64_t label, const pixseed_input *inputs, size_t count, bool borrow);
Shipment *shipment_make_too_large(const pixseed_input *input, uint64_t limit);

// It keeps its frames, so that it can be sent again. False if the connection has broken.
bool shipment_send(Shipment *shipment, void *socket);

// Lets go of the frames. `borrowed` falls to 0 once ZeroMQ's threads have too, and only then may it be freed.
void shipment_release(Shipment *shipment);
void shipment_free(Shipment *shipment);

#endif
