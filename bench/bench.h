// Times this program as users call it: each case is a command line, run on events simulated into a temporary
// folder.
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "service/options.h"

enum { BENCH_MOST_ROUNDS = 25 };

typedef struct {
  double seconds;
  unsigned rounds;
  Strings only;
  const char *peer, *peer_preload, *python;
} BenchOptions;

// Prints the table. `data` are pixeltrack-standalone data directories, which add cases of their own.
bool bench_run(const BenchOptions *options, unsigned seed, char **data, size_t data_count, Error *error);

#endif
