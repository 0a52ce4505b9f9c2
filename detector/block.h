// The block of memory that holds a Detector and its tables, while it is being built.
#ifndef DETECTOR_BLOCK_H
#define DETECTOR_BLOCK_H

#include "base/error.h"
#include "reco/conditions.h"

static inline Detector *block_start(void) {
  Detector *detector = allocate(1, sizeof *detector);
  detector->bytes = sizeof *detector;
  return detector;
}

// Adds a zeroed table, whose place is stored in the member at `member_offset`. The detector may move.
static inline void *block_add(Detector **detector, size_t member_offset, size_t bytes) {
  uint64_t end = (*detector)->bytes, at = (end + 63) / 64 * 64;
  *detector = reallocate(*detector, at + bytes, 1);
  (*detector)->bytes = at + bytes;
  memcpy((char *)*detector + member_offset, &at, sizeof at);
  memset((char *)*detector + end, 0, at + bytes - end);
  return (char *)*detector + at;
}

#define BLOCK_ADD(detector, at, Type, count) \
  ((Type *)block_add(detector, offsetof(Detector, at), sizeof(Type) * (size_t)(count)))

static inline Module *block_modules(Detector *detector) {
  return (Module *)detector_modules(detector);
}

#endif
