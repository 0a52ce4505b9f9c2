// The worker processes. It starts them, takes their reports, and replaces one that dies or stalls.
#ifndef SERVICE_POOL_H
#define SERVICE_POOL_H

#include "service/batch.h"
#include "service/log.h"

enum { CHANNEL_JOBS = 2 }; // the next job waits in the socket, so that a thread never waits for the loop

typedef struct Worker Worker;

typedef struct {
  Worker *worker;
  int fd;
  uv_poll_t watch;
  uint32_t best_batch; // 0 until its thread has said hello
  Ticket *jobs[CHANNEL_JOBS];
  unsigned job_count;
  uint64_t since_ns; // its last beat, or when it began what it owes: its hello, or its first job
} Channel;

typedef enum { WORKER_DOWN, WORKER_RUNNING, WORKER_RETIRED } WorkerState;

struct Worker {
  struct Daemon *daemon;
  int device; // -1 for the CPU
  char name[16], description[64];
  WorkerState state;
  uv_process_t process;
  uv_timer_t restart;
  Channel *channels;
  unsigned channel_count, channels_up;
  unsigned jobs;     // in all channels
  bool alone;        // its one job is a suspect
  bool stalled;      // the daemon has killed it for taking too long
  bool was_up;       // at some time
  unsigned failures; // since it last finished a job
  unsigned faults;   // of a GPU, since first_fault_ns
  uint64_t first_fault_ns;
  RateLimit lines;
};

typedef struct {
  Worker *workers; // the CPU's, then one for each GPU
  size_t count;
  bool start_failed;
  uv_timer_t watchdog, gpu_wait;
  JobReport report;
} Pool;

void pool_start(struct Daemon *daemon, int gpus);

// Kills the workers and waits for them. pool_free follows once the loop has closed its handles.
void pool_stop(Pool *pool);
void pool_free(Pool *pool);

static inline bool worker_is_up(const Worker *worker) {
  return worker->state == WORKER_RUNNING && worker->channels_up == worker->channel_count && !worker->stalled;
}

// Whether every worker has come up once, or been retired.
bool pool_has_started(const Pool *pool);

// Hands a list of tickets to a channel that has room for a job.
void pool_send(Channel *channel, Ticket *job);

#endif
