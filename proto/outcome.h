// Results in their wire form, the Outcome message, and the names of their codes.
#ifndef PROTO_OUTCOME_H
#define PROTO_OUTCOME_H

#include "base/error.h"
#include "reco/result.h"

enum { WIRE_VERSION = 1 };

typedef struct {
  uint64_t event;
  uint32_t run, lumisection;
} EventId;

// Fixed texts, also for a code that only a later release knows. Without a reason, the latter two are "".
const char *status_name(uint32_t status);
const char *reason_name(uint32_t reason);
const char *reason_stage(uint32_t reason);

// Returns the size of an Outcome of one event, and writes it if that is within `room`. Those of one input's
// events, end to end, are the input's Outcome.
size_t outcome_encode(EventId id, const Result *result, uint8_t *bytes, size_t room);

#endif
