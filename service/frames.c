#include "service/frames.h"

#include "base/system.h"
#include "detector/its_raw.h"

// Decoded frames are run once there are enough to keep the back end busy, or once they hold this much.
enum { MOST_WAITING_BYTES = 64 << 20 };

typedef struct {
  size_t input;
  ItsFrame decoded;
} Origin;

typedef struct {
  Backend *backend;
  Deliver deliver;
  void *context;
  size_t first; // of the inputs that are passing through
  ItsDecoder decoder;
  Buffer items, events, origins; // of the waiting frames: their bytes, Inputs and Origins
} Relay;

static void deliver_passing(void *context, size_t index, const Result *result) {
  const Relay *relay = context;
  relay->deliver(relay->context, relay->first + index, result);
}

static void deliver_frame(void *context, size_t index, const Result *result) {
  const Relay *relay = context;
  const Origin *origin = (const Origin *)relay->origins.bytes + index;
  Result placed = *result;
  if (origin->decoded.failure.status)
    placed = (Result){.summary = origin->decoded.failure, .products = result->products};
  else if (placed.summary.status != STATUS_ERROR)
    placed.summary.fragments = origin->decoded.links;
  placed.frame = origin->decoded.frame;
  relay->deliver(relay->context, origin->input, &placed);
}

static bool run_waiting(Relay *relay, Error *error) {
  Input *events = (Input *)relay->events.bytes;
  size_t count = relay->events.size / sizeof *events;
  buffer_reserve(&relay->items, 1); // so that even empty frames point somewhere
  for (size_t i = 0, at = 0; i < count; at += events[i++].size)
    events[i].bytes = relay->items.bytes + at;
  bool ok = count == 0 || relay->backend->run(relay->backend, events, count, deliver_frame, relay, error);
  relay->items.size = relay->events.size = relay->origins.size = 0;
  return ok;
}

// A frame that cannot be decoded waits as an empty one, which keeps its place among the others.
static bool run_time_frame(Relay *relay, Input input, size_t index, Error *error) {
  Backend *backend = relay->backend;
  uint64_t start = clock_ns();
  Origin origin = {.input = index};
  bool started = its_decoder_start(&relay->decoder, input.detector ? input.detector : backend->detector,
                                   input.bytes, input.size, &origin.decoded.failure);
  do {
    size_t at = relay->items.size;
    if (started)
      origin.decoded = its_decoder_next(&relay->decoder, &relay->items);
    Input event = {NULL, relay->items.size - at, input.products, FORMAT_ITEMS, input.detector};
    buffer_append(&relay->events, &event, sizeof event);
    buffer_append(&relay->origins, &origin, sizeof origin);
    backend->stage_ns[STAGE_UNPACK] += clock_ns() - start;
    if ((relay->events.size / sizeof event >= backend->best_batch ||
         relay->items.size >= MOST_WAITING_BYTES) &&
        !run_waiting(relay, error))
      return false;
    start = clock_ns();
  } while (origin.decoded.frame.to_come > 0);
  return true;
}

static size_t count_passing(const Input *inputs, size_t count) {
  size_t passing = 0;
  while (passing < count && inputs[passing].format != FORMAT_ITS_RAW)
    passing++;
  return passing;
}

bool frames_run(Backend *backend, const Input *inputs, size_t count, Deliver deliver, void *context,
                Error *error) {
  if (count_passing(inputs, count) == count)
    return backend->run(backend, inputs, count, deliver, context, error);
  Relay relay = {.backend = backend, .deliver = deliver, .context = context};
  bool ok = true;
  while (ok && relay.first < count) {
    size_t passing = count_passing(inputs + relay.first, count - relay.first);
    ok = passing ? run_waiting(&relay, error) &&
                       backend->run(backend, inputs + relay.first, passing, deliver_passing, &relay, error)
                 : run_time_frame(&relay, inputs[relay.first], relay.first, error);
    relay.first += passing ? passing : 1;
  }
  ok = ok && run_waiting(&relay, error);
  its_decoder_free(&relay.decoder);
  buffer_free(&relay.items);
  buffer_free(&relay.events);
  buffer_free(&relay.origins);
  return ok;
}
