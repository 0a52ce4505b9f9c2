// The order in which the stages of stages.h run.
#ifndef RECO_SCHEDULE_H
#define RECO_SCHEDULE_H

#include "reco/conditions.h"

#define STAGES(X)     \
  X(UNPACK, unpack)   \
  X(CLUSTER, cluster) \
  X(HIT, hit)         \
  X(INDEX, index)     \
  X(SEED, seed)       \
  X(FIT, fit)         \
  X(VERTEX, vertex)   \
  X(PUBLISH, publish)

#define STAGE_CONSTANT(constant, name) STAGE_##constant,
typedef enum { STAGES(STAGE_CONSTANT) STAGE_COUNT } Stage;

typedef struct {
  Stage stage;
  uint32_t pass;
} Step;

// Hits; index, seed and fit for each pass; vertices; the triplets' fit; vertices again; tables. The first
// step is all zeros, and the one after the last has the stage STAGE_COUNT.
RECO_FN Step step_after(Step step, uint32_t pass_count) {
  Step next = {(Stage)(step.stage + 1), step.pass};
  if (step.stage == STAGE_FIT && step.pass + 1 < pass_count) {
    next.stage = STAGE_INDEX;
    next.pass++;
  } else if (step.stage == STAGE_VERTEX && step.pass < pass_count) {
    next.stage = STAGE_FIT;
    next.pass = pass_count;
  }
  return next;
}

#endif
