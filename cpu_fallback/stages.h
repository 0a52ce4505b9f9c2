// The builds of stages.c. Call one only on a CPU that has its instruction set.
#ifndef CPU_FALLBACK_STAGES_H
#define CPU_FALLBACK_STAGES_H

#include "reco/schedule.h"
#include "reco/workspace.h"

typedef void (*StageFunction)(Event event, Step step);

extern const StageFunction cpu_stages_baseline[STAGE_COUNT];
extern const StageFunction cpu_stages_avx2[STAGE_COUNT];
extern const StageFunction cpu_stages_avx512[STAGE_COUNT];

#endif
