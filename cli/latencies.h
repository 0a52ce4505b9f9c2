// A histogram of times, good to 1% at any length. A zeroed one is empty.
#ifndef CLI_LATENCIES_H
#define CLI_LATENCIES_H

#include "reco/maths.h"

enum { LATENCY_DROPPED_BITS = 17, LATENCY_BINS = 64 << (23 - LATENCY_DROPPED_BITS) };

// A bin is the upper bits of half the nanoseconds as a float.
typedef struct {
  uint64_t count, bins[LATENCY_BINS];
} Latencies;

static inline void latencies_add(Latencies *latencies, uint64_t ns, uint64_t events) {
  latencies->bins[(float_bits((float)((ns >> 1) + 1)) - float_bits(1.0f)) >> LATENCY_DROPPED_BITS] += events;
  latencies->count += events;
}

// The time within which that share of the events ended.
static inline double latencies_ms(const Latencies *latencies, double share) {
  uint32_t bin = 0;
  for (uint64_t below = latencies->bins[0]; (double)below < share * (double)latencies->count;)
    below += latencies->bins[++bin];
  return 2e-6 * (double)bits_float(float_bits(1.0f) + ((2 * bin + 1) << (LATENCY_DROPPED_BITS - 1)));
}

#endif
