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
#define PACK_GROUPS 8
#define FOR_PACKS(first, n) \
  for (size_t first = 0, first##_end = (n); first < first##_end; first += (size_t)PACK_GROUPS * LANES)
#define FOR_PACK(group, left)                                                              \
  for (size_t group = 0, group##_end = min_u32(((left) + LANES - 1) / LANES, PACK_GROUPS); \
       group < group##_end; group++)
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

// One thread can restart a sum whenever its maximum rises, and so needs one pass.
enum { EXTREMES_PASSES = 1 };

RECO_FN void extremes_add(int pass, uint32_t *greatest, uint32_t *sums, const uint32_t *values,
                          uint32_t amount) {
  (void)pass;
  Four before = *(Four *)greatest;
  atomic_max_four(greatest, values);
  Four after = *(Four *)greatest;
  *(Four *)sums =
      (*(Four *)sums & (Four)(after == before)) + ((Four)(after == *(const Four *)values) & amount);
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

// SELECT_PAIRS cuts the queries' ranges into probes of one vector each, so that testing them is a loop
// without a branch. A probe is its first candidate, above the bits of its query.
enum { PROBE_QUERY_BITS = WORK_TILE_BITS, PROBES = 2 * WORK_TILE };

typedef struct {
  uint32_t of[PROBES + LANES * LANES], masks[PROBES + LANES * LANES], list[PROBES + LANES * LANES + LANES];
  uint8_t any[PROBES + LANES * LANES + WORK_PADDING];
  uint32_t firsts[WORK_TILE], vectors[WORK_TILE]; // of each query, what has not been cut yet
  uint32_t query;
} Probes;

// Returns how many candidates there are.
RECO_FN uint32_t probes_start(Probes *probes, const uint32_t *begins, const uint32_t *ends,
                              uint32_t queries) {
  uint32_t candidates = 0;
  FOR_VECTOR (query, queries) {
    probes->firsts[query] = begins[query] << PROBE_QUERY_BITS | (uint32_t)query;
    probes->vectors[query] = (ends[query] - begins[query] + LANES - 1) / LANES;
    candidates += ends[query] - begins[query];
  }
  probes->query = 0;
  return candidates;
}

// The next probes, or none at the end.
RECO_FN size_t probes_cut(Probes *probes, uint32_t queries) {
  size_t count = 0, query = probes->query;
  for (; query < queries && count < PROBES; query++) {
    uint32_t first = probes->firsts[query], vectors = probes->vectors[query];
    FOR_LANES (lane)
      probes->of[count + lane] = first + ((uint32_t)lane * LANES << PROBE_QUERY_BITS);
    if (__builtin_expect(vectors > LANES, 0)) {
      probes->firsts[query] += LANES * LANES << PROBE_QUERY_BITS;
      probes->vectors[query--] -= LANES;
      vectors = LANES;
    }
    count += vectors;
  }
  probes->query = (uint32_t)query;
  return count;
}

static inline void pairs_append(Pairs *pairs, Probes *probes, uint32_t count, const uint32_t *ends,
                                uint32_t first_label, const uint32_t *values) {
  Pairs out = *pairs;
  FOR_VECTOR (i, count)
    probes->any[i] = probes->masks[i] != 0;
  count = block_select(probes->any, count, probes->list);
  FOR_EACH (k, count) { // a range's last probe reaches past its end
    uint32_t probe = probes->of[probes->list[k]], mask = probes->masks[probes->list[k]];
    probes->of[k] = probe;
    probes->masks[k] = mask & lanes_first(ends[probe % WORK_TILE] - (probe >> PROBE_QUERY_BITS));
  }
  FOR_EACH (k, count) {
    uint32_t probe = probes->of[k], mask = probes->masks[k];
    size_t slot = out.count < out.capacity ? out.count : out.capacity;
    lanes_compress(out.values + slot, values + (probe >> PROBE_QUERY_BITS), mask);
    FOR_LANES (lane)
      out.labels[slot + lane] = first_label + probe % WORK_TILE;
    out.count += (uint32_t)__builtin_popcount(mask);
  }
  pairs->count = out.count;
}

#define SELECT_PAIRS(pairs, query, queries, first_label, candidate, begins, ends, test, values)         \
  do {                                                                                                  \
    Probes probes_;                                                                                     \
    (pairs)->tested += probes_start(&probes_, begins, ends, queries);                                   \
    for (size_t count_; (count_ = probes_cut(&probes_, queries)) != 0;) {                               \
      FOR_EACH (probe_, count_) {                                                                       \
        size_t query = probes_.of[probe_] % WORK_TILE, first_ = probes_.of[probe_] >> PROBE_QUERY_BITS; \
        int32_t passed_[LANES];                                                                         \
        FOR_LANES (lane_) {                                                                             \
          size_t candidate = first_ + lane_;                                                            \
          passed_[lane_] = (test) ? -1 : 0;                                                             \
        }                                                                                               \
        probes_.masks[probe_] = lanes_mask(passed_);                                                    \
      }                                                                                                 \
      pairs_append(pairs, &probes_, (uint32_t)count_, ends, first_label, values);                       \
    }                                                                                                   \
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
