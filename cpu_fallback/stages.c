// The stages as functions. This file is compiled once for each instruction set, which CPU_STAGES names.
#include "cpu_fallback/stages.h"

#include "reco/stages.h"

#define STAGE_FUNCTION(constant, name)             \
  static void run_##name(Event event, Step step) { \
    if (stage_enter(&event, step))                 \
      stage_##name(&event, step);                  \
    stage_leave(&event);                           \
  }
STAGES(STAGE_FUNCTION)

#define STAGE_ENTRY(constant, name) run_##name,
const StageFunction CPU_STAGES[STAGE_COUNT] = {STAGES(STAGE_ENTRY)};
