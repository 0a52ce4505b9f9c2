#include "service/dispatch.h"

#include "service/daemon.h"

enum { ORDINARY_INPUT_BYTES = 256 << 10 }; // what a back end's best_batch counts in

static Ticket *take_first(Ticket **list) {
  Ticket *ticket = *list, *job = NULL;
  DL_DELETE(*list, ticket);
  DL_APPEND(job, ticket);
  return job;
}

static void send_waiting(Queue *queue, Channel *channel, size_t most_tickets, uint64_t most_bytes) {
  Ticket *job = NULL;
  if (queue_take(queue, most_tickets, most_bytes, &job) > 0)
    pool_send(channel, job);
}

static void wake(uv_timer_t *timer) {
  (void)timer;
}

// A stream takes a full launch whenever there is one. An idle stream takes less, merged from all producers,
// once the oldest ticket has waited long enough.
static void feed_gpu(Daemon *daemon, Worker *worker, unsigned depth) {
  Queue *queue = &daemon->queue;
  for (Channel *channel = worker->channels;
       queue->waiting && channel < worker->channels + worker->channel_count; channel++) {
    if (channel->job_count != depth)
      continue;
    if (queue->waiting < channel->best_batch) {
      if (depth > 0)
        return;
      uint64_t waited_ms = (clock_ns() - queue_oldest_ns(queue)) / 1000000;
      if (waited_ms < daemon->options->gpu_wait_ms) {
        uv_timer_start(&daemon->pool.gpu_wait, wake, daemon->options->gpu_wait_ms - waited_ms, 0);
        return;
      }
    }
    send_waiting(queue, channel, min_u32(channel->best_batch, MOST_JOB_TASKS), UINT64_MAX);
  }
}

// Jobs are small, and smaller still while the queue is short, so that a batch spreads over the threads. A
// thread gets its next job early only if there is enough for all.
static void feed_cpu(Daemon *daemon, Worker *worker, unsigned depth, bool takes_waiting) {
  Queue *queue = &daemon->queue;
  for (Channel *channel = worker->channels; channel < worker->channels + worker->channel_count; channel++) {
    if (channel->job_count != depth)
      continue;
    uint64_t share = queue->waiting_bytes / worker->channel_count,
             best = (uint64_t)channel->best_batch * ORDINARY_INPUT_BYTES;
    share = share < ORDINARY_INPUT_BYTES / 16 ? ORDINARY_INPUT_BYTES / 16 : share;
    if (queue->for_cpu)
      pool_send(channel, take_first(&queue->for_cpu));
    else if (takes_waiting && (depth == 0 || queue->waiting >= worker->channel_count))
      send_waiting(queue, channel, MOST_JOB_TASKS, share < best ? share : best);
  }
}

void dispatch(Daemon *daemon) {
  Queue *queue = &daemon->queue;
  Worker *cpu = &daemon->pool.workers[0], *end = cpu + daemon->pool.count;
  if (queue->suspects && worker_is_up(cpu) && cpu->jobs == 0) {
    pool_send(&cpu->channels[0], take_first(&queue->suspects));
    cpu->alone = true;
  }
  bool gpus_left = false;
  for (const Worker *gpu = cpu + 1; gpu < end; gpu++)
    gpus_left |= gpu->state != WORKER_RETIRED;
  for (unsigned depth = 0; depth < CHANNEL_JOBS && (queue->waiting || queue->for_cpu); depth++) {
    for (Worker *gpu = cpu + 1; gpu < end; gpu++)
      if (worker_is_up(gpu))
        feed_gpu(daemon, gpu, depth);
    if (worker_is_up(cpu) && !cpu->alone && !queue->suspects)
      feed_cpu(daemon, cpu, depth, daemon->shared.header.engine.backend != BACKEND_CUDA || !gpus_left);
  }
}
