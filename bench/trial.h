// One timing of one case.
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "bench/bench.h"
#include "bench/samples.h"

typedef enum { WAY_RUN, WAY_SEND, WAY_PYTHON, WAY_BARE, WAY_ECHO, WAY_PEER } Way;

enum {
  CASE_IPC = 1,
  CASE_CURVE = 2,
  CASE_CSV = 4,
  CASE_HALF_LOAD = 8, // of the case that it is compared with
  CASE_START_UP = 16, // one pass, from the program's start to its end
  CASE_OPTIONAL = 32, // not every machine has what it takes
};

typedef struct {
  const char *name;
  Sample *sample;
  Way way;
  const char *flags; // of run or send, after --workers 1 and --backend cpu
  unsigned traits;
  int versus; // how many cases back the one is that its rate is compared with; 0 for none
} Case;

// What is not measured is 0.
typedef struct {
  double events, rate, p50_ms, p99_ms, peak_mb;
  double stage_us[STAGE_COUNT];
  double ns_per_pixel, ns_per_candidate; // up to the hits, and in seeding
} Trial;

// Goes through the sample `repeat` times. `other_rate` is that of the case it is compared with. Files go into
// `folder`.
bool trial_run(Trial *trial, const Case *which, const BenchOptions *options, const char *folder,
               double repeat, double other_rate, Error *error);

#endif
