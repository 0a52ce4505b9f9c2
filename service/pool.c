#include "service/pool.h"

#include "service/daemon.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  FIRST_RESTART_MS = 10, // doubles with each failure in a row
  MOST_RESTART_DOUBLINGS = 9,
  START_SECONDS = 120,
  RETIRING_FAULTS = 3, // within RETIRING_SECONDS
  RETIRING_SECONDS = 600,
};

static void take_report(Channel *channel, const JobReport *report, size_t size) {
  Worker *worker = channel->worker;
  Ticket *job = channel->jobs[0], *ticket, *next;
  channel->jobs[0] = channel->jobs[1];
  channel->jobs[1] = NULL;
  channel->job_count--;
  channel->since_ns = clock_ns();
  worker->jobs--;
  worker->failures = 0;
  worker->alone = false;
  stats_count_job(&worker->daemon->stats, report, size, channel->since_ns);
  const TaskReport *task = report->tasks;
  DL_FOREACH_SAFE (job, ticket, next)
    ledger_finish(worker->daemon, ticket, task++, worker->device >= 0);
}

// A worker whose memory has been damaged must not take the daemon's books with it.
static bool report_is_sound(const Channel *channel, const JobReport *report, size_t size) {
  size_t tasks = 0;
  for (const Ticket *ticket = channel->jobs[0]; ticket; ticket = ticket->next) {
    const TaskReport *task = &report->tasks[tasks++];
    if (status_sum(task->by_status) == 0 || task->failure.reason >= REASON_COUNT)
      return false;
  }
  return tasks > 0 && size == job_report_size(tasks, report->fed_count);
}

static void take_hello(Channel *channel, const Hello *hello) {
  Worker *worker = channel->worker;
  channel->best_batch = max_u32(hello->best_batch, 1);
  snprintf(worker->description, sizeof worker->description, "%.63s", hello->device);
  if (++worker->channels_up < worker->channel_count)
    return;
  worker->was_up = true;
  log_limited(&worker->lines, LOG_INFO, "worker is up", LOG_TEXT("worker", worker->name),
              LOG_NUMBER("pid", worker->process.pid), LOG_NUMBER("threads", worker->channel_count),
              LOG_TEXT("device", worker->description));
}

// Reads one packet; false if there is none.
static bool read_channel(Channel *channel) {
  JobReport *report = &channel->worker->daemon->pool.report;
  Hello hello;
  ssize_t size = channel->best_batch ? recv(channel->fd, report, sizeof *report, MSG_DONTWAIT)
                                     : recv(channel->fd, &hello, sizeof hello, MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR))
    return false;
  if (size > 0 && !channel->best_batch) {
    take_hello(channel, &hello);
  } else if (size == sizeof(Beat)) {
    channel->since_ns = channel->worker->daemon->stats.progress_ns = clock_ns();
  } else if (size > 0 && report_is_sound(channel, report, (size_t)size)) {
    take_report(channel, report, (size_t)size);
  } else {
    uv_poll_stop(&channel->watch); // the process's end is on its way
    if (size > 0 && channel->worker->state == WORKER_RUNNING)
      uv_process_kill(&channel->worker->process, SIGABRT);
    return false;
  }
  return true;
}

static void on_readable(uv_poll_t *watch, int status, int events) {
  (void)status;
  (void)events;
  read_channel(watch->data);
}

void pool_send(Channel *channel, Ticket *job) {
  Job packet;
  size_t count = 0;
  Daemon *daemon = channel->worker->daemon;
  uint64_t now = clock_ns();
  view_offer(&daemon->view, job, now);
  for (const Ticket *ticket = job; ticket; ticket = ticket->next) {
    packet.tasks[count++] = ticket->task;
    histogram_add(&daemon->stats.queue_wait, now - ticket->batch->arrival_ns, 1);
  }
  if (channel->job_count == 0)
    channel->since_ns = now;
  channel->jobs[channel->job_count++] = job;
  channel->worker->jobs++;
  // If this fails the worker is dying, or will seem stalled; either way its tickets come back.
  send(channel->fd, &packet, count * sizeof(Task), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void close_channels(Worker *worker) {
  for (Channel *channel = worker->channels; channel < worker->channels + worker->channel_count; channel++)
    if (channel->worker) {
      uv_close((uv_handle_t *)&channel->watch, NULL);
      close(channel->fd);
      channel->worker = NULL;
    }
  uv_close((uv_handle_t *)&worker->process, NULL);
  worker->channels_up = worker->jobs = 0;
}

// A ticket is blamed only if it faulted or stalled the CPU worker while it ran alone there.
static void recover_tickets(Worker *worker, Reason blame, uint64_t value, uint64_t limit) {
  Daemon *daemon = worker->daemon;
  Ticket **retries = worker->device < 0 ? &daemon->queue.suspects : &daemon->queue.for_cpu;
  for (Channel *channel = worker->channels; channel < worker->channels + worker->channel_count; channel++) {
    while (channel->worker && read_channel(channel)) { // what it finished before its end still counts
    }
    for (unsigned j = 0; j < channel->job_count; j++) {
      Ticket *job = channel->jobs[j];
      if (worker->alone && blame != REASON_NONE) {
        daemon->stats.progress_ns = clock_ns();
        ledger_fail(daemon, job, blame, value, limit);
        continue;
      }
      for (const Ticket *ticket = job; ticket; ticket = ticket->next)
        daemon->stats.retries++;
      DL_CONCAT(*retries, job);
    }
  }
}

static bool gpu_keeps_failing(Worker *worker) {
  uint64_t now = clock_ns();
  if (worker->faults == 0 || now - worker->first_fault_ns > RETIRING_SECONDS * NS_PER_SECOND) {
    worker->first_fault_ns = now;
    worker->faults = 0;
  }
  return ++worker->faults >= RETIRING_FAULTS || !worker->was_up;
}

static void spawn(uv_timer_t *timer);

static void replace(Worker *worker, bool own_fault) {
  Daemon *daemon = worker->daemon;
  close_channels(worker);
  bool needed = worker->device < 0 || daemon->shared.header.engine.backend == BACKEND_CUDA;
  daemon->pool.start_failed |= needed && own_fault && !worker->was_up;
  if (worker->device >= 0 && own_fault && gpu_keeps_failing(worker)) {
    worker->state = WORKER_RETIRED;
    log_line(LOG_ERR, "worker is retired, and the CPU takes over", LOG_TEXT("worker", worker->name));
    return;
  }
  daemon->stats.restarts++;
  uv_timer_start(&worker->restart, spawn,
                 (uint64_t)FIRST_RESTART_MS << min_u32(worker->failures++, MOST_RESTART_DOUBLINGS), 0);
}

static bool is_fault_signal(int number) {
  return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE || number == SIGABRT ||
         number == SIGTRAP;
}

static void on_worker_exit(uv_process_t *process, int64_t status, int signal_number) {
  Worker *worker = process->data;
  worker->state = WORKER_DOWN;
  bool faulted = signal_number == 0 || is_fault_signal(signal_number);
  log_limited(&worker->lines, LOG_WARNING, "worker ended", LOG_TEXT("worker", worker->name),
              LOG_NUMBER("status", status),
              LOG_TEXT("signal", signal_number ? strsignal(signal_number) : "none"));
  uint64_t stall_ms = (uint64_t)(worker->daemon->options->stall_seconds * 1e3);
  if (worker->stalled)
    recover_tickets(worker, REASON_WORKER_STALL, stall_ms + 1, stall_ms);
  else
    recover_tickets(worker, faulted ? REASON_WORKER_FAULT : REASON_NONE, (uint64_t)signal_number, 0);
  replace(worker, faulted || worker->stalled);
}

static void spawn(uv_timer_t *timer) {
  Worker *worker = timer->data;
  Daemon *daemon = worker->daemon;
  unsigned count = WORKER_FIRST_CHANNEL_FD, wanted = count + worker->channel_count;
  uv_stdio_container_t *files = allocate(wanted, sizeof *files);
  files[STDERR_FILENO] = (uv_stdio_container_t){UV_INHERIT_FD, .data.fd = STDERR_FILENO};
  files[WORKER_SHARED_FD] = (uv_stdio_container_t){UV_INHERIT_FD, .data.fd = daemon->shared.fd};
  memset(worker->channels, 0, worker->channel_count * sizeof(Channel));
  for (int pair[2]; count < wanted && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0;
       count++) {
    Channel *channel = &worker->channels[count - WORKER_FIRST_CHANNEL_FD];
    *channel = (Channel){.worker = worker, .fd = pair[0], .since_ns = clock_ns(), .watch.data = channel};
    uv_poll_init(&daemon->loop, &channel->watch, channel->fd);
    uv_poll_start(&channel->watch, UV_READABLE, on_readable);
    files[count] = (uv_stdio_container_t){UV_INHERIT_FD, .data.fd = pair[1]};
  }
  char device[16], channels[16], *arguments[] = {"pixseed", WORKER_COMMAND, device, channels, NULL};
  snprintf(device, sizeof device, "%d", worker->device);
  snprintf(channels, sizeof channels, "%u", worker->channel_count);
  // /proc/self/exe is this very build, even after an upgrade has replaced the file. A worker that lacks some
  // of its channels ends at once.
  uv_process_options_t options = {on_worker_exit, "/proc/self/exe", arguments, .stdio_count = (int)count,
                                  .stdio = files};
  int code = uv_spawn(&daemon->loop, &worker->process, &options);
  worker->process.data = worker;
  worker->alone = worker->stalled = false;
  while (count > WORKER_FIRST_CHANNEL_FD)
    close(files[--count].data.fd);
  free(files);
  if (code == 0) {
    worker->state = WORKER_RUNNING;
  } else {
    log_limited(&worker->lines, LOG_ERR, "worker cannot start", LOG_TEXT("worker", worker->name),
                LOG_TEXT("why", uv_strerror(code)));
    replace(worker, true);
  }
}

static bool is_overdue(Channel *channel, uint64_t now) {
  double allowed = channel->best_batch ? channel->worker->daemon->options->stall_seconds : START_SECONDS;
  bool owes = !channel->best_batch || channel->job_count > 0;
  return owes && now > channel->since_ns + (uint64_t)(allowed * 1e9) && !read_channel(channel);
}

static void watch_for_stalls(uv_timer_t *timer) {
  Daemon *daemon = timer->loop->data;
  for (Worker *worker = daemon->pool.workers; worker < daemon->pool.workers + daemon->pool.count; worker++)
    for (unsigned c = 0; worker->state == WORKER_RUNNING && !worker->stalled && c < worker->channel_count;
         c++) {
      if (!is_overdue(&worker->channels[c], clock_ns()))
        continue;
      siginfo_t stop = {0}; // a worker that was stopped from outside blames no event
      waitid(P_PID, (id_t)worker->process.pid, &stop, WSTOPPED | WNOHANG | WNOWAIT);
      worker->alone &= stop.si_pid == 0;
      worker->stalled = true;
      log_limited(&worker->lines, LOG_WARNING, "worker has stalled", LOG_TEXT("worker", worker->name));
      uv_process_kill(&worker->process, SIGKILL);
    }
}

void pool_start(Daemon *daemon, int gpus) {
  Pool *pool = &daemon->pool;
  const EngineOptions *engine = &daemon->shared.header.engine;
  pool->count = 1 + (size_t)gpus;
  pool->workers = allocate(pool->count, sizeof(Worker));
  for (int device = -1; device < gpus; device++) {
    Worker *worker = &pool->workers[device + 1];
    unsigned channels = device < 0 ? engine->workers : engine->gpu.streams;
    *worker = (Worker){daemon,
                       device,
                       "cpu",
                       .channels = allocate(channels, sizeof(Channel)),
                       .channel_count = channels,
                       .restart.data = worker};
    if (device >= 0)
      snprintf(worker->name, sizeof worker->name, "gpu%d", device);
    uv_timer_init(&daemon->loop, &worker->restart);
    spawn(&worker->restart);
  }
  uint64_t period_ms = min_u32((uint32_t)(daemon->options->stall_seconds * 250), 1000);
  uv_timer_init(&daemon->loop, &pool->watchdog);
  uv_timer_start(&pool->watchdog, watch_for_stalls, period_ms, period_ms);
  uv_timer_init(&daemon->loop, &pool->gpu_wait);
}

bool pool_has_started(const Pool *pool) {
  for (const Worker *worker = pool->workers; worker < pool->workers + pool->count; worker++)
    if (!worker->was_up && worker->state != WORKER_RETIRED)
      return false;
  return true;
}

void pool_stop(Pool *pool) {
  for (size_t i = 0; i < pool->count; i++) {
    Worker *worker = &pool->workers[i];
    if (worker->state != WORKER_RUNNING)
      continue;
    uv_process_kill(&worker->process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(worker->process.pid, NULL, 0));
    close_channels(worker);
  }
}

void pool_free(Pool *pool) {
  for (size_t i = 0; i < pool->count; i++)
    free(pool->workers[i].channels);
  free(pool->workers);
}
