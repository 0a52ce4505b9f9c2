// The daemon's log, on standard error. Text from peers never goes into it.
#ifndef SERVICE_LOG_H
#define SERVICE_LOG_H

#include <stdbool.h>
#include <stdint.h>
#include <syslog.h>

// The level is LOG_ERR, LOG_WARNING or LOG_INFO.
__attribute__((format(printf, 2, 3))) void log_line(int level, const char *format, ...);

// Lets a number of things happen in each minute. A zeroed one is fresh.
typedef struct {
  uint64_t minute_start_ns;
  unsigned used;
} RateLimit;

enum { LOG_LINES_PER_MINUTE = 20 }; // for each kind of line that a peer can cause

bool rate_allows(RateLimit *limit, unsigned per_minute);

#endif
