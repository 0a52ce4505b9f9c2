// What the benchmark times.
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "bench/trial.h"

typedef struct {
  Sample *samples;
  Case *of;
  size_t count;
} Cases;

// The simulated ones, and then some for each data directory. The names must outlive them.
Cases cases_list(bool has_peer, char **data, size_t data_count);
void cases_free(Cases *cases);

#endif
