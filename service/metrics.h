// The daemon's counters and gauges. One table feeds both of their forms.
#ifndef SERVICE_METRICS_H
#define SERVICE_METRICS_H

#include "service/json.h"

struct Daemon;

void metrics_prometheus(const struct Daemon *daemon, Buffer *text);
void metrics_add_json(const struct Daemon *daemon, json_t *object);

#endif
