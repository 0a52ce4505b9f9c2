// Runs inputs of any format on a back end. A time frame is decoded here, on the calling thread, and each of
// its readout frames reaches the back end as an event.
#ifndef SERVICE_FRAMES_H
#define SERVICE_FRAMES_H

#include "base/backend.h"

// As Backend.run, but an input may be delivered several times in a row: Result.frame says which time it is.
bool frames_run(Backend *backend, const Input *inputs, size_t count, Deliver deliver, void *context,
                Error *error);

#endif
