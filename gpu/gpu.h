// The GPU back end: a pool of streams on one device, each of which takes whole batches.
#ifndef GPU_GPU_H
#define GPU_GPU_H

#include "base/backend.h"
#include "base/high_water.h"

typedef struct {
  unsigned streams;
  double memory_share; // of the device's free memory, the most that is reserved
} GpuOptions;

typedef struct Gpu Gpu;

// With no usable device it returns 0 and says why.
int gpu_count(Error *why_none);

// Reserves all the memory that the device's streams will use with a detector like this one.
Gpu *gpu_open(int device, const Detector *detector, GpuOptions options, Error *error);

void gpu_close(Gpu *gpu);

const char *gpu_name(const Gpu *gpu);

// Stream `index`, for one thread. gpu_close closes those that are still open.
Backend *gpu_stream(Gpu *gpu, unsigned index);

// The marks of such a stream. Its thread may clear them.
HighWater *gpu_high_water(Backend *stream);

// Pins the memory that inputs will lie in, for every device. Without that they are copied more slowly.
bool gpu_pin(Gpu *gpu, void *memory, size_t bytes, Error *error);

#endif
