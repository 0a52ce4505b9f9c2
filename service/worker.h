// A worker process runs the CPU's threads or one GPU's streams. Each thread has a channel to the daemon: a
// packet socket on which it says Hello, and then answers each Job with a JobReport, in order.
// While it delivers the frames of a time frame, it also sends a Beat every so often.
#ifndef SERVICE_WORKER_H
#define SERVICE_WORKER_H

#include "base/high_water.h"
#include "service/tally.h"
#include "service/task.h"

// The daemon starts its own program as: pixseed worker DEVICE CHANNELS, where device -1 is the CPU.
#define WORKER_COMMAND "worker"
enum { WORKER_SHARED_FD = 3, WORKER_FIRST_CHANNEL_FD = 4, MOST_JOB_TASKS = 256 };

typedef struct {
  uint32_t best_batch;
  char device[64];
} Hello;

typedef struct {
  char alive;
} Beat;

// A packet ends after its last task.
typedef struct {
  Task tasks[MOST_JOB_TASKS];
} Job;

// In the packet, fed_count FedCounts follow the last task.
typedef struct {
  uint64_t stage_ns[STAGE_COUNT], notes[REASON_COUNT];
  HighWater high_water;
  uint32_t rechecked, mismatches, fed_count;
  TaskReport tasks[MOST_JOB_TASKS];
  FedCount room_for_feds[MOST_FEDS];
} JobReport;

static inline size_t job_report_size(size_t tasks, size_t feds) {
  return offsetof(JobReport, tasks) + tasks * sizeof(TaskReport) + feds * sizeof(FedCount);
}

int worker_main(int argc, char **argv);

#endif
