// A histogram of times, whose bounds double.
#ifndef SERVICE_HISTOGRAM_H
#define SERVICE_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

enum { BUCKETS = 18 }; // the last has no bound

typedef struct {
  uint64_t sum_ns, counts[BUCKETS];
} Histogram;

static inline uint64_t bucket_bound_ns(size_t bucket) {
  return (uint64_t)250000 << bucket;
}

static inline void histogram_add(Histogram *histogram, uint64_t ns, uint64_t count) {
  size_t bucket = 0;
  while (bucket + 1 < BUCKETS && ns > bucket_bound_ns(bucket))
    bucket++;
  histogram->counts[bucket] += count;
  histogram->sum_ns += count * ns;
}

#endif
