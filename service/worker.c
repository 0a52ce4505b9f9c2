#include "service/worker.h"

#include "base/buffer.h"
#include "base/settings_file.h"
#include "base/system.h"
#include "service/frames.h"
#include "service/log.h"
#include "service/shared.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sysexits.h>
#include <unistd.h>

enum { BEAT_NS = 10000000 }; // well under the least --stall-seconds

typedef struct {
  const Shared *shared;
  // Threads reuse the same memory in an order that only the daemon's process keeps. Counting each job's start
  // and end makes that order one of this process too.
  atomic_uint *steps;
  Backend *backend;
  Backend *checker; // a CPU back end beside a GPU stream, or NULL
  double checks_due;
  const Task *checked;
  Buffer expected;
  TaskReport expected_report;
  RateLimit mismatch_lines;
  unsigned index;
  int fd;
  uint64_t beat_ns;
  bool on_gpu;
  Job job;
  JobReport report;
  FedTable feds;
} Thread;

// The daemon replaces the process and runs its events again, so nothing needs to be put in order.
_Noreturn static void give_up(const Error *error) {
  log_line(LOG_ERR, "worker gives up", LOG_TEXT("why", error->text));
  _exit(EX_UNAVAILABLE);
}

static const Detector *task_detector(const Thread *thread, const Task *task) {
  return (const Detector *)(thread->shared->base + task->detector_at);
}

static Input task_input(const Thread *thread, const Task *task) {
  return (Input){thread->shared->base + task->input_at, task->input_size,
                 task->sampling ? PRODUCT_ALL : task->products, task->format, task_detector(thread, task)};
}

// A job of time frames may be seconds of work. A beat that finds the channel full is not needed.
static void beat(Thread *thread) {
  uint64_t now = clock_ns();
  if (now - thread->beat_ns < BEAT_NS)
    return;
  thread->beat_ns = now;
  send(thread->fd, &(Beat){1}, sizeof(Beat), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void deliver(void *context, size_t index, const Result *result) {
  Thread *thread = context;
  const Task *task = &thread->job.tasks[index];
  task_record(task, result, thread->shared->base + task->output_at, &thread->report.tasks[index]);
  if (result->summary.notes > 0 && !task->resized)
    tally_notes(&thread->feds, thread->report.notes, result);
  if (task->sampling && !task->resized)
    sample_add(shared_sample(thread->shared), task->sampling, task_detector(thread, task), task->id, result);
  if (task->format == FORMAT_ITS_RAW)
    beat(thread);
}

static void deliver_expected(void *context, size_t index, const Result *result) {
  (void)index;
  Thread *thread = context;
  task_record(thread->checked, result, thread->expected.bytes, &thread->expected_report);
  beat(thread);
}

// Where the two differ, the producer gets the CPU's result.
static void recheck(Thread *thread, const Task *task, TaskReport *report) {
  if (report->output_size > task->output_room ||
      (thread->checks_due += thread->shared->header.engine.recheck_share) < 1)
    return;
  thread->checks_due--;
  thread->checked = task;
  thread->expected_report = (TaskReport){0};
  uint8_t *expected = buffer_reserve(&thread->expected, task->output_room),
          *outcome = thread->shared->base + task->output_at;
  Input input = task_input(thread, task);
  Error unused; // a CPU back end cannot fail
  frames_run(thread->checker, &input, 1, deliver_expected, thread, &unused);
  thread->report.rechecked++;
  size_t size = thread->expected_report.output_size;
  if (size == report->output_size && memcmp(expected, outcome, size) == 0)
    return;
  thread->report.mismatches++;
  log_limited(&thread->mismatch_lines, LOG_ERR, "an event differs between the GPU and the CPU",
              LOG_EVENT(task->id, 0));
  *report = thread->expected_report;
  if (size <= task->output_room)
    memcpy(outcome, expected, size);
}

static void run_job(Thread *thread, size_t count) {
  Backend *backend = thread->backend;
  Input inputs[MOST_JOB_TASKS];
  Error error;
  for (size_t i = 0; i < count; i++)
    inputs[i] = task_input(thread, &thread->job.tasks[i]);
  memset(&thread->report, 0, job_report_size(count, 0));
  thread->feds.count = 0;
  memset(backend->stage_ns, 0, sizeof backend->stage_ns);
  if (!frames_run(backend, inputs, count, deliver, thread, &error))
    give_up(&error);
  memcpy(thread->report.stage_ns, backend->stage_ns, sizeof backend->stage_ns);
  HighWater *marks = thread->on_gpu ? gpu_high_water(backend) : cpu_high_water(backend);
  thread->report.high_water = *marks;
  *marks = (HighWater){0};
  thread->report.fed_count = thread->feds.count;
  memcpy((char *)&thread->report + job_report_size(count, 0), thread->feds.rows,
         thread->feds.count * sizeof(FedCount));
  for (size_t i = 0; thread->checker && i < count; i++)
    recheck(thread, &thread->job.tasks[i], &thread->report.tasks[i]);
}

static void *serve_channel(void *context) {
  Thread *thread = context;
  const CpuList *cpus = &thread->shared->header.engine.cpus;
  Error error;
  // A stream's thread mostly waits, and may use whichever of the CPUs is free.
  if (!cpu_list_pin(cpus, thread->index, thread->on_gpu ? cpus->count : 1, &error))
    log_line(LOG_WARNING, "a worker thread is not pinned", LOG_TEXT("why", error.text));
  for (ssize_t size;
       (size = TEMP_FAILURE_RETRY(recv(thread->fd, &thread->job, sizeof thread->job, 0))) > 0;) {
    size_t count = (size_t)size / sizeof(Task);
    atomic_fetch_add(thread->steps, 1);
    run_job(thread, count);
    atomic_fetch_add(thread->steps, 1);
    if (TEMP_FAILURE_RETRY(
            send(thread->fd, &thread->report, job_report_size(count, thread->feds.count), MSG_NOSIGNAL)) < 0)
      break;
  }
  _exit(EX_OK); // the daemon has gone
}

static Gpu *open_gpu(const Shared *shared, const Detector *detector, int device) {
  Error error;
  Gpu *gpu = gpu_open(device, detector, shared->header.engine.gpu, &error);
  if (!gpu)
    give_up(&error);
  if (!gpu_pin(gpu, shared->base + shared->header.inputs.at, shared->header.inputs.size, &error))
    log_line(LOG_WARNING, "copies to a GPU will be slower", LOG_NUMBER("gpu", device),
             LOG_TEXT("why", error.text));
  return gpu;
}

int worker_main(int argc, char **argv) {
  // The daemon alone decides when a worker ends, also when a signal goes to the whole group.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "pixseed-worker");
  signal(SIGINT, SIG_IGN);
  signal(SIGTERM, SIG_IGN);
  signal(SIGHUP, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  Error error = {"only pixseed serve starts a worker"};
  Shared shared;
  double device, channels;
  if (argc != 3 || !setting_number("device", argv[1], -1, 1024, true, &device, &error) ||
      !setting_number("channels", argv[2], 1, 1024, true, &channels, &error) ||
      !shared_attach(&shared, WORKER_SHARED_FD, &error))
    give_up(&error);
  const Detector *detector = (const Detector *)(shared.base + shared.header.detector.at);
  Gpu *gpu = device >= 0 ? open_gpu(&shared, detector, (int)device) : NULL;
  atomic_uint steps = 0;
  Thread *threads = allocate((size_t)channels, sizeof *threads);
  for (unsigned i = 0; i < (unsigned)channels; i++) {
    Thread *thread = &threads[i];
    thread->shared = &shared;
    thread->steps = &steps;
    thread->index = i;
    thread->on_gpu = gpu;
    thread->fd = WORKER_FIRST_CHANNEL_FD + (int)i;
    if (!(thread->backend = gpu ? gpu_stream(gpu, i) : cpu_open(detector, shared.header.engine.isa, &error)))
      give_up(&error);
    if (gpu && shared.header.engine.recheck_share > 0 &&
        !(thread->checker = cpu_open(detector, shared.header.engine.isa, &error)))
      give_up(&error);
    Hello hello = {.best_batch = thread->backend->best_batch};
    snprintf(hello.device, sizeof hello.device, "%s",
             gpu ? gpu_name(gpu) : isa_names[shared.header.engine.isa]);
    pthread_t id;
    if (send(thread->fd, &hello, sizeof hello, MSG_NOSIGNAL) < 0 ||
        (errno = pthread_create(&id, NULL, serve_channel, thread)) != 0) {
      error_set(&error, "a worker thread cannot start: %s", strerror(errno));
      give_up(&error);
    }
  }
  for (;;)
    pause();
}
