// The daemon's state as text. One table of metrics feeds both forms.
#ifndef SERVICE_METRICS_H
#define SERVICE_METRICS_H

#include "base/buffer.h"

struct Daemon;

void metrics_prometheus(const struct Daemon *daemon, Buffer *text);
void metrics_json(const struct Daemon *daemon, Buffer *text);

// Each also says why, in a line. A healthy daemon finishes the events that it has; a ready one wants more.
bool metrics_health(const struct Daemon *daemon, Buffer *text);
bool metrics_readiness(const struct Daemon *daemon, Buffer *text);

#endif
