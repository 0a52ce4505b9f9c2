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

// A stream with the memory for a batch, and its own copy of the detector that this is laid out for.
typedef struct {
  DeviceStream *stream;
  Launch launch;
  bool is_large;
  uint32_t slots, most_slots, pass_count;
  uint64_t conditions;
  size_t raw_room, bytes;
  void *memory, *pinned;
  LaunchInput *inputs; // pinned
} Bench;

typedef struct {
  Backend backend;
  Gpu *gpu;
  Bench bench;
  HighWater high_water;
} Stream;

struct Gpu {
  int device;
  DeviceInfo info;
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

HighWater *gpu_high_water(Backend *stream) {
  return &((Stream *)stream)->high_water;
}

bool gpu_pin(Gpu *gpu, void *memory, size_t bytes, Error *error) {
  return device_select(gpu->device, error) && device_pin(memory, bytes, error);
}

// Lays a bench out in its device memory, or measures it if there are no workspaces to fill in. Returns the
// bytes.
static size_t bench_layout(Bench *bench, const Detector *detector, Workspace *workspaces) {
  Capacity capacity = bench->is_large ? capacity_large() : capacity_regular(detector);
  Carver carver = {.base = workspaces ? bench->memory : NULL, .on_array = device_on_array};
  bench->launch.detector = carve(&carver, 1, detector->bytes);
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

// A detector that needs more than the first one did gets fewer slots, and new memory only if one is too many.
static bool bench_find_memory(Bench *bench, const Detector *detector, Error *error) {
  bench->slots = bench->most_slots;
  while (bench->memory && bench->slots > 1 && bench_layout(bench, detector, NULL) > bench->bytes)
    bench->slots--;
  size_t bytes = bench_layout(bench, detector, NULL);
  if (bench->memory && bytes <= bench->bytes)
    return true;
  if (bench->memory)
    device_free(bench->memory);
  return (bench->memory = device_allocate(bench->bytes = bytes, error));
}

// Two slots' worth more lets a small batch hold an event well above the average.
static bool bench_find_pinned(Bench *bench, const Detector *detector, Error *error) {
  Summary most_rows = layout_most_rows(capacity_large(), detector);
  uint32_t words = bench->is_large ? launch_output_words(&most_rows, PRODUCT_ALL)
                                   : (bench->most_slots + 2) * WORDS_PER_EVENT;
  if (words <= bench->launch.word_room)
    return true;
  if (bench->pinned)
    device_free_pinned(bench->pinned);
  size_t outputs_bytes = bench->most_slots * sizeof(LaunchOutput),
         inputs_bytes = bench->most_slots * sizeof(LaunchInput);
  if (!(bench->pinned = device_allocate_pinned(outputs_bytes + inputs_bytes + 4 * (size_t)words, error)))
    return false;
  bench->launch.word_room = words;
  bench->launch.outputs = bench->pinned;
  bench->inputs = (LaunchInput *)((char *)bench->pinned + outputs_bytes);
  bench->launch.words = (uint32_t *)((char *)bench->inputs + inputs_bytes);
  return true;
}

// Makes the bench ready for the events of a detector.
static bool bench_prepare(Bench *bench, const Detector *detector, Error *error) {
  if (bench->stream && bench->conditions == detector->id)
    return true;
  if ((!bench->stream && !(bench->stream = device_stream_open(error))) ||
      !bench_find_memory(bench, detector, error) || !bench_find_pinned(bench, detector, error))
    return false;
  bench->conditions = detector->id;
  bench->pass_count = detector->pass_count;
  Workspace *workspaces = allocate(bench->slots, sizeof *workspaces);
  bench_layout(bench, detector, workspaces);
  device_upload(bench->stream, (void *)bench->launch.detector, detector, detector->bytes);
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
static bool bench_run(Bench *bench, const Input *inputs, uint32_t count, uint64_t *stage_ns, Error *error) {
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
  for (Step step = {0}; step.stage != STAGE_COUNT; step = step_after(step, bench->pass_count))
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
  Result result = {.summary = bench->launch.outputs[slot].progress.summary,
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

static const Detector *detector_of(const Stream *stream, const Input *input) {
  return input->detector ? input->detector : stream->backend.detector;
}

static bool run_alone(Stream *stream, const Input *input, size_t index, Receiver receiver, Error *error) {
  Gpu *gpu = stream->gpu;
  if (input->size > MOST_INPUT_BYTES) {
    Result result = result_error(REASON_INPUT_TOO_LARGE, input->size, MOST_INPUT_BYTES, input->products);
    receiver.deliver(receiver.context, index, &result);
    return true;
  }
  pthread_mutex_lock(&gpu->large_lock);
  bool ok = bench_prepare(&gpu->large, detector_of(stream, input), error) &&
            bench_run(&gpu->large, input, 1, stream->backend.stage_ns, error);
  if (ok) {
    high_water_note(&stream->high_water, &gpu->large.launch.outputs[0].progress, true);
    Result result = bench_result(&gpu->large, 0);
    receiver.deliver(receiver.context, index, &result);
  }
  pthread_mutex_unlock(&gpu->large_lock);
  return ok;
}

// How many of the inputs fit into one launch, which has one detector.
static uint32_t bench_takes(const Stream *stream, const Input *inputs, size_t count) {
  const Bench *bench = &stream->bench;
  uint32_t taken = 0;
  for (size_t bytes = 0; taken < count && taken < bench->slots; taken++) {
    bytes += inputs[taken].size;
    if (bytes > bench->raw_room || inputs[taken].size > MOST_INPUT_BYTES ||
        detector_of(stream, &inputs[taken])->id != bench->conditions)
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
    if (!bench_prepare(bench, detector_of(stream, &inputs[next]), error))
      return false;
    uint32_t taken = bench_takes(stream, inputs + next, count - next);
    if (taken == 0) {
      ok = run_alone(stream, &inputs[next], next, receiver, error);
      next++;
      continue;
    }
    ok = bench_run(bench, inputs + next, taken, backend->stage_ns, error);
    for (uint32_t slot = 0; ok && slot < taken; slot++, next++) {
      const LaunchOutput *output = &bench->launch.outputs[slot];
      if (output->first_word == NONE || summary_outgrew_workspace(&output->progress.summary)) {
        ok = run_alone(stream, &inputs[next], next, receiver, error);
      } else {
        high_water_note(&stream->high_water, &output->progress, false);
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
  return (Bench){.slots = slots, .most_slots = slots, .raw_room = (slots + 2) * (size_t)RAW_BYTES_PER_EVENT};
}

// Enough events in each stream to fill the device, so that another stream's copies cost no time; or as many
// as the memory allows.
static bool plan_slots(Gpu *gpu, const Detector *detector, GpuOptions options, uint32_t *slots,
                       Error *error) {
  Bench one = regular_bench(1);
  size_t slot_bytes = bench_layout(&one, detector, NULL);
  size_t fixed = bench_layout(&gpu->large, detector, NULL);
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
  gpu->large = (Bench){.is_large = true, .slots = 1, .most_slots = 1, .raw_room = MOST_INPUT_BYTES};
  uint32_t slots;
  if (!device_select(gpu->device, error) || !device_describe(gpu->device, &gpu->info, error) ||
      !plan_slots(gpu, detector, options, &slots, error) || !bench_prepare(&gpu->large, detector, error))
    return false;
  // An empty event shows that the device works, and makes it load the kernels now.
  uint64_t unused[STAGE_COUNT] = {0};
  bool ok = bench_run(&gpu->large, &(Input){.format = FORMAT_PIXELS}, 1, unused, error);
  for (unsigned i = 0; ok && i < options.streams; i++) {
    gpu->streams[i] =
        (Stream){{.run = stream_run, .close = stream_close, .detector = detector, .best_batch = slots},
                 gpu,
                 .bench = regular_bench(slots)};
    ok = bench_prepare(&gpu->streams[i].bench, detector, error);
  }
  return ok;
}

Gpu *gpu_open(int device, const Detector *detector, GpuOptions options, Error *error) {
  Gpu *gpu = allocate(1, sizeof *gpu);
  *gpu = (Gpu){.device = device,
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
  pthread_mutex_destroy(&gpu->large_lock);
  free(gpu->streams);
  free(gpu);
}
