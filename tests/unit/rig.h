// The ideal detector with a CPU back end, and the means to make raw events for it.
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "cpu_fallback/cpu.h"
#include "reco/workspace.h"
#include "sim/sim.h"
#include "tests/unit/check.h"

typedef struct {
  Detector *detector;
  Backend *backend;
  Sim sim;       // its packer takes a test's own pixels too
  Result result; // of the last event, until the next
} Rig;

// `settings` are lines that change the built-in ones.
Rig *rig_open(const char *settings);
void rig_close(Rig *rig);

// A detector from the text of a settings file.
Detector *rig_load(const char *text, Error *error);

void rig_pixel(Rig *rig, uint32_t module, uint32_t row, uint32_t column, float electrons);

// Each returns the raw event, which is valid until the next: of the pixels given so far, or simulated.
Buffer *rig_pack(Rig *rig);
Buffer *rig_simulate(Rig *rig, uint32_t event, double pileup);

const Summary *rig_run(Rig *rig, const Buffer *raw);

// Runs the stages in a new workspace, which the caller may look into and then frees.
Workspace *rig_run_within(const Rig *rig, const Buffer *raw, Capacity capacity);

// The last result as an Outcome message, for comparing whole results. The caller frees it.
Buffer rig_outcome(const Rig *rig);

#endif
