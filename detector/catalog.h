// Sets of conditions, and the runs and lumisections for which each is valid. A conditions folder with a
// validity.csv names them; any other is one set that is always valid.
#ifndef DETECTOR_CATALOG_H
#define DETECTOR_CATALOG_H

#include "detector/detector.h"

typedef struct {
  char *settings, *folder; // as detector_load takes them
  Detector *detector;
  Sources sources;
  uint32_t borrowed; // bit i: an earlier set owns the contents of source i
} ConditionSet;

static inline uint64_t moment_of(uint32_t run, uint32_t lumisection) {
  return (uint64_t)run << 32 | lumisection;
}

typedef struct {
  uint64_t first, last; // moments
  uint32_t set;
  bool open; // it lasts until the next one begins
} Validity;

// A zeroed one is empty.
typedef struct {
  ConditionSet *sets;
  Validity *ranges; // rising; none overlaps another
  size_t set_count, range_count;
  uint64_t id; // a checksum of the ranges and their sets
} Catalog;

// Loads every set, or none. The arguments are detector_load's; the detectors may take `most_bytes` in all.
bool catalog_load(Catalog *catalog, const char *settings, const char *conditions, uint64_t most_bytes,
                  Error *error);
void catalog_free(Catalog *catalog);

// NULL if no set is valid then.
const Validity *catalog_find(const Catalog *catalog, uint32_t run, uint32_t lumisection);

// As detector_load, for the one set that is valid then.
Detector *catalog_load_one(const char *settings, const char *conditions, uint32_t run, uint32_t lumisection,
                           Error *error);

#endif
