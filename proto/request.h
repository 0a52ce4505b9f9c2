// The header of a batch, and the limits of the protocol.
#ifndef PROTO_REQUEST_H
#define PROTO_REQUEST_H

#include "proto/outcome.h"
#include "proto/pixseed.pb-c.h"

enum {
  MOST_BATCH_INPUTS = 4096,
  MOST_BATCH_COST = 64 << 20,
  MOST_FRAME_BYTES = 128 << 20, // ZeroMQ cuts the connection at a larger frame, with no reply
  MOST_HEADER_BYTES = 128 << 10,
  // Beyond their bytes, an input and a batch cost the books that are kept on them.
  INPUT_COST = 512,
  BATCH_COST = 4096,
};

typedef struct {
  uint64_t memory[2 * MOST_HEADER_BYTES / 8];
  const Pixseed__Request *request; // NULL if it could not be read
} RequestReader;

// Checks a header that `inputs` frames follow. Unless it is ACCEPTED, the error has the detail.
Pixseed__Refusal request_read(RequestReader *reader, const uint8_t *bytes, size_t size, size_t inputs,
                              Error *error);

EventId request_id(const Pixseed__Request *request, size_t index);

#endif
