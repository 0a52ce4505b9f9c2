#include "gpu/gpu.h"

#include "gpu/device.h"
#include "reco/layout.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_BATCH = 256 };

// The room that a batch has for each of its events, and for their results: that of one with half the pixels
// and clusters that the regular workspace holds.
static size_t raw_bytes_per_event(const Detector *detector) {
  return detector->usual_pixels / 2 *
         (detector->readout == READOUT_CMS ? sizeof(uint32_t) : sizeof(PixelRecord));
}

static uint32_t words_per_event(const Detector *detector) {
  uint32_t hits = detector->usual_clusters / 2;
  return launch_output_words(&(Summary){.hits = hits, .tracks = hits / 10, .track_hits = hits}, PRODUCT_ALL);
}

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
} Rack;

typedef struct {
  Backend backend;
  Gpu *gpu;
  Rack rack;
  HighWater high_water;
} Stream;

struct Gpu {
  int device;
  DeviceInfo info;
  Stream *streams;
  unsigned stream_count;
  Rack large; // for one event at a time, of any stream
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

// Lays a rack out in its device memory, or measures it if there are no workspaces to fill in. Returns the
// bytes.
static size_t rack_layout(Rack *rack, const Detector *detector, Workspace *workspaces) {
  Capacity capacity = rack->is_large ? capacity_large() : capacity_regular(detector);
  Carver carver = {.base = workspaces ? rack->memory : NULL, .on_array = device_on_array};
  rack->launch.detector = carve(&carver, 1, detector->bytes);
  rack->launch.workspaces = carve(&carver, sizeof(Workspace), rack->slots);
  rack->launch.inputs = carve(&carver, sizeof(LaunchInput), rack->slots);
  rack->launch.words_taken = carve(&carver, sizeof(uint32_t), 1);
  rack->launch.raw = carve(&carver, 1, rack->raw_room);
  for (uint32_t slot = 0; slot < rack->slots; slot++) {
    Workspace unused;
    carver.end = layout_workspace(workspaces ? &workspaces[slot] : &unused, carver, capacity, detector);
  }
  return carver.end;
}

// A detector that needs more than the first one did gets fewer slots, and new memory only if one is too many.
static bool rack_find_memory(Rack *rack, const Detector *detector, Error *error) {
  rack->slots = rack->most_slots;
  while (rack->memory && rack->slots > 1 && rack_layout(rack, detector, NULL) > rack->bytes)
    rack->slots--;
  size_t bytes = rack_layout(rack, detector, NULL);
  if (rack->memory && bytes <= rack->bytes)
    return true;
  if (rack->memory)
    device_free(rack->memory);
  return (rack->memory = device_allocate(rack->bytes = bytes, error));
}

// Two slots' worth more lets a small batch hold an event well above the average.
static bool rack_find_pinned(Rack *rack, const Detector *detector, Error *error) {
  Summary most_rows = layout_most_rows(capacity_large(), detector);
  uint32_t words = rack->is_large ? launch_output_words(&most_rows, PRODUCT_ALL)
                                  : (rack->most_slots + 2) * words_per_event(detector);
  if (words <= rack->launch.word_room)
    return true;
  if (rack->pinned)
    device_free_pinned(rack->pinned);
  size_t outputs_bytes = rack->most_slots * sizeof(LaunchOutput),
         inputs_bytes = rack->most_slots * sizeof(LaunchInput);
  if (!(rack->pinned = device_allocate_pinned(outputs_bytes + inputs_bytes + 4 * (size_t)words, error)))
    return false;
  rack->launch.word_room = words;
  rack->launch.outputs = rack->pinned;
  rack->inputs = (LaunchInput *)((char *)rack->pinned + outputs_bytes);
  rack->launch.words = (uint32_t *)((char *)rack->inputs + inputs_bytes);
  return true;
}

// Makes the rack ready for the events of a detector.
static bool rack_prepare(Rack *rack, const Detector *detector, Error *error) {
  if (rack->stream && rack->conditions == detector->id)
    return true;
  if ((!rack->stream && !(rack->stream = device_stream_open(error))) ||
      !rack_find_memory(rack, detector, error) || !rack_find_pinned(rack, detector, error))
    return false;
  rack->conditions = detector->id;
  rack->pass_count = detector->pass_count;
  Workspace *workspaces = allocate(rack->slots, sizeof *workspaces);
  rack_layout(rack, detector, workspaces);
  device_upload(rack->stream, (void *)rack->launch.detector, detector, detector->bytes);
  device_upload(rack->stream, (void *)rack->launch.workspaces, workspaces, rack->slots * sizeof *workspaces);
  bool ok = device_wait(rack->stream, NULL, error);
  free(workspaces);
  return ok;
}

static void rack_close(Rack *rack) {
  if (rack->stream)
    device_stream_close(rack->stream);
  if (rack->memory)
    device_free(rack->memory);
  if (rack->pinned)
    device_free_pinned(rack->pinned);
  *rack = (Rack){0};
}

// Copies the inputs up, with one copy for those that follow each other in memory, and runs every stage.
static bool rack_run(Rack *rack, const Input *inputs, uint32_t count, uint64_t *stage_ns, Error *error) {
  uint64_t at = 0;
  for (uint32_t i = 0, first = 0; i < count; i++) {
    rack->inputs[i] = (LaunchInput){at, (uint32_t)inputs[i].size, inputs[i].products, inputs[i].format};
    at += inputs[i].size;
    if (i + 1 < count && inputs[i + 1].bytes == inputs[i].bytes + inputs[i].size)
      continue;
    uint64_t start = rack->inputs[first].at;
    if (at > start)
      device_upload(rack->stream, (void *)(rack->launch.raw + start), inputs[first].bytes, at - start);
    first = i + 1;
  }
  device_upload(rack->stream, (void *)rack->launch.inputs, rack->inputs, count * sizeof(LaunchInput));
  rack->launch.events = count;
  for (Step step = {0}; step.stage != STAGE_COUNT; step = step_after(step, rack->pass_count))
    device_launch(rack->stream, rack->launch, step);
  return device_wait(rack->stream, stage_ns, error);
}

#define VIEW_COLUMN(table, type, name)      \
  result.tables.table.name = (type *)words; \
  words += result.summary.table;
#define VIEW_TABLE(Type, table, COLUMNS, table_products) \
  if (table_wanted(table_products, result.products)) {   \
    COLUMNS(VIEW_COLUMN)                                 \
  }

static Result rack_result(const Rack *rack, uint32_t slot) {
  Result result = {.summary = rack->launch.outputs[slot].progress.summary,
                   .products = rack->inputs[slot].products,
                   .conditions = rack->conditions};
  uint32_t *words = rack->launch.words + rack->launch.outputs[slot].first_word;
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
  bool ok = rack_prepare(&gpu->large, detector_of(stream, input), error) &&
            rack_run(&gpu->large, input, 1, stream->backend.stage_ns, error);
  if (ok) {
    high_water_note(&stream->high_water, &gpu->large.launch.outputs[0].progress, true);
    Result result = rack_result(&gpu->large, 0);
    receiver.deliver(receiver.context, index, &result);
  }
  pthread_mutex_unlock(&gpu->large_lock);
  return ok;
}

// How many of the inputs fit into one launch, which has one detector.
static uint32_t rack_takes(const Stream *stream, const Input *inputs, size_t count) {
  const Rack *rack = &stream->rack;
  uint32_t taken = 0;
  for (size_t bytes = 0; taken < count && taken < rack->slots; taken++) {
    bytes += inputs[taken].size;
    if (bytes > rack->raw_room || inputs[taken].size > MOST_INPUT_BYTES ||
        detector_of(stream, &inputs[taken])->id != rack->conditions)
      break;
  }
  return taken;
}

static bool stream_run(Backend *backend, const Input *inputs, size_t count, Deliver deliver, void *context,
                       Error *error) {
  Stream *stream = (Stream *)backend;
  Rack *rack = &stream->rack;
  Receiver receiver = {deliver, context};
  bool ok = device_select(stream->gpu->device, error);
  for (size_t next = 0; ok && next < count;) {
    if (!rack_prepare(rack, detector_of(stream, &inputs[next]), error))
      return false;
    uint32_t taken = rack_takes(stream, inputs + next, count - next);
    if (taken == 0) {
      ok = run_alone(stream, &inputs[next], next, receiver, error);
      next++;
      continue;
    }
    ok = rack_run(rack, inputs + next, taken, backend->stage_ns, error);
    for (uint32_t slot = 0; ok && slot < taken; slot++, next++) {
      const LaunchOutput *output = &rack->launch.outputs[slot];
      if (output->first_word == NONE || summary_outgrew_workspace(&output->progress.summary)) {
        ok = run_alone(stream, &inputs[next], next, receiver, error);
      } else {
        high_water_note(&stream->high_water, &output->progress, false);
        Result result = rack_result(rack, slot);
        deliver(context, next, &result);
      }
    }
  }
  return ok;
}

static void stream_close(Backend *backend) {
  rack_close(&((Stream *)backend)->rack);
}

static Rack regular_rack(const Detector *detector, uint32_t slots) {
  return (Rack){.slots = slots, .most_slots = slots, .raw_room = (slots + 2) * raw_bytes_per_event(detector)};
}

// Enough events in each stream to fill the device, so that another stream's copies cost no time; or as many
// as the memory allows.
static bool plan_slots(Gpu *gpu, const Detector *detector, GpuOptions options, uint32_t *slots,
                       Error *error) {
  Rack one = regular_rack(detector, 1);
  size_t slot_bytes = rack_layout(&one, detector, NULL);
  size_t fixed = rack_layout(&gpu->large, detector, NULL);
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
  gpu->large = (Rack){.is_large = true, .slots = 1, .most_slots = 1, .raw_room = MOST_INPUT_BYTES};
  uint32_t slots;
  if (!device_select(gpu->device, error) || !device_describe(gpu->device, &gpu->info, error) ||
      !plan_slots(gpu, detector, options, &slots, error) || !rack_prepare(&gpu->large, detector, error))
    return false;
  // An empty event shows that the device works, and makes it load the kernels now.
  uint64_t unused[STAGE_COUNT] = {0};
  bool ok = rack_run(&gpu->large, &(Input){.format = FORMAT_PIXELS}, 1, unused, error);
  for (unsigned i = 0; ok && i < options.streams; i++) {
    gpu->streams[i] =
        (Stream){{.run = stream_run, .close = stream_close, .detector = detector, .best_batch = slots},
                 gpu,
                 .rack = regular_rack(detector, slots)};
    ok = rack_prepare(&gpu->streams[i].rack, detector, error);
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
    rack_close(&gpu->streams[i].rack);
  rack_close(&gpu->large);
  pthread_mutex_destroy(&gpu->large_lock);
  free(gpu->streams);
  free(gpu);
}
