// Keeps failed events on disk, each as one FailedEvent message, beside the conditions that they failed in.
// Files are written off the loop, one at a time, so a slow or full disk costs only the record.
#ifndef SERVICE_ERROR_STREAM_H
#define SERVICE_ERROR_STREAM_H

#include "base/system.h"
#include "service/batch.h"
#include "service/log.h"

typedef enum { KEEP_DONE, KEEP_OVER_RATE, KEEP_OVER_QUOTA, KEEP_WRITE_FAILED, KEEP_RESULTS } KeepResult;

typedef struct {
  Path folder;
  uint64_t quota_bytes;
  RateLimit rate, failure_lines;
  struct Record *waiting; // the first is being written
  size_t waiting_bytes;
  uv_work_t work;
  uint64_t results[KEEP_RESULTS];
} ErrorStream;

// Nothing is created until an event fails.
bool error_stream_start(struct Daemon *daemon, Error *error);

// Copies a failed ticket's input and outcome, if the limits allow.
void error_stream_keep(struct Daemon *daemon, const Ticket *ticket);

// The folder of a set of conditions in an error stream.
Path error_stream_conditions(const char *folder, uint64_t conditions);

#endif
