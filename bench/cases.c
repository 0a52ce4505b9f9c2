#include "bench/cases.h"

#include <libgen.h>
#include <stdlib.h>

enum { PU2, PU50, PU140, PU500, ONE_EVENT, EMPTY, ITS_PROTONS, ITS_LEAD, TRACKML, SIMULATED };

static const struct {
  const char *name, *detector, *sim_flags, *file;
} simulated[SIMULATED] = {
    [PU2] = {"cms pile-up 2", "cms", "--pileup 2 --events 128", "raw.bin"},
    [PU50] = {"cms pile-up 50", "cms", "--pileup 50 --events 32", "raw.bin"},
    [PU140] = {"cms pile-up 140", "cms", "--pileup 140 --events 6", "raw.bin"},
    [PU500] = {"cms pile-up 500", "cms", "--pileup 500 --events 2", "raw.bin"},
    [ONE_EVENT] = {"cms one event", "cms", "--pileup 50 --events 1", "raw.bin"},
    [EMPTY] = {"cms empty", "cms", "", "raw.bin"},
    [ITS_PROTONS] = {"its protons", "its", "--pileup 3 --events 72", "its.raw"},
    [ITS_LEAD] = {"its central lead", "its", "--ions --centrality 0.05 --pileup 1 --events 6", "its.raw"},
    [TRACKML] = {"trackml pile-up 200", "trackml", "--pileup 200 --events 2", "pixels.csv"},
};

typedef struct {
  int sample;
  Way way;
  const char *name;
  const char *flags;
  unsigned traits;
  int versus;
} Plan;

static const Plan of_simulated[] = {
    {PU2, WAY_RUN, "run", "", 0, 0},
    {PU2, WAY_SEND, "send, batch 1", "--batch 1", 0, 1},
    {PU2, WAY_SEND, "send, batch 64", "--batch 64", 0, 2},
    {PU50, WAY_RUN, "run, batch 1", "--batch 1", 0, 0},
    {PU50, WAY_RUN, "run, batch 64", "--batch 64", 0, 1},
    {PU50, WAY_RUN, "run, 2 workers", "--workers 2", 0, 2},
    {PU50, WAY_RUN, "run, baseline", "--isa baseline", 0, 3},
    {PU50, WAY_RUN, "run, avx2", "--isa avx2", CASE_OPTIONAL, 4},
    {PU50, WAY_RUN, "run, avx512", "--isa avx512", CASE_OPTIONAL, 5},
    {PU50, WAY_RUN, "run, cuda", "--backend cuda", CASE_OPTIONAL, 6},
    {PU50, WAY_RUN, "run, csv", "", CASE_CSV, 7},
    {PU50, WAY_SEND, "send, batch 1", "--batch 1", 0, 8},
    {PU50, WAY_SEND, "send, batch 64", "--batch 64", 0, 9},
    {PU50, WAY_SEND, "send, half load", "--batch 1", CASE_HALF_LOAD, 10},
    {PU50, WAY_SEND, "send, ipc", "", CASE_IPC, 11},
    {PU50, WAY_SEND, "send, curve", "", CASE_CURVE, 12},
    {PU50, WAY_SEND, "send, hits", "--hits", 0, 13},
    {PU50, WAY_SEND, "send, csv", "", CASE_CSV, 14},
    {PU50, WAY_PYTHON, "python", "", CASE_OPTIONAL, 15},
    {PU140, WAY_RUN, "run", "", 0, 0},
    {PU500, WAY_RUN, "run", "", 0, 0},
    {ONE_EVENT, WAY_RUN, "start to exit", "", CASE_START_UP, 0},
    {EMPTY, WAY_ECHO, "bare echo", "", 0, 0},
    {EMPTY, WAY_BARE, "bare client", "", 0, 1},
    {EMPTY, WAY_SEND, "send, batch 64", "--batch 64", 0, 2},
    {ITS_PROTONS, WAY_RUN, "run", "", 0, 0},
    {ITS_PROTONS, WAY_SEND, "send", "", 0, 1},
    {ITS_LEAD, WAY_RUN, "run", "", 0, 0},
    {ITS_LEAD, WAY_SEND, "send", "", 0, 1},
    {ITS_LEAD, WAY_RUN, "run, cuda", "--backend cuda", CASE_OPTIONAL, 2},
    {TRACKML, WAY_RUN, "run", "", 0, 0},
    {TRACKML, WAY_SEND, "send", "", 0, 1},
    {TRACKML, WAY_RUN, "run, cuda", "--backend cuda", CASE_OPTIONAL, 2},
};

static const Plan of_data[] = {
    {0, WAY_PEER, "peer", "", 0, 0},
    {0, WAY_RUN, "run", "", 0, 1},
    {0, WAY_RUN, "run, avx2", "--isa avx2", CASE_OPTIONAL, 2},
    {0, WAY_PEER, "peer, start to exit", "", CASE_START_UP, 0},
    {0, WAY_RUN, "start to exit", "", CASE_START_UP, 1},
};

static void add(Cases *cases, Plan plan, Sample *sample) {
  cases->of[cases->count++] = (Case){plan.name, sample, plan.way, plan.flags, plan.traits, plan.versus};
}

Cases cases_list(bool has_peer, char **data, size_t data_count) {
  Cases cases = {allocate(SIMULATED + data_count, sizeof(Sample)),
                 allocate(COUNT_OF(of_simulated) + data_count * COUNT_OF(of_data), sizeof(Case)), 0};
  for (size_t s = 0; s < SIMULATED; s++)
    cases.samples[s] =
        (Sample){simulated[s].name, simulated[s].detector, simulated[s].sim_flags, .file = simulated[s].file};
  for (size_t i = 0; i < COUNT_OF(of_simulated); i++)
    add(&cases, of_simulated[i], &cases.samples[of_simulated[i].sample]);
  for (size_t d = 0; d < data_count; d++) {
    Sample *sample = &cases.samples[SIMULATED + d];
    Path folder = path_join("", data[d]);
    *sample = (Sample){basename(data[d]), "cms", NULL, "raw.bin", folder, .folder = folder};
    for (size_t i = 0; i < COUNT_OF(of_data); i++) {
      Plan plan = of_data[i];
      plan.versus *= has_peer;
      if (has_peer || plan.way != WAY_PEER)
        add(&cases, plan, sample);
    }
  }
  return cases;
}

void cases_free(Cases *cases) {
  free(cases->samples);
  free(cases->of);
}
