// Seeded random numbers (SplitMix64), the same with every C library.
#ifndef SIM_RANDOM_H
#define SIM_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct {
  uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random) {
  uint64_t bits = random->state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static inline uint32_t random_below(Random *random, uint32_t bound) {
  return (uint32_t)((random_bits(random) >> 32) * bound >> 32);
}

// Never exactly `low` or `high`.
static inline double random_between(Random *random, double low, double high) {
  return low + (high - low) * ((double)(random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

static inline double random_exponential(Random *random) {
  return -log(random_between(random, 0, 1));
}

static inline double random_normal(Random *random) {
  double radius = sqrt(2 * random_exponential(random));
  return radius * cos(random_between(random, 0, 2 * M_PI));
}

static inline uint32_t random_poisson(Random *random, double mean) {
  uint32_t count = 0;
  while ((mean -= random_exponential(random)) > 0)
    count++;
  return count;
}

#endif
