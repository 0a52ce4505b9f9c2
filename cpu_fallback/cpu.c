#include "cpu_fallback/cpu.h"

#include "base/system.h"
#include "cpu_fallback/stages.h"
#include "reco/layout.h"

#include <stdlib.h>
#include <sys/mman.h>

// Large events come in company. After one, the next few go straight to the large workspace, rather than fail
// in the regular one first. It is given back when many in a row have done without it.
enum { LARGE_FIRST_EVENTS = 4, LARGE_IDLE_EVENTS = 256 };

// Reading the clock would take longer than a tiny input's stages, so one such input is timed for several.
enum { TINY_INPUT_BYTES = 64, TINY_TIMED_EVERY = 17 };

const char *const isa_names[] = {"auto", "baseline", "avx2", "avx512", NULL};

typedef struct {
  Workspace workspace;
  void *memory;
  size_t bytes;
  uint64_t conditions; // that it is laid out for
} Mapped;

typedef struct {
  Backend backend;
  const StageFunction *stages;
  Mapped regular, large;
  unsigned since_large, tiny_inputs;
  HighWater high_water;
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

static void unmap_workspace(Mapped *mapped) {
  if (mapped->memory)
    munmap(mapped->memory, mapped->bytes);
  mapped->memory = NULL;
}

// The layout depends on the detector. Memory is kept for as long as it is large enough.
static bool prepare_workspace(Mapped *mapped, const Detector *detector, bool regular) {
  if (mapped->memory && mapped->conditions == detector->id)
    return true;
  Capacity capacity = regular ? capacity_regular(detector) : capacity_large();
  size_t bytes = layout_workspace(&mapped->workspace, (Carver){0}, capacity, detector);
  if (!mapped->memory || bytes > mapped->bytes) {
    unmap_workspace(mapped);
    mapped->bytes = bytes;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
      return false;
    madvise(memory, bytes, MADV_HUGEPAGE);
    mapped->memory = memory;
  }
  layout_workspace(&mapped->workspace, (Carver){.base = mapped->memory}, capacity, detector);
  mapped->conditions = detector->id;
  return true;
}

static Result reconstruct_in(Cpu *cpu, Mapped *mapped, Input input) {
  bool regular = mapped == &cpu->regular;
  if (!prepare_workspace(mapped, input.detector, regular))
    return result_error(REASON_OUT_OF_MEMORY, mapped->bytes, 0, input.products);
  const Workspace *workspace = &mapped->workspace;
  Event event = {.detector = input.detector,
                 .memory = workspace,
                 .input = input.bytes,
                 .input_bytes = (uint32_t)input.size,
                 .format = input.format};
  uint64_t weight = input.size > TINY_INPUT_BYTES           ? 1
                    : ++cpu->tiny_inputs % TINY_TIMED_EVERY ? 0
                                                            : TINY_TIMED_EVERY;
  uint64_t before = weight ? clock_ns() : 0;
  for (Step step = {0}; step.stage != STAGE_COUNT; step = step_after(step, input.detector->pass_count)) {
    cpu->stages[step.stage](event, step);
    uint64_t after = weight ? clock_ns() : 0;
    cpu->backend.stage_ns[step.stage] += weight * (after - before);
    before = after;
    if (workspace->progress->items == 0) // no pixels, or no clusters: every later table is empty
      break;
  }
  high_water_note(&cpu->high_water, workspace->progress, !regular);
  return (Result){workspace->progress->summary, input.products, workspace->tables,
                  .conditions = input.detector->id};
}

static Result reconstruct(Cpu *cpu, Input input) {
  if (input.size > MOST_INPUT_BYTES)
    return result_error(REASON_INPUT_TOO_LARGE, input.size, MOST_INPUT_BYTES, input.products);
  input.detector = input.detector ? input.detector : cpu->backend.detector;
  if (!cpu->large.memory || cpu->since_large >= LARGE_FIRST_EVENTS) {
    Result result = reconstruct_in(cpu, &cpu->regular, input);
    if (!summary_outgrew_workspace(&result.summary)) {
      if (++cpu->since_large == LARGE_IDLE_EVENTS)
        unmap_workspace(&cpu->large);
      return result;
    }
    cpu->since_large = 0;
  }
  Result result = reconstruct_in(cpu, &cpu->large, input);
  bool is_large =
      cpu->large.memory && high_water_is_near_limits(cpu->large.workspace.progress, input.detector);
  cpu->since_large = is_large ? 0 : cpu->since_large + 1;
  return result;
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

HighWater *cpu_high_water(Backend *backend) {
  return &((Cpu *)backend)->high_water;
}

Backend *cpu_open(const Detector *detector, Isa isa, Error *error) {
  static const StageFunction *const builds[ISA_COUNT] = {NULL, cpu_stages_baseline, cpu_stages_avx2,
                                                         cpu_stages_avx512};
  if (!isa_resolve(&isa, error))
    return NULL;
  Cpu *cpu = allocate(1, sizeof *cpu);
  *cpu = (Cpu){.backend = {.run = cpu_run, .close = cpu_close, .detector = detector, .best_batch = 2},
               .stages = builds[isa]};
  if (!prepare_workspace(&cpu->regular, detector, true)) {
    error_set(error, "no memory for a workspace of %zu bytes", cpu->regular.bytes);
    free(cpu);
    return NULL;
  }
  return &cpu->backend;
}
