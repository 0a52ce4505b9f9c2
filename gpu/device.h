// The thin layer under the GPU back end. device.cu implements it with CUDA, and the tests on their
// many-thread executor.
#ifndef GPU_DEVICE_H
#define GPU_DEVICE_H

#include "gpu/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "base/error.h"

typedef struct {
  char name[256];
  size_t free_bytes;
  uint32_t resident_blocks; // how many events the device works on at once
} DeviceInfo;

typedef struct DeviceStream DeviceStream;

// With no usable device it returns 0 and says why.
int device_count(Error *why_none);

// Makes a device the one that this thread's later calls use.
bool device_select(int index, Error *error);
bool device_describe(int index, DeviceInfo *info, Error *error);

// Device memory; and pinned host memory, which kernels can reach at the same address.
void *device_allocate(size_t bytes, Error *error);
void device_free(void *memory);
void *device_allocate_pinned(size_t bytes, Error *error);
void device_free_pinned(void *memory);

// NULL, or a function to call for each array that is laid out in device memory.
extern void (*const device_on_array)(void *array, size_t bytes);

// Pins memory that the caller owns, so that copies from it overlap kernels.
bool device_pin(void *memory, size_t bytes, Error *error);

DeviceStream *device_stream_open(Error *error);
void device_stream_close(DeviceStream *stream);

// These two only queue their work. The first failure among them is what device_wait reports.
void device_upload(DeviceStream *stream, void *target, const void *source, size_t bytes);
void device_launch(DeviceStream *stream, Launch launch, Step step);

// Waits for the stream, and adds each launch's time to its stage's. After false, nothing on this device can
// be trusted until the process is replaced.
bool device_wait(DeviceStream *stream, uint64_t stage_ns[STAGE_COUNT], Error *error);

#ifdef __cplusplus
}
#endif

#endif
