#include "service/frames.h"

bool frames_run(Backend *backend, const Input *inputs, size_t count, Deliver deliver, void *context,
                Error *error) {
  return backend->run(backend, inputs, count, deliver, context, error);
}
