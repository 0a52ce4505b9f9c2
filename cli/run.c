// pixseed run: a thread for each CPU worker and CUDA stream, all drawing batches from the same input.
#include "cli/commands.h"
#include "cli/feed.h"
#include "cli/report.h"
#include "detector/catalog.h"
#include "service/frames.h"

#include <pthread.h>
#include <stdlib.h>
#include <sysexits.h>

typedef struct Run Run;

typedef struct {
  Run *run;
  Backend *backend;
  pthread_t thread;
  Page page;
  uint64_t first; // of its batch
} Runner;

struct Run {
  const Options *options;
  Detector *detector;
  Feed feed;
  Report report;
  Gpu **gpus;
  int gpu_count;
  Runner *runners;
  size_t runner_count;
  pthread_mutex_t lock; // guards the report and all below
  pthread_cond_t turn;
  uint64_t taken, reported; // inputs
  int status;
  Error error;
};

static void deliver(void *context, size_t index, const Result *result) {
  Runner *runner = context;
  page_add(&runner->page, feed_id(&runner->run->feed, runner->first + index), result);
}

// If a GPU fails, its thread goes on as a CPU worker, starting with the same batch.
static bool reconstruct(Runner *runner, const Input *inputs, size_t count, Error *error) {
  for (;;) {
    runner->page.position = feed_position(&runner->run->feed, runner->first);
    if (frames_run(runner->backend, inputs, count, deliver, runner, error))
      return true;
    fprintf(stderr, "pixseed: a GPU failed, and the CPU takes its place: %s\n", error->text);
    page_clear(&runner->page);
    runner->backend->close(runner->backend);
    if (!(runner->backend = cpu_open(runner->run->detector, runner->run->options->engine.isa, error)))
      return false;
  }
}

// How many inputs from `first` make up a batch of `events`. A time frame is not divided.
static size_t batch_inputs(const Feed *feed, uint64_t first, size_t events) {
  size_t count = 1;
  while (first + count < feed->total &&
         feed_position(feed, first + count) - feed_position(feed, first) < events)
    count++;
  return count;
}

static void *work(void *context) {
  Runner *runner = context;
  Run *run = runner->run;
  size_t batch = run->options->batch ? run->options->batch : runner->backend->best_batch;
  Input *inputs = allocate(batch, sizeof *inputs);
  pthread_mutex_lock(&run->lock);
  while (run->status == EX_OK && run->taken < run->feed.total) {
    size_t count = batch_inputs(&run->feed, run->taken, batch);
    runner->first = run->taken;
    run->taken += count;
    pthread_mutex_unlock(&run->lock);
    for (size_t i = 0; i < count; i++)
      inputs[i] = feed_input(&run->feed, runner->first + i);
    Error error;
    runner->page.start_ns = clock_ns();
    bool done = reconstruct(runner, inputs, count, &error);
    pthread_mutex_lock(&run->lock);
    while (run->status == EX_OK && report_is_ordered(&run->report) && run->reported != runner->first)
      pthread_cond_wait(&run->turn, &run->lock);
    if (run->status == EX_OK && !(done && report_add(&run->report, &runner->page, &error))) {
      run->status = done ? EX_IOERR : EX_OSERR;
      run->error = error;
    }
    run->reported += count;
    pthread_cond_broadcast(&run->turn);
  }
  pthread_mutex_unlock(&run->lock);
  free(inputs);
  return NULL;
}

static bool add_runner(Run *run, Backend *backend) {
  if (backend)
    run->runners[run->runner_count++] = (Runner){.run = run, .backend = backend, .page.report = &run->report};
  return backend;
}

static bool open_backends(Run *run, EngineOptions engine, Error *error) {
  int devices;
  if (!engine_plan(&engine, &devices, error))
    return false;
  if (devices == 0 && engine.backend == BACKEND_AUTO)
    fprintf(stderr, "pixseed: using the CPU (%s), as %s\n", isa_names[engine.isa], error->text);
  run->gpus = allocate((size_t)devices, sizeof(Gpu *));
  run->runners = allocate(engine.workers + (size_t)devices * engine.gpu.streams, sizeof(Runner));
  for (int device = 0; device < devices; device++) {
    Gpu *gpu = gpu_open(device, run->detector, engine.gpu, error);
    if (!gpu && engine.backend == BACKEND_CUDA)
      return false;
    if (!gpu) {
      fprintf(stderr, "pixseed: not using %s\n", error->text);
      continue;
    }
    run->gpus[run->gpu_count++] = gpu;
    for (unsigned stream = 0; stream < engine.gpu.streams; stream++)
      add_runner(run, gpu_stream(gpu, stream));
  }
  for (const Buffer *file = run->feed.files; run->gpu_count && file < run->feed.files + run->feed.file_count;
       file++)
    if (file->size && !gpu_pin(run->gpus[0], file->bytes, file->size, error))
      fprintf(stderr, "pixseed: copies to the GPU will be slower: %s\n", error->text);
  for (unsigned worker = 0; engine.backend != BACKEND_CUDA && worker < engine.workers; worker++)
    if (!add_runner(run, cpu_open(run->detector, engine.isa, error)))
      return false;
  return true;
}

static int run_all(Run *run) {
  if (!(run->detector = catalog_load_one(run->options->detector, run->options->conditions, run->options->run,
                                         run->options->lumisection, &run->error)))
    return EX_CONFIG;
  if (!feed_load(&run->feed, run->options, report_products(run->options), &run->error))
    return EX_DATAERR;
  if (!open_backends(run, run->options->engine, &run->error))
    return EX_UNAVAILABLE;
  if (!report_open(&run->report, run->options, &run->error))
    return EX_IOERR;
  run->report.expected = run->feed.events;
  size_t started = 1; // this thread is the first; if no more can start, fewer do the work
  while (started < run->runner_count &&
         pthread_create(&run->runners[started].thread, NULL, work, &run->runners[started]) == 0)
    started++;
  work(&run->runners[0]);
  while (--started > 0)
    pthread_join(run->runners[started].thread, NULL);
  return run->status;
}

int command_run(Options *options) {
  Run run = {.options = options, .lock = PTHREAD_MUTEX_INITIALIZER, .turn = PTHREAD_COND_INITIALIZER};
  int status = run_all(&run);
  for (Runner *runner = run.runners; runner < run.runners + run.runner_count; runner++) {
    for (size_t stage = 0; runner->backend && stage < STAGE_COUNT; stage++)
      run.report.stage_ns[stage] += runner->backend->stage_ns[stage];
    if (runner->backend)
      runner->backend->close(runner->backend);
    page_free(&runner->page);
  }
  for (int i = 0; i < run.gpu_count; i++)
    gpu_close(run.gpus[i]);
  free(run.gpus);
  free(run.runners);
  feed_free(&run.feed);
  free(run.detector);
  return report_close(&run.report, status, &run.error);
}
