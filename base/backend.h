// The interface of a back end. One Backend serves one thread: it is a CPU workspace or a CUDA stream.
#ifndef BASE_BACKEND_H
#define BASE_BACKEND_H

#include "base/error.h"
#include "reco/result.h"
#include "reco/schedule.h"

#define STAGE_NAME(constant, name) #name,
static inline const char *stage_name(Stage stage) {
  static const char *const names[] = {STAGES(STAGE_NAME)};
  return names[stage];
}

enum { MOST_INPUT_BYTES = 32 << 20 };

typedef struct {
  const uint8_t *bytes;
  uint64_t size;
  uint32_t products;
  Format format;
  const Detector *detector; // NULL for the one that the back end was opened with
} Input;

static inline Result result_error(Reason reason, uint64_t value, uint64_t limit, uint32_t products) {
  return (Result){.summary = summary_error(reason, value, limit), .products = products};
}

// Receives the result of inputs[index]. Its columns are valid until the call returns.
typedef void (*Deliver)(void *context, size_t index, const Result *result);

typedef struct Backend {
  // Delivers every input's result, in order. A bad event is a result; false means that the device has failed,
  // perhaps after some deliveries, and that the back end can only be closed.
  bool (*run)(struct Backend *backend, const Input *inputs, size_t count, Deliver deliver, void *context,
              Error *error);
  void (*close)(struct Backend *backend);
  const Detector *detector;       // that it was opened with
  uint32_t best_batch;            // how many ordinary events keep it busy
  uint64_t stage_ns[STAGE_COUNT]; // rises with every run
} Backend;

#endif
