// The answers to probes. Each also says why, in a line.
#ifndef SERVICE_HEALTH_H
#define SERVICE_HEALTH_H

#include "base/buffer.h"

struct Daemon;

// A healthy daemon finishes the events that it has; a ready one wants more. The text may be NULL.
bool health_is_good(const struct Daemon *daemon, Buffer *text);
bool health_is_ready(const struct Daemon *daemon, Buffer *text);

const char *health_state(const struct Daemon *daemon);

#endif
