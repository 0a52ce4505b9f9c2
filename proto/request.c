#include "proto/request.h"

#include "proto/arena.h"

#define REFUSE(refusal, ...) (error_set(error, __VA_ARGS__), PIXSEED__REFUSAL__##refusal)

Pixseed__Refusal request_read(RequestReader *reader, const uint8_t *bytes, size_t size, size_t inputs,
                              Error *error) {
  reader->request = NULL;
  if (size > MOST_HEADER_BYTES)
    return REFUSE(BATCH_TOO_LARGE, "the header has %zu bytes; the limit is %d", size, MOST_HEADER_BYTES);
  Arena arena;
  const Pixseed__Request *request = reader->request =
      pixseed__request__unpack(arena_start(&arena, reader->memory, sizeof reader->memory), size, bytes);
  if (!request || request->version == 0)
    return REFUSE(MALFORMED, "the first frame is not a Request with a version");
  if (request->version != WIRE_VERSION)
    return REFUSE(UNKNOWN_VERSION, "the request has version %u; this node speaks version %d",
                  request->version, WIRE_VERSION);
  if (inputs > MOST_BATCH_INPUTS)
    return REFUSE(BATCH_TOO_LARGE, "the batch has %zu inputs; the limit is %d", inputs, MOST_BATCH_INPUTS);
  if (request->n_event != inputs)
    return REFUSE(MALFORMED, "the header lists %zu events, and %zu frames follow", request->n_event, inputs);
  if ((request->n_run != 0 && request->n_run != inputs) ||
      (request->n_lumisection != 0 && request->n_lumisection != inputs))
    return REFUSE(MALFORMED, "run and lumisection need one entry for each event, or none");
  if (request->products > PRODUCT_ALL)
    return REFUSE(MALFORMED, "products is %u; the most is %d", request->products, PRODUCT_ALL);
  if ((uint32_t)request->format > PIXSEED__FORMAT__ITS_RAW)
    return REFUSE(MALFORMED, "format %d is unknown", (int)request->format);
  return PIXSEED__REFUSAL__ACCEPTED;
}

EventId request_id(const Pixseed__Request *request, size_t index) {
  return (EventId){request->event[index], request->n_run ? request->run[index] : 0,
                   request->n_lumisection ? request->lumisection[index] : 0};
}
