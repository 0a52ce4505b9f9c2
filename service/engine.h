// What a user chooses about the back ends. It has no pointers, so that worker processes can be given a copy.
#ifndef SERVICE_ENGINE_H
#define SERVICE_ENGINE_H

#include "cpu_fallback/cpu.h"
#include "gpu/gpu.h"
#include "service/cpu_list.h"

typedef enum { BACKEND_AUTO, BACKEND_CPU, BACKEND_CUDA } BackendChoice;

typedef struct {
  BackendChoice backend;
  Isa isa;
  unsigned workers; // CPU threads
  GpuOptions gpu;
  double recheck_share; // of a daemon's GPU events, which are run on the CPU too
  CpuList cpus;         // of a daemon's workers
} EngineOptions;

// Settles the instruction set and the number of workers, and counts the GPUs to use. Where `auto` finds
// none, it succeeds and leaves the reason in the error.
bool engine_plan(EngineOptions *options, int *gpus, Error *error);

#endif
