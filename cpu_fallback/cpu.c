#include "cpu_fallback/cpu.h"

#include "base/system.h"
#include "cpu_fallback/stages.h"
#include "reco/layout.h"

#include <stdlib.h>
#include <sys/mman.h>

// The large workspace is given back after this many events in a row have done without it.
enum { LARGE_IDLE_EVENTS = 256 };

const char *const isa_names[] = {"auto", "baseline", "avx2", "avx512", NULL};

typedef struct {
  Workspace workspace;
  void *memory;
  size_t bytes;
} Mapped;

typedef struct {
  Backend backend;
  const Detector *detector;
  const StageFunction *stages;
  Mapped regular, large;
  unsigned since_large;
} Cpu;

bool isa_resolve(Isa *isa, Error *error) {
  // What -march=x86-64-v3 and -v4 add, apart from what every CPU with these has too.
  bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma");
  bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  Isa best = avx512 ? ISA_AVX512 : avx2 ? ISA_AVX2 : ISA_BASELINE;
  if (*isa == ISA_AUTO)
    *isa = best;
  return *isa <= best ||
         fail(error, "this CPU lacks %s; the best that it has is %s", isa_names[*isa], isa_names[best]);
}

static bool map_workspace(Mapped *mapped, Capacity capacity, const Detector *detector) {
  mapped->bytes = layout_workspace(&mapped->workspace, (Carver){0}, capacity, detector);
  void *memory = mmap(NULL, mapped->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return false;
  mapped->memory = memory;
  layout_workspace(&mapped->workspace, (Carver){.base = memory}, capacity, detector);
  return true;
}

static void unmap_workspace(Mapped *mapped) {
  if (mapped->memory)
    munmap(mapped->memory, mapped->bytes);
  mapped->memory = NULL;
}

static Result reconstruct_in(Cpu *cpu, const Workspace *workspace, Input input) {
  Event event = {.detector = cpu->detector,
                 .memory = workspace,
                 .input = input.bytes,
                 .input_bytes = (uint32_t)input.size,
                 .format = input.format};
  uint64_t before = clock_ns();
  for (Step step = {0}; step.stage != STAGE_COUNT; step = step_after(step, cpu->detector->pass_count)) {
    cpu->stages[step.stage](event, step);
    uint64_t after = clock_ns();
    cpu->backend.stage_ns[step.stage] += after - before;
    before = after;
  }
  return (Result){workspace->progress->summary, input.products, workspace->tables,
                  .conditions = cpu->detector->id};
}

static Result reconstruct(Cpu *cpu, Input input) {
  if (input.size > MOST_INPUT_BYTES)
    return result_error(REASON_INPUT_TOO_LARGE, input.size, MOST_INPUT_BYTES, input.products);
  Result result = reconstruct_in(cpu, &cpu->regular.workspace, input);
  if (!summary_outgrew_workspace(&result.summary)) {
    if (++cpu->since_large == LARGE_IDLE_EVENTS)
      unmap_workspace(&cpu->large);
    return result;
  }
  cpu->since_large = 0;
  if (!cpu->large.memory && !map_workspace(&cpu->large, capacity_large(), cpu->detector))
    return result_error(REASON_OUT_OF_MEMORY, cpu->large.bytes, 0, input.products);
  return reconstruct_in(cpu, &cpu->large.workspace, input);
}

static bool cpu_run(Backend *backend, const Input *inputs, size_t count, Deliver deliver, void *context,
                    Error *error) {
  (void)error;
  for (size_t i = 0; i < count; i++) {
    Result result = reconstruct((Cpu *)backend, inputs[i]);
    deliver(context, i, &result);
  }
  return true;
}

static void cpu_close(Backend *backend) {
  Cpu *cpu = (Cpu *)backend;
  unmap_workspace(&cpu->regular);
  unmap_workspace(&cpu->large);
  free(cpu);
}

Backend *cpu_open(const Detector *detector, Isa isa, Error *error) {
  static const StageFunction *const builds[ISA_COUNT] = {NULL, cpu_stages_baseline, cpu_stages_avx2,
                                                         cpu_stages_avx512};
  if (!isa_resolve(&isa, error))
    return NULL;
  Cpu *cpu = allocate(1, sizeof *cpu);
  *cpu = (Cpu){.backend = {.run = cpu_run, .close = cpu_close, .detector = detector, .best_batch = 2},
               .detector = detector,
               .stages = builds[isa]};
  if (!map_workspace(&cpu->regular, capacity_regular(detector), detector)) {
    error_set(error, "no memory for a workspace of %zu bytes", cpu->regular.bytes);
    free(cpu);
    return NULL;
  }
  madvise(cpu->regular.memory, cpu->regular.bytes, MADV_HUGEPAGE);
  return &cpu->backend;
}
