// gpu.h for a build without the CUDA toolkit: there is no device, so nothing past gpu_open is ever reached.
#include "gpu/gpu.h"

int gpu_count(Error *why_none) {
  error_set(why_none, "this build has no CUDA");
  return 0;
}

Gpu *gpu_open(int device, const Detector *detector, GpuOptions options, Error *error) {
  (void)device;
  (void)detector;
  (void)options;
  gpu_count(error);
  return NULL;
}

void gpu_close(Gpu *gpu) {
  (void)gpu;
}

const char *gpu_name(const Gpu *gpu) {
  (void)gpu;
  return "";
}

Backend *gpu_stream(Gpu *gpu, unsigned index) {
  (void)gpu;
  (void)index;
  return NULL;
}

HighWater *gpu_high_water(Backend *stream) {
  (void)stream;
  return NULL;
}

bool gpu_pin(Gpu *gpu, void *memory, size_t bytes, Error *error) {
  (void)gpu;
  (void)memory;
  (void)bytes;
  return gpu_count(error) > 0;
}
