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
typedef uint32_t Four __attribute__((vector_size(16), aligned(4), may_alias));

RECO_FN void atomic_max_four(uint32_t *targets, const uint32_t *values) {
  uint32_t greatest[4];
  WORK_LANE_LOOP for (size_t k = 0; k < 4; k++) greatest[k] = max_u32(targets[k], values[k]);
  *(Four *)targets = *(const Four *)greatest;
}

RECO_FN void atomic_add_four(uint32_t *targets, const uint32_t *values) {
  *(Four *)targets += *(const Four *)values;
}

RECO_FN void atomic_add_where_equal(uint32_t *targets, const uint32_t *a, const uint32_t *b, uint32_t value) {
  *(Four *)targets += (Four)(*(const Four *)a == *(const Four *)b) & value;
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

// Where a store's address depends on a long computation, a CPU that does not let loads pass unknown stores
// (the usual setting in virtual machines) runs a loop at that latency. The loops below are split so that
// each finds its addresses quickly.

// The vectors of candidates that SELECT_PAIRS has tested, and not yet turned into pairs.
typedef struct {
  uint32_t firsts[WORK_TILE], labels[WORK_TILE], masks[WORK_TILE], list[WORK_TILE + LANES];
  uint8_t any[WORK_TILE + WORK_PADDING];
} Tested;

static inline void pairs_append(Pairs *pairs, Tested *tested, uint32_t count, const uint32_t *values) {
  Pairs out = *pairs;
  FOR_VECTOR (i, count)
    tested->any[i] = tested->masks[i] != 0;
  FOR_EACH (k, block_select(tested->any, count, tested->list)) {
    uint32_t i = tested->list[k], mask = tested->masks[i], label = tested->labels[i];
    size_t slot = out.count < out.capacity ? out.count : out.capacity;
    lanes_compress(out.values + slot, values + tested->firsts[i], mask);
    FOR_LANES (lane)
      out.labels[slot + lane] = label;
    out.count += (uint32_t)__builtin_popcount(mask);
  }
  pairs->count = out.count;
}

#define SELECT_PAIRS(pairs, query, queries, label, candidate, begin, end, test, values) \
  do {                                                                                  \
    Tested tested_;                                                                     \
    size_t vectors_ = 0, work_ = 0;                                                     \
    FOR_EACH (query, queries) {                                                         \
      size_t at_ = (begin), end_ = (end);                                               \
      work_ += end_ - at_;                                                              \
      do {                                                                              \
        int32_t passed_[LANES];                                                         \
        FOR_LANES (lane_) {                                                             \
          size_t candidate = at_ + lane_;                                               \
          passed_[lane_] = (test) ? -1 : 0;                                             \
        }                                                                               \
        tested_.masks[vectors_] = lanes_mask(passed_) & lanes_first(end_ - at_);        \
        tested_.firsts[vectors_] = (uint32_t)at_;                                       \
        tested_.labels[vectors_] = (label);                                             \
        if (__builtin_expect(++vectors_ == WORK_TILE, 0)) {                             \
          pairs_append(pairs, &tested_, WORK_TILE, values);                             \
          vectors_ = 0;                                                                 \
        }                                                                               \
      } while ((at_ += LANES) < end_);                                                  \
    }                                                                                   \
    pairs_append(pairs, &tested_, (uint32_t)vectors_, values);                          \
    (pairs)->tested += work_;                                                           \
  } while (0)

enum { SORT_STRIDE = 8 };

// slots[digit]++ for the digit of each item.
RECO_FN void sort_count(const uint64_t *items, size_t count, uint32_t shift, uint64_t mask, uint32_t *slots) {
  size_t i = 0;
  for (; i + SORT_STRIDE <= count; i += SORT_STRIDE) {
    uint64_t digits[SORT_STRIDE];
    FOR_UNROLLED (k, SORT_STRIDE)
      digits[k] = *(items + i + k) >> shift & mask;
    FOR_UNROLLED (k, SORT_STRIDE)
      slots[digits[k]]++;
  }
  for (; i < count; i++)
    slots[items[i] >> shift & mask]++;
}

// Moves each item to the slot of its digit, and advances that slot.
RECO_FN void sort_move(const uint64_t *items, size_t count, uint32_t shift, uint64_t mask, uint32_t *slots,
                       uint64_t *out) {
  size_t i = 0;
  for (; i + SORT_STRIDE <= count; i += SORT_STRIDE) {
    uint64_t places[SORT_STRIDE], group[SORT_STRIDE];
    memcpy(group, items + i, sizeof group);
    FOR_UNROLLED (k, SORT_STRIDE)
      places[k] = group[k] >> shift & mask;
    FOR_UNROLLED (k, SORT_STRIDE)
      places[k] = slots[places[k]]++;
    FOR_UNROLLED (k, SORT_STRIDE)
      out[places[k]] = group[k];
  }
  for (; i < count; i++)
    out[slots[items[i] >> shift & mask]++] = items[i];
}

RECO_FN uint64_t *block_group(uint64_t *items, uint64_t *spare, uint32_t count, uint32_t bins,
                              uint32_t *starts, uint32_t offset) {
  uint32_t *slots = starts + 1; // each rises from its bin's start to the next bin's
  memset(slots, 0, bins * sizeof *slots);
  sort_count(items, count, 32, UINT32_MAX, slots);
  block_scan(slots, bins);
  sort_move(items, count, 32, UINT32_MAX, slots, spare);
  FOR_VECTOR (bin, bins)
    slots[bin] += offset;
  starts[0] = offset;
  return spare;
}

// A radix sort, lowest digit first.
static inline uint64_t *block_sort(uint64_t *items, uint64_t *spare, uint32_t count, uint32_t low_bit,
                                   uint32_t bits) {
  enum { MOST_DIGIT_BITS = 11 };
  uint32_t slots[1 << MOST_DIGIT_BITS], widest = count < 4096 ? 8 : MOST_DIGIT_BITS;
  for (uint32_t passes = (bits + widest - 1) / widest; passes > 0 && count > 1; passes--) {
    uint32_t width = bits / passes, digits = 1U << width;
    memset(slots, 0, digits * sizeof *slots);
    sort_count(items, count, low_bit, digits - 1, slots);
    block_scan(slots, digits);
    sort_move(items, count, low_bit, digits - 1, slots, spare);
    low_bit += width;
    bits -= width;
    uint64_t *sorted = spare;
    spare = items;
    items = sorted;
  }
  return items;
}

#endif
