#include "gpu/gpu.h"

#include "gpu/device.h"
#include "reco/layout.h"

#include <pthread.h>
#include <stdlib.h>

enum {
  RAW_BYTES_PER_EVENT = 512 << 10, // the room that a batch has for each of its events
  WORDS_PER_EVENT = 256 << 10,     // and for their results; an ordinary event's hits take three quarters
  MOST_BATCH = 256,
};

// A stream with the memory for a batch.
typedef struct {
  DeviceStream *stream;
  Launch launch;
  uint32_t slots;
  size_t raw_room;
  uint64_t conditions;
  void *memory, *pinned;
  LaunchInput *inputs; // pinned
} Bench;

typedef struct {
  Backend backend;
  Gpu *gpu;
  Bench bench;
} Stream;

struct Gpu {
  int device;
  DeviceInfo info;
  uint32_t pass_count;
  Detector *detector; // on the device
  Stream *streams;
  unsigned stream_count;
  Bench large; // for one event at a time, of any stream
  pthread_mutex_t large_lock;
};

int gpu_count(Error *why_none) {
  return device_count(why_none);
}

const char *gpu_name(const Gpu *gpu) {
  return gpu->info.name;
}

Backend *gpu_stream(Gpu *gpu, unsigned index) {
  return &gpu->streams[index].backend;
}

bool gpu_pin(Gpu *gpu, void *memory, size_t bytes, Error *error) {
  return device_select(gpu->device, error) && device_pin(memory, bytes, error);
}

// Lays a bench out in its device memory, or measures it while there is none. Returns the bytes.
static size_t bench_layout(Bench *bench, Capacity capacity, const Detector *detector, Workspace *workspaces) {
  Carver carver = {.base = bench->memory, .on_array = device_on_array};
  bench->launch.workspaces = carve(&carver, sizeof(Workspace), bench->slots);
  bench->launch.inputs = carve(&carver, sizeof(LaunchInput), bench->slots);
  bench->launch.words_taken = carve(&carver, sizeof(uint32_t), 1);
  bench->launch.raw = carve(&carver, 1, bench->raw_room);
  for (uint32_t slot = 0; slot < bench->slots; slot++) {
    Workspace unused;
    carver.end = layout_workspace(workspaces ? &workspaces[slot] : &unused, carver, capacity, detector);
  }
  return carver.end;
}

static bool bench_open(Bench *bench, const Gpu *gpu, Capacity capacity, const Detector *detector,
                       Error *error) {
  size_t outputs_bytes = bench->slots * sizeof(LaunchOutput),
         inputs_bytes = bench->slots * sizeof(LaunchInput);
  if (!(bench->stream = device_stream_open(error)) ||
      !(bench->memory = device_allocate(bench_layout(bench, capacity, detector, NULL), error)) ||
      !(bench->pinned = device_allocate_pinned(
            outputs_bytes + inputs_bytes + 4 * (size_t)bench->launch.word_room, error)))
    return false;
  bench->launch.detector = gpu->detector;
  bench->conditions = detector->id;
  bench->launch.outputs = bench->pinned;
  bench->inputs = (LaunchInput *)((char *)bench->pinned + outputs_bytes);
  bench->launch.words = (uint32_t *)((char *)bench->inputs + inputs_bytes);
  Workspace *workspaces = allocate(bench->slots, sizeof *workspaces);
  bench_layout(bench, capacity, detector, workspaces);
  device_upload(bench->stream, (void *)bench->launch.workspaces, workspaces,
                bench->slots * sizeof *workspaces);
  bool ok = device_wait(bench->stream, NULL, error);
  free(workspaces);
  return ok;
}

static void bench_close(Bench *bench) {
  if (bench->stream)
    device_stream_close(bench->stream);
  if (bench->memory)
    device_free(bench->memory);
  if (bench->pinned)
    device_free_pinned(bench->pinned);
  *bench = (Bench){0};
}

// Copies the inputs up, with one copy for those that follow each other in memory, and runs every stage.
static bool bench_run(Bench *bench, const Gpu *gpu, const Input *inputs, uint32_t count, uint64_t *stage_ns,
                      Error *error) {
  uint64_t at = 0;
  for (uint32_t i = 0, first = 0; i < count; i++) {
    bench->inputs[i] = (LaunchInput){at, (uint32_t)inputs[i].size, inputs[i].products, inputs[i].format};
    at += inputs[i].size;
    if (i + 1 < count && inputs[i + 1].bytes == inputs[i].bytes + inputs[i].size)
      continue;
    uint64_t start = bench->inputs[first].at;
    if (at > start)
      device_upload(bench->stream, (void *)(bench->launch.raw + start), inputs[first].bytes, at - start);
    first = i + 1;
  }
  device_upload(bench->stream, (void *)bench->launch.inputs, bench->inputs, count * sizeof(LaunchInput));
  bench->launch.events = count;
  for (Step step = {0}; step.stage != STAGE_COUNT; step = step_after(step, gpu->pass_count))
    device_launch(bench->stream, bench->launch, step);
  return device_wait(bench->stream, stage_ns, error);
}

#define VIEW_COLUMN(table, type, name)      \
  result.tables.table.name = (type *)words; \
  words += result.summary.table;
#define VIEW_TABLE(Type, table, COLUMNS, table_products) \
  if (table_wanted(table_products, result.products)) {   \
    COLUMNS(VIEW_COLUMN)                                 \
  }

static Result bench_result(const Bench *bench, uint32_t slot) {
  Result result = {.summary = bench->launch.outputs[slot].summary,
                   .products = bench->inputs[slot].products,
                   .conditions = bench->conditions};
  uint32_t *words = bench->launch.words + bench->launch.outputs[slot].first_word;
  RESULT_TABLES(VIEW_TABLE)
  return result;
}

typedef struct {
  Deliver deliver;
  void *context;
} Receiver;

static bool run_alone(Stream *stream, const Input *input, size_t index, Receiver receiver, Error *error) {
  Gpu *gpu = stream->gpu;
  if (input->size > MOST_INPUT_BYTES) {
    Result result = result_error(REASON_INPUT_TOO_LARGE, input->size, MOST_INPUT_BYTES, input->products);
    receiver.deliver(receiver.context, index, &result);
    return true;
  }
  pthread_mutex_lock(&gpu->large_lock);
  bool ok = bench_run(&gpu->large, gpu, input, 1, stream->backend.stage_ns, error);
  if (ok) {
    Result result = bench_result(&gpu->large, 0);
    receiver.deliver(receiver.context, index, &result);
  }
  pthread_mutex_unlock(&gpu->large_lock);
  return ok;
}

// How many of the inputs fit into one launch.
static uint32_t bench_takes(const Bench *bench, const Input *inputs, size_t count) {
  uint32_t taken = 0;
  for (size_t bytes = 0; taken < count && taken < bench->slots; taken++) {
    bytes += inputs[taken].size;
    if (bytes > bench->raw_room || inputs[taken].size > MOST_INPUT_BYTES)
      break;
  }
  return taken;
}

static bool stream_run(Backend *backend, const Input *inputs, size_t count, Deliver deliver, void *context,
                       Error *error) {
  Stream *stream = (Stream *)backend;
  Bench *bench = &stream->bench;
  Receiver receiver = {deliver, context};
  bool ok = device_select(stream->gpu->device, error);
  for (size_t next = 0; ok && next < count;) {
    uint32_t taken = bench_takes(bench, inputs + next, count - next);
    if (taken == 0) {
      ok = run_alone(stream, &inputs[next], next, receiver, error);
      next++;
      continue;
    }
    ok = bench_run(bench, stream->gpu, inputs + next, taken, backend->stage_ns, error);
    for (uint32_t slot = 0; ok && slot < taken; slot++, next++) {
      const LaunchOutput *output = &bench->launch.outputs[slot];
      if (output->first_word == NONE || summary_outgrew_workspace(&output->summary)) {
        ok = run_alone(stream, &inputs[next], next, receiver, error);
      } else {
        Result result = bench_result(bench, slot);
        deliver(context, next, &result);
      }
    }
  }
  return ok;
}

static void stream_close(Backend *backend) {
  bench_close(&((Stream *)backend)->bench);
}

static Bench regular_bench(uint32_t slots) {
  // Two slots' worth more lets a small batch hold an event well above the average.
  return (Bench){.slots = slots,
                 .raw_room = (slots + 2) * (size_t)RAW_BYTES_PER_EVENT,
                 .launch.word_room = (slots + 2) * WORDS_PER_EVENT};
}

// Enough events in each stream to fill the device, so that another stream's copies cost no time; or as many
// as the memory allows.
static bool plan_slots(Gpu *gpu, const Detector *detector, GpuOptions options, uint32_t *slots,
                       Error *error) {
  Bench one = regular_bench(1);
  size_t slot_bytes = bench_layout(&one, capacity_regular(detector), detector, NULL);
  size_t fixed = detector->bytes + bench_layout(&gpu->large, capacity_large(), detector, NULL);
  size_t allowed = (size_t)((double)gpu->info.free_bytes * options.memory_share),
         least = fixed + options.streams * slot_bytes;
  if (allowed < least)
    return fail(error, "%u streams need %zu MB, and --gpu-memory allows %zu MB", options.streams, least >> 20,
                allowed >> 20);
  *slots = min_u32(min_u32(max_u32(gpu->info.resident_blocks, 1), MOST_BATCH),
                   (uint32_t)((allowed - fixed) / slot_bytes / options.streams));
  return true;
}

static bool reserve(Gpu *gpu, const Detector *detector, GpuOptions options, Error *error) {
  Summary most_rows = layout_most_rows(capacity_large(), detector);
  gpu->large = (Bench){.slots = 1,
                       .raw_room = MOST_INPUT_BYTES,
                       .launch.word_room = launch_output_words(&most_rows, PRODUCT_ALL)};
  uint32_t slots;
  if (!device_select(gpu->device, error) || !device_describe(gpu->device, &gpu->info, error) ||
      !plan_slots(gpu, detector, options, &slots, error) ||
      !(gpu->detector = device_allocate(detector->bytes, error)) ||
      !bench_open(&gpu->large, gpu, capacity_large(), detector, error))
    return false;
  device_upload(gpu->large.stream, gpu->detector, detector, detector->bytes);
  // An empty event shows that the device works, and makes it load the kernels now.
  uint64_t unused[STAGE_COUNT] = {0};
  bool ok = bench_run(&gpu->large, gpu, &(Input){.format = FORMAT_PIXELS}, 1, unused, error);
  for (unsigned i = 0; ok && i < options.streams; i++) {
    gpu->streams[i] =
        (Stream){{.run = stream_run, .close = stream_close, .detector = detector, .best_batch = slots},
                 gpu,
                 regular_bench(slots)};
    ok = bench_open(&gpu->streams[i].bench, gpu, capacity_regular(detector), detector, error);
  }
  return ok;
}

Gpu *gpu_open(int device, const Detector *detector, GpuOptions options, Error *error) {
  Gpu *gpu = allocate(1, sizeof *gpu);
  *gpu = (Gpu){.device = device,
               .pass_count = detector->pass_count,
               .streams = allocate(options.streams, sizeof(Stream)),
               .stream_count = options.streams};
  pthread_mutex_init(&gpu->large_lock, NULL);
  if (reserve(gpu, detector, options, error))
    return gpu;
  error_set(error, "GPU %d: %s", device, error->text);
  gpu_close(gpu);
  return NULL;
}

void gpu_close(Gpu *gpu) {
  for (unsigned i = 0; i < gpu->stream_count; i++)
    bench_close(&gpu->streams[i].bench);
  bench_close(&gpu->large);
  if (gpu->detector)
    device_free(gpu->detector);
  pthread_mutex_destroy(&gpu->large_lock);
  free(gpu->streams);
  free(gpu);
}
