// device.h in CUDA, and the kernels.
#include "gpu/primitives.cuh"

#include "gpu/device.h"
#include "gpu/kernels.h"

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

// The fit keeps its matrices in registers, of which a block of 256 threads can have 255 each.
static constexpr __host__ __device__ unsigned block_threads(Stage stage) {
  return stage == STAGE_FIT ? 256 : MOST_BLOCK_WARPS * WARP_THREADS;
}

template <Stage stage>
static __global__ void __launch_bounds__(block_threads(stage), 1)
    kernel(const __grid_constant__ Launch launch, Step step) {
  kernel_body(stage, &launch, step);
}

enum { MOST_LAUNCHES = STAGE_COUNT + 3 * MOST_PASSES };

struct DeviceStream {
  cudaStream_t stream;
  cudaEvent_t marks[MOST_LAUNCHES + 1]; // before the first launch and after each
  cudaEvent_t done;
  Stage stages[MOST_LAUNCHES];
  unsigned launches;
  bool failed;
  Error failure;
};

static bool checked(cudaError_t code, const char *call, int line, Error *error) {
  return code == cudaSuccess || fail(error, "%s: %s (%s, device.cu:%d)", cudaGetErrorName(code),
                                     cudaGetErrorString(code), call, line);
}

#define CHECK(call, error) checked(call, #call, __LINE__, error)

// Nothing more is queued after a failure.
#define QUEUE(stream, call) ((stream)->failed = (stream)->failed || !CHECK(call, &(stream)->failure))

// For calls that release something: after a fault they fail too, and that is only worth a line.
#define RELEASE(call)                               \
  do {                                              \
    Error error;                                    \
    if (!CHECK(call, &error))                       \
      fprintf(stderr, "pixseed: %s\n", error.text); \
  } while (0)

void (*const device_on_array)(void *, size_t) = nullptr;

int device_count(Error *why_none) {
  int count = 0; // left unwritten where there is no driver
  cudaError_t code = cudaGetDeviceCount(&count);
  if (code != cudaSuccess || count == 0)
    error_set(why_none, "no CUDA device is usable: %s (%s)", cudaGetErrorString(code),
              cudaGetErrorName(code));
  return code == cudaSuccess ? count : 0;
}

bool device_select(int index, Error *error) {
  return CHECK(cudaSetDevice(index), error);
}

bool device_describe(int index, DeviceInfo *info, Error *error) {
  cudaDeviceProp properties;
  size_t total;
  int blocks_per_processor;
  // The occupancy query also fails where the binary has no code for the device.
  if (!CHECK(cudaGetDeviceProperties(&properties, index), error) ||
      !CHECK(cudaMemGetInfo(&info->free_bytes, &total), error) ||
      !CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_processor, kernel<STAGE_SEED>,
                                                           block_threads(STAGE_SEED), 0),
             error))
    return false;
  snprintf(info->name, sizeof info->name, "%s", properties.name);
  info->resident_blocks = static_cast<uint32_t>(properties.multiProcessorCount * blocks_per_processor);
  return true;
}

void *device_allocate(size_t bytes, Error *error) {
  void *memory = nullptr;
  return CHECK(cudaMalloc(&memory, bytes), error) ? memory : nullptr;
}

void device_free(void *memory) {
  RELEASE(cudaFree(memory));
}

// With unified addressing, which every supported system has, pinned memory is mapped at its own address.
void *device_allocate_pinned(size_t bytes, Error *error) {
  void *memory = nullptr;
  return CHECK(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), error) ? memory : nullptr;
}

void device_free_pinned(void *memory) {
  RELEASE(cudaFreeHost(memory));
}

bool device_pin(void *memory, size_t bytes, Error *error) {
  cudaError_t code = cudaHostRegister(memory, bytes, cudaHostRegisterPortable);
  if (code != cudaSuccess)
    cudaGetLastError(); // the device still works, so the next launch must not report this
  return checked(code, "cudaHostRegister", __LINE__, error);
}

DeviceStream *device_stream_open(Error *error) {
  auto *stream = static_cast<DeviceStream *>(allocate(1, sizeof(DeviceStream)));
  QUEUE(stream, cudaStreamCreateWithFlags(&stream->stream, cudaStreamNonBlocking));
  // A blocking event lets the waiting thread sleep, and leaves its core to a CPU worker.
  QUEUE(stream, cudaEventCreateWithFlags(&stream->done, cudaEventBlockingSync | cudaEventDisableTiming));
  for (cudaEvent_t &mark : stream->marks)
    QUEUE(stream, cudaEventCreate(&mark));
  if (!stream->failed)
    return stream;
  *error = stream->failure;
  device_stream_close(stream);
  return nullptr;
}

void device_stream_close(DeviceStream *stream) {
  for (cudaEvent_t mark : stream->marks)
    if (mark)
      RELEASE(cudaEventDestroy(mark));
  if (stream->done)
    RELEASE(cudaEventDestroy(stream->done));
  if (stream->stream)
    RELEASE(cudaStreamDestroy(stream->stream));
  free(stream);
}

void device_upload(DeviceStream *stream, void *target, const void *source, size_t bytes) {
  QUEUE(stream, cudaMemcpyAsync(target, source, bytes, cudaMemcpyHostToDevice, stream->stream));
}

#define KERNEL_ADDRESS(constant, name) reinterpret_cast<const void *>(kernel<STAGE_##constant>),

void device_launch(DeviceStream *stream, Launch launch, Step step) {
  static const void *const kernels[STAGE_COUNT] = {STAGES(KERNEL_ADDRESS)};
  void *arguments[] = {&launch, &step};
  if (stream->launches == 0)
    QUEUE(stream, cudaEventRecord(stream->marks[0], stream->stream));
  QUEUE(stream, cudaLaunchKernel(kernels[step.stage], dim3(launch.events), dim3(block_threads(step.stage)),
                                 arguments, 0, stream->stream));
  stream->stages[stream->launches++] = step.stage;
  QUEUE(stream, cudaEventRecord(stream->marks[stream->launches], stream->stream));
}

bool device_wait(DeviceStream *stream, uint64_t stage_ns[STAGE_COUNT], Error *error) {
  QUEUE(stream, cudaEventRecord(stream->done, stream->stream));
  QUEUE(stream, cudaEventSynchronize(stream->done));
  for (unsigned i = 0; i < stream->launches; i++) {
    float milliseconds = 0;
    QUEUE(stream, cudaEventElapsedTime(&milliseconds, stream->marks[i], stream->marks[i + 1]));
    stage_ns[stream->stages[i]] += static_cast<uint64_t>(milliseconds * 1e6f);
  }
  stream->launches = 0;
  if (stream->failed)
    *error = stream->failure;
  return !stream->failed;
}
