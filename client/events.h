// An Outcome message as the events of pixseed.h. Columns have any alignment on the wire, so each is copied
// once, into memory that serves outcome after outcome.
#ifndef CLIENT_EVENTS_H
#define CLIENT_EVENTS_H

#include "base/error.h"
#include "client/pixseed.h"

// A zeroed one is empty.
typedef struct {
  void *memory;
  size_t room;
} Events;

// Sets the outcome's events from its bytes, in place of those that were decoded before. Returns 0 or a code.
int events_decode(Events *events, pixseed_outcome *outcome, Error *error);
void events_free(Events *events);

#endif
