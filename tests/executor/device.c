// gpu/device.h on the executor. The environment sets it up:
//   PIXSEED_TEST_GPUS      how many devices there are (default 0)
//   PIXSEED_TEST_THREADS   threads in a block (64)
//   PIXSEED_TEST_BLOCKS    the most blocks in a launch; with fewer than events, blocks stride (1000)
//   PIXSEED_TEST_SEED      of the order in which threads run (1)
//   PIXSEED_TEST_BARRIER   file.h:line of a barrier to leave out
// Like CUDA it does nothing until it is waited for, so a host that touches a buffer too early is caught.
#include "tests/executor/executor.h"

#include "base/buffer.h"
#include "gpu/device.h"
#include "gpu/kernels.h"

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, GUARD_BYTES = 64, MOST_POISON_BYTES = 1 << 20 };

typedef struct {
  void *target; // NULL for a launch
  const void *source;
  size_t bytes;
  Launch launch;
  Step step;
} Operation;

struct DeviceStream {
  Buffer operations;
  uint64_t launches;
};

static uint32_t setting(const char *name, uint32_t otherwise) {
  const char *text = getenv(name);
  return text ? (uint32_t)strtoul(text, NULL, 10) : otherwise;
}

static void guard_array(void *array, size_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(array, bytes); // of the guards of an earlier layout
  ASAN_POISON_MEMORY_REGION((char *)array + bytes, GUARD_BYTES);
}

void (*const device_on_array)(void *, size_t) = guard_array;

int device_count(Error *why_none) {
  error_set(why_none, "no device is emulated");
  return (int)setting("PIXSEED_TEST_GPUS", 0);
}

bool device_select(int index, Error *error) {
  return index < device_count(error);
}

bool device_describe(int index, DeviceInfo *info, Error *error) {
  *info = (DeviceInfo){"the executor", (size_t)16 << 30, 5};
  return device_select(index, error);
}

void *device_allocate(size_t bytes, Error *error) {
  char *memory = mmap(NULL, PAGE + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    error_set(error, "out of memory");
    return NULL;
  }
  memcpy(memory, &bytes, sizeof bytes);
  return memory + PAGE;
}

void device_free(void *memory) {
  size_t bytes;
  memcpy(&bytes, (char *)memory - PAGE, sizeof bytes);
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  munmap((char *)memory - PAGE, PAGE + bytes);
}

void *device_allocate_pinned(size_t bytes, Error *error) {
  return device_allocate(bytes, error);
}

void device_free_pinned(void *memory) {
  device_free(memory);
}

bool device_pin(void *memory, size_t bytes, Error *error) {
  return (memory && bytes > 0) || fail(error, "nothing to pin");
}

DeviceStream *device_stream_open(Error *error) {
  (void)error;
  return allocate(1, sizeof(DeviceStream));
}

void device_stream_close(DeviceStream *stream) {
  buffer_free(&stream->operations);
  free(stream);
}

void device_upload(DeviceStream *stream, void *target, const void *source, size_t bytes) {
  Operation operation = {.target = target, .source = source, .bytes = bytes};
  buffer_append(&stream->operations, &operation, sizeof operation);
}

void device_launch(DeviceStream *stream, Launch launch, Step step) {
  Operation operation = {.launch = launch, .step = step};
  buffer_append(&stream->operations, &operation, sizeof operation);
}

#define POISON_ARRAY(type, name, length) \
  memset(workspace->name, byte,          \
         sizeof(type) * (length) < MOST_POISON_BYTES ? sizeof(type) * (length) : MOST_POISON_BYTES);

static void poison(const Workspace *workspace, const Detector *detector, int byte) {
  Capacity capacity = workspace->capacity;
  uint32_t cells = detector->cell_count, vertex_bins = detector->vertexing.bins;
  LASTING_ARRAYS(POISON_ARRAY)
  PIXEL_PHASE_ARRAYS(POISON_ARRAY)
  TRACK_PHASE_ARRAYS(POISON_ARRAY)
}

static void run_kernel(void *argument) {
  const Operation *operation = argument;
  kernel_body(operation->step.stage, &operation->launch, operation->step);
}

static bool perform(DeviceStream *stream, Operation *operation, Error *error) {
  if (operation->target)
    return memcpy(operation->target, operation->source, operation->bytes);
  const Launch *launch = &operation->launch;
  if (!launch->detector)
    return fail(error, "an illegal memory access was encountered");
  Schedule schedule = {
      min_u32(launch->events, setting("PIXSEED_TEST_BLOCKS", 1000)), setting("PIXSEED_TEST_THREADS", 64),
      (uint64_t)setting("PIXSEED_TEST_SEED", 1) << 32 | stream->launches++, getenv("PIXSEED_TEST_BARRIER")};
  for (uint32_t i = 0; operation->step.stage == STAGE_UNPACK && i < launch->events; i++)
    poison(&launch->workspaces[i], launch->detector, (i + setting("PIXSEED_TEST_SEED", 1)) % 2 ? 0xff : 0x5a);
  executor_launch(schedule, run_kernel, operation);
  return true;
}

bool device_wait(DeviceStream *stream, uint64_t stage_ns[STAGE_COUNT], Error *error) {
  bool ok = true;
  for (size_t at = 0; ok && at < stream->operations.size; at += sizeof(Operation)) {
    Operation *operation = (Operation *)(stream->operations.bytes + at);
    ok = perform(stream, operation, error);
    if (!operation->target)
      stage_ns[operation->step.stage]++;
  }
  stream->operations.size = 0;
  return ok;
}
