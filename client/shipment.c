#include "client/shipment.h"

#include "base/backend.h"
#include "proto/request.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static Shipment *shipment_new(uint64_t label, const pixseed_input *inputs, size_t count) {
  Shipment *shipment =
      malloc(sizeof *shipment + (2 * count + 1) * sizeof(zmq_msg_t) + count * sizeof(void *));
  if (!shipment)
    return NULL;
  *shipment = (Shipment){.label = label,
                         .count = count,
                         .tags = (void **)(shipment->frames + 2 * count + 1),
                         .outcomes = shipment->frames + count + 1};
  for (size_t i = 0; i <= 2 * count; i++)
    zmq_msg_init(&shipment->frames[i]);
  for (size_t i = 0; i < count; i++)
    shipment->tags[i] = inputs[i].tag;
  return shipment;
}

// A frame whose making has failed cannot even be closed, so it is made empty again.
static bool made(zmq_msg_t *frame, int result) {
  if (result != 0)
    zmq_msg_init(frame);
  return result == 0;
}

static bool make_header(zmq_msg_t *frame, uint64_t label, const pixseed_input *inputs, size_t count) {
  Pixseed__Request request = PIXSEED__REQUEST__INIT;
  request.version = WIRE_VERSION;
  request.batch = label;
  if (count > 0) {
    request.products = inputs->products;
    request.format = (Pixseed__Format)inputs->format;
    request.n_event = request.n_run = request.n_lumisection = count;
    if (!(request.event = malloc(2 * count * sizeof(uint64_t)))) // and the runs and lumisections
      return false;
    request.run = (uint32_t *)(request.event + count);
    request.lumisection = request.run + count;
  }
  for (size_t i = 0; i < count; i++) {
    request.event[i] = inputs[i].event;
    request.run[i] = inputs[i].run;
    request.lumisection[i] = inputs[i].lumisection;
  }
  bool ok = made(frame, zmq_msg_init_size(frame, pixseed__request__get_packed_size(&request)));
  if (ok)
    pixseed__request__pack(&request, zmq_msg_data(frame));
  free(request.event);
  return ok;
}

// On any thread.
static void give_back(void *bytes, void *shipment) {
  (void)bytes;
  ((Shipment *)shipment)->borrowed--;
}

static bool make_input(Shipment *shipment, zmq_msg_t *frame, const pixseed_input *input, bool borrow) {
  shipment->bytes += input->size;
  if (input->size == 0)
    return true;
  if (!made(frame, borrow ? zmq_msg_init_data(frame, (void *)input->bytes, input->size, give_back, shipment)
                          : zmq_msg_init_size(frame, input->size)))
    return false;
  if (borrow)
    shipment->borrowed++;
  else
    memcpy(zmq_msg_data(frame), input->bytes, input->size);
  return true;
}

static Shipment *kept_if(bool ok, Shipment *shipment) {
  if (!ok && shipment) {
    shipment_release(shipment);
    shipment_free(shipment);
  }
  return ok ? shipment : NULL;
}

Shipment *shipment_make(uint64_t label, const pixseed_input *inputs, size_t count, bool borrow) {
  Shipment *shipment = shipment_new(label, inputs, count);
  bool ok = shipment && make_header(shipment->frames, label, inputs, count);
  for (size_t i = 0; ok && i < count; i++)
    ok = make_input(shipment, &shipment->frames[i + 1], &inputs[i], borrow);
  return kept_if(ok, shipment);
}

Shipment *shipment_make_too_large(const pixseed_input *input, uint64_t limit) {
  Shipment *shipment = shipment_new(0, input, 1);
  EventId id = {input->event, input->run, input->lumisection};
  Result result = result_error(REASON_INPUT_TOO_LARGE, input->size, limit, input->products);
  size_t size = outcome_encode(id, &result, NULL, 0);
  bool ok = shipment && made(shipment->outcomes, zmq_msg_init_size(shipment->outcomes, size));
  if (ok)
    outcome_encode(id, &result, zmq_msg_data(shipment->outcomes), size);
  return kept_if(ok, shipment);
}

bool shipment_send(Shipment *shipment, void *socket) {
  for (size_t i = 0; i <= shipment->count; i++) {
    zmq_msg_t shared; // counts a reference; the bytes are not copied
    zmq_msg_init(&shared);
    zmq_msg_copy(&shared, &shipment->frames[i]);
    int flags = ZMQ_DONTWAIT | (i < shipment->count ? ZMQ_SNDMORE : 0);
    if (TEMP_FAILURE_RETRY(zmq_msg_send(&shared, socket, flags)) < 0) {
      zmq_msg_close(&shared);
      return false;
    }
  }
  return true;
}

void shipment_release(Shipment *shipment) {
  for (size_t i = 0; i <= shipment->count; i++) {
    zmq_msg_close(&shipment->frames[i]);
    zmq_msg_init(&shipment->frames[i]);
  }
}

void shipment_free(Shipment *shipment) {
  for (size_t i = 0; i < shipment->count; i++)
    zmq_msg_close(&shipment->outcomes[i]);
  free(shipment);
}
