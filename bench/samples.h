// The events that the cases run on.
#ifndef BENCH_SAMPLES_H
#define BENCH_SAMPLES_H

#include "base/system.h"
#include "bench/process.h"

typedef struct {
  const char *name, *detector;
  const char *sim_flags; // "" for empty events, and NULL if its file is there already
  const char *file;
  Path conditions; // empty for the ideal detector
  Path folder;
  double events; // in a file that is there already
  bool is_ready;
} Sample;

// Simulates it into a new folder under `parent`, unless that has been done.
bool sample_prepare(Sample *sample, const char *parent, unsigned seed, Error *error);

// Adds --detector and --conditions.
void sample_flags(const Sample *sample, Line *line);

#endif
