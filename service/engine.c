#include "service/engine.h"

#include "base/system.h"

bool engine_plan(EngineOptions *options, int *gpus, Error *error) {
  if (!isa_resolve(&options->isa, error))
    return false;
  if (options->workers == 0)
    options->workers = options->cpus.count ? options->cpus.count : cpu_count();
  *gpus = options->backend == BACKEND_CPU ? 0 : gpu_count(error);
  return *gpus > 0 || options->backend != BACKEND_CUDA;
}
