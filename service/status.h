// /stats: the metrics as JSON, with the lists that suit no metric.
#ifndef SERVICE_STATUS_H
#define SERVICE_STATUS_H

#include "base/buffer.h"

struct Daemon;

void status_print(const struct Daemon *daemon, Buffer *text);

// The same, with only the last few lumisections and ranges of validity.
void status_print_brief(const struct Daemon *daemon, Buffer *text);

#endif
