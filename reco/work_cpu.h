// The vocabulary of work.h for a grid of one block of one thread. Include work.h, not this file.
#ifndef RECO_WORK_CPU_H
#define RECO_WORK_CPU_H

#include "reco/lanes.h"

#ifdef __clang__
#define WORK_INDEPENDENT
#define WORK_LANE_LOOP
#else
#define WORK_INDEPENDENT _Pragma("GCC ivdep")
#define WORK_LANE_LOOP _Pragma("GCC ivdep") _Pragma("GCC unroll 1") // unrolled first, it would stay scalar
#endif

#define FOR_EACH(i, n) for (size_t i = 0, i##_end = (n); i < i##_end; i++)
#define FOR_VECTOR(i, n) WORK_INDEPENDENT FOR_EACH (i, n)
#define FOR_GROUPS(first, n) for (size_t first = 0, first##_end = (n); first < first##_end; first += LANES)
#define FOR_LANES(lane) WORK_LANE_LOOP for (size_t lane = 0; lane < LANES; lane++)

#define BLOCK_SCRATCH(Type, name)   \
  _Alignas(64) Type name##_storage; \
  Type *const name = &name##_storage

RECO_FN uint32_t thread_index(void) {
  return 0;
}
RECO_FN uint32_t thread_count(void) {
  return 1;
}
RECO_FN uint32_t block_index(void) {
  return 0;
}
RECO_FN uint32_t block_count(void) {
  return 1;
}
RECO_FN void block_barrier(void) {}

RECO_FN uint32_t atomic_add32(uint32_t *target, uint32_t value) {
  uint32_t old = *target;
  *target = old + value;
  return old;
}

RECO_FN void atomic_add64(uint64_t *target, uint64_t value) {
  *target += value;
}
RECO_FN void atomic_max32(uint32_t *target, uint32_t value) {
  *target = max_u32(*target, value);
}

RECO_FN uint32_t atomic_min32(uint32_t *target, uint32_t value) {
  uint32_t old = *target;
  *target = min_u32(old, value);
  return old;
}

RECO_FN void atomic_min64(uint64_t *target, uint64_t value) {
  *target = value < *target ? value : *target;
}
RECO_FN uint32_t relaxed_load32(const uint32_t *source) {
  return *source;
}
RECO_FN void relaxed_store32(uint32_t *target, uint32_t value) {
  *target = value;
}

RECO_FN uint32_t load_unaligned32(const uint8_t *bytes) {
  uint32_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

RECO_FN uint32_t block_sum(uint32_t value) {
  return value;
}

RECO_FN uint32_t block_scan(uint32_t *values, uint32_t count) {
  uint32_t total = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i++) {
    uint32_t value = values[i];
    values[i] = total;
    total += value;
  }
  return total;
}

RECO_FN uint32_t block_select(const uint8_t *flags, uint32_t count, uint32_t *out) {
  uint32_t selected = 0;
  FOR_GROUPS (first, count) {
    uint32_t indices[LANES];
    FOR_LANES (lane)
      indices[lane] = (uint32_t)first + (uint32_t)lane;
    uint32_t mask = lanes_flag_mask(flags + first) & lanes_first(count - first);
    lanes_compress(out + selected, indices, mask);
    selected += (uint32_t)__builtin_popcount(mask);
  }
  return selected;
}

#define SELECT_PAIRS(pairs, query, queries, label, candidate, begin, end, test, values_) \
  do {                                                                                   \
    Pairs out_ = *(pairs);                                                               \
    FOR_EACH (query, queries) {                                                          \
      size_t at_ = (begin), end_ = (end);                                                \
      uint32_t label_ = (label);                                                         \
      out_.tested += end_ - at_;                                                         \
      do {                                                                               \
        int32_t passed_[LANES];                                                          \
        FOR_LANES (lane_) {                                                              \
          size_t candidate = at_ + lane_;                                                \
          passed_[lane_] = (test) ? -1 : 0;                                              \
        }                                                                                \
        uint32_t mask_ = lanes_mask(passed_) & lanes_first(end_ - at_);                  \
        size_t slot_ = out_.count < out_.capacity ? out_.count : out_.capacity;          \
        lanes_compress(out_.values + slot_, (values_) + at_, mask_);                     \
        FOR_LANES (lane_)                                                                \
          out_.labels[slot_ + lane_] = label_;                                           \
        out_.count += (uint32_t)__builtin_popcount(mask_);                               \
        at_ += LANES;                                                                    \
      } while (at_ < end_);                                                              \
    }                                                                                    \
    *(pairs) = out_;                                                                     \
  } while (0)

RECO_FN uint64_t *block_group(uint64_t *items, uint64_t *spare, uint32_t count, uint32_t bins,
                              uint32_t *starts, uint32_t offset) {
  uint32_t *slots = starts + 1; // each rises from its bin's start to the next bin's
  memset(slots, 0, bins * sizeof *slots);
  FOR_EACH (i, count)
    slots[items[i] >> 32]++;
  block_scan(slots, bins);
  FOR_EACH (i, count)
    spare[slots[items[i] >> 32]++] = items[i];
  FOR_VECTOR (bin, bins)
    slots[bin] += offset;
  starts[0] = offset;
  return spare;
}

// A radix sort, lowest digit first. Each pass counts the next digit while it moves the items.
static inline uint64_t *block_sort(uint64_t *items, uint64_t *spare, uint32_t count, uint32_t low_bit,
                                   uint32_t bits) {
  enum { MOST_DIGIT_BITS = 11 };
  if (count < 2 || bits == 0)
    return items;
  uint32_t widest = count < 4096 ? 8 : MOST_DIGIT_BITS;
  uint32_t passes = (bits + widest - 1) / widest, width = (bits + passes - 1) / passes;
  uint32_t tables[2][1 << MOST_DIGIT_BITS], *slots = tables[0], *next = tables[1];
  uint64_t mask = (1U << width) - 1, key_mask = ~(uint64_t)0 >> (64 - low_bit - bits);
  memset(slots, 0, sizeof *slots << width);
  FOR_EACH (i, count)
    slots[items[i] >> low_bit & mask]++;
  for (uint32_t pass = 1, shift = low_bit; pass <= passes; pass++, shift += width) {
    block_scan(slots, 1U << width);
    uint64_t digit = mask & key_mask >> shift;
    if (pass == passes) {
#pragma GCC unroll 4
      for (size_t i = 0; i < count; i++)
        spare[slots[items[i] >> shift & digit]++] = items[i];
    } else {
      uint64_t next_digit = mask & key_mask >> (shift + width);
      memset(next, 0, sizeof *next << width);
#pragma GCC unroll 4
      for (size_t i = 0; i < count; i++) {
        uint64_t item = items[i], key = item >> shift;
        spare[slots[key & digit]++] = item;
        next[key >> width & next_digit]++;
      }
    }
    uint64_t *sorted = spare;
    spare = items;
    items = sorted;
    uint32_t *counted = next;
    next = slots;
    slots = counted;
  }
  return items;
}

#endif
