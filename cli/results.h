// From the outcomes that libpixseed decodes back to the Results that the tools report.
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "client/pixseed.h"
#include "proto/outcome.h"

// The id is the input's. The result is valid until the call returns.
typedef void (*EventHandler)(void *context, EventId id, const Result *result);

// Passes on each event of an outcome.
void results_pass(const pixseed_outcome *outcome, EventHandler handler, void *context);

// The same from an Outcome message, which is checked first.
bool outcome_decode(const uint8_t *bytes, size_t size, EventHandler handler, void *context, Error *error);

#endif
