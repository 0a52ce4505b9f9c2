// The daemon's log, on standard error. A line is a fixed message and named fields. Text from peers never goes
// into it.
#ifndef SERVICE_LOG_H
#define SERVICE_LOG_H

#include <stdbool.h>
#include <stdint.h>
#include <syslog.h>

typedef enum { LOG_AS_TEXT, LOG_AS_JSON } LogFormat;

// For this process and its workers. Call it before there are threads.
void log_start(LogFormat format);

// Lets a number of things happen in each minute. A zeroed one is fresh.
typedef struct {
  uint64_t minute_start_ns;
  unsigned used;
  uint64_t suppressed; // log lines, since the last that was written
} RateLimit;

bool rate_allows(RateLimit *limit, unsigned per_minute);

typedef struct {
  const char *key;
  const char *text; // NULL for a number
  uint64_t number;
} LogField;

#define LOG_TEXT(key, text) \
  { key, text, 0 }
#define LOG_NUMBER(key, number) \
  { key, NULL, (uint64_t)(number) }
#define LOG_EVENT(id, frame)                                                \
  LOG_NUMBER("run", (id).run), LOG_NUMBER("lumisection", (id).lumisection), \
      LOG_NUMBER("event", (id).event + (frame))

// The level is LOG_ERR, LOG_WARNING or LOG_INFO. Each kind of line that a peer can cause has a limit.
#define log_line(level, message, ...) log_limited(NULL, level, message, __VA_ARGS__)
#define log_limited(limit, level, message, ...) \
  (log_allows(limit) ? log_write(limit, level, message, (LogField[]){__VA_ARGS__, {0}}) : (void)0)

bool log_allows(RateLimit *limit);
void log_write(RateLimit *limit, int level, const char *message, const LogField *fields);

#endif
