// The vocabulary of work.h for blocks of many threads. Include work.h, not this file.
//
// It is built on the primitives: indices, barriers, atomics, scratch memory and warp_ballot, warp_match,
// warp_shuffle_up and warp_barrier, which all 32 threads of a warp reach together. A block is whole warps.
#ifndef RECO_WORK_GPU_H
#define RECO_WORK_GPU_H

#include "reco/maths.h"

enum { WARP_THREADS = 32, MOST_BLOCK_WARPS = 16 };

#define LANES 1
#define FOR_EACH(i, n) for (uint32_t i = thread_index(), i##_end = (n); i < i##_end; i += thread_count())
#define FOR_VECTOR(i, n) FOR_EACH (i, n)
#define FOR_GROUPS(first, n) FOR_EACH (first, n)
#define PACK_GROUPS 1
#define FOR_PACKS(first, n) FOR_EACH (first, n)
#define FOR_PACK(group, left) for (size_t group = 0; group < PACK_GROUPS; group++)
#define FOR_LANES(lane) for (uint32_t lane = 0; lane < LANES; lane++)

RECO_FN void lanes_gather(uint32_t rows[][LANES], size_t words, const void *table, size_t stride,
                          const uint32_t *indices, uint32_t count) {
  (void)count;
  const char *record = (const char *)__builtin_assume_aligned((const char *)table + indices[0] * stride, 16);
  FOR_UNROLLED (word, words)
    memcpy(&rows[word][0], record + 4 * (size_t)word, 4);
}

RECO_FN void lanes_scatter(uint32_t rows[][LANES], size_t words, void *records) {
  FOR_UNROLLED (word, words)
    memcpy((char *)__builtin_assume_aligned(records, 16) + 4 * (size_t)word, &rows[word][0], 4);
}

RECO_FN uint32_t load_unaligned32(const uint8_t *bytes) {
  if ((uintptr_t)bytes % 4 == 0)
    return *(const uint32_t *)bytes;
  return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

RECO_FN void atomic_max_four(uint32_t *targets, const uint32_t *values) {
  FOR_UNROLLED (k, 4)
    atomic_max32(&targets[k], values[k]);
}

RECO_FN void atomic_add_four(uint32_t *targets, const uint32_t *values) {
  FOR_UNROLLED (k, 4)
    atomic_add32(&targets[k], values[k]);
}

enum { EXTREMES_PASSES = 2 };

RECO_FN void extremes_add(int pass, uint32_t *greatest, uint32_t *sums, const uint32_t *values,
                          uint32_t amount) {
  if (pass == 0)
    atomic_max_four(greatest, values);
  FOR_UNROLLED (k, 4)
    if (pass == 1 && greatest[k] == values[k])
      atomic_add32(&sums[k], amount);
}

RECO_FN uint32_t lower_lanes(void) {
  return (1U << thread_index() % WARP_THREADS) - 1;
}

typedef struct {
  uint32_t before, total;
} Prefix;

// Joins the warps' totals, each given by the warp's last thread, into a prefix over warps.
RECO_FN Prefix warps_prefix(uint32_t warp_total) {
  typedef struct {
    uint32_t of[MOST_BLOCK_WARPS];
  } WarpTotals;
  BLOCK_SCRATCH(WarpTotals, totals);
  uint32_t warp = thread_index() / WARP_THREADS;
  block_barrier(); // the totals of the previous call may still be being read
  if (thread_index() % WARP_THREADS == WARP_THREADS - 1)
    totals->of[warp] = warp_total;
  block_barrier(); // every total is written before any is read
  Prefix prefix = {0, 0};
  for (uint32_t other = 0; other < thread_count() / WARP_THREADS; other++) {
    prefix.before += other < warp ? totals->of[other] : 0;
    prefix.total += totals->of[other];
  }
  return prefix;
}

// The sum of `value` over the threads before this one, and over all.
RECO_FN Prefix threads_prefix(uint32_t value) {
  uint32_t running = value;
  FOR_UNROLLED (step, 5) {
    uint32_t lower = warp_shuffle_up(running, 1U << step);
    running += thread_index() % WARP_THREADS >= 1U << step ? lower : 0;
  }
  Prefix prefix = warps_prefix(running);
  prefix.before += running - value;
  return prefix;
}

RECO_FN uint32_t block_sum(uint32_t value) {
  return threads_prefix(value).total;
}

typedef struct {
  uint32_t begin, end;
} Share;

// Part `index` of `count` elements cut into `parts` runs, each a multiple of `unit` long.
RECO_FN Share share_of(uint32_t count, uint32_t index, uint32_t parts, uint32_t unit) {
  uint32_t length = (count + parts * unit - 1) / (parts * unit) * unit;
  Share share = {min_u32(index * length, count), min_u32((index + 1) * length, count)};
  return share;
}

RECO_FN Share warp_share(uint32_t count) {
  return share_of(count, thread_index() / WARP_THREADS, thread_count() / WARP_THREADS, WARP_THREADS);
}

RECO_FN uint32_t block_scan(uint32_t *values, uint32_t count) {
  block_barrier(); // other threads wrote the values
  Share share = share_of(count, thread_index(), thread_count(), 1);
  uint32_t sum = 0;
  for (uint32_t i = share.begin; i < share.end; i++)
    sum += values[i];
  Prefix prefix = threads_prefix(sum);
  for (uint32_t i = share.begin; i < share.end; i++) {
    uint32_t value = values[i];
    values[i] = prefix.before;
    prefix.before += value;
  }
  block_barrier(); // other threads read the sums
  return prefix.total;
}

RECO_LARGE_FN uint32_t block_select(const uint8_t *flags, uint32_t count, uint32_t *out) {
  block_barrier(); // other threads wrote the flags
  Share share = warp_share(count);
  uint32_t lane = thread_index() % WARP_THREADS, selected = 0;
  for (uint32_t first = share.begin; first < share.end; first += WARP_THREADS)
    selected += count_bits(warp_ballot(first + lane < share.end && flags[first + lane]));
  Prefix prefix = warps_prefix(selected);
  for (uint32_t first = share.begin; first < share.end; first += WARP_THREADS) {
    bool keep = first + lane < share.end && flags[first + lane];
    uint32_t mask = warp_ballot(keep);
    if (keep)
      out[prefix.before + count_bits(mask & lower_lanes())] = first + lane;
    prefix.before += count_bits(mask);
  }
  block_barrier(); // other threads read the list, and reuse the flags
  return prefix.total;
}

// A thread takes a run of queries, counts their pairs, learns its place from a scan, and finds them again.
#define SELECT_PAIRS(pairs, query, queries, first_label, candidate, begins, ends, test, values_)          \
  do {                                                                                                    \
    block_barrier(); /* other threads wrote the queries */                                                \
    Share share_ = share_of(queries, thread_index(), thread_count(), 1);                                  \
    uint32_t passed_ = 0, tested_ = 0;                                                                    \
    for (uint32_t query = share_.begin; query < share_.end; query++)                                      \
      for (uint32_t candidate = (begins)[query], stop_ = (ends)[query]; candidate < stop_; candidate++) { \
        tested_++;                                                                                        \
        passed_ += (test) ? 1 : 0;                                                                        \
      }                                                                                                   \
    Prefix prefix_ = threads_prefix(passed_);                                                             \
    uint64_t slot_ = (pairs)->count + prefix_.before;                                                     \
    for (uint32_t query = share_.begin; query < share_.end && passed_ != 0; query++)                      \
      for (uint32_t candidate = (begins)[query], stop_ = (ends)[query]; candidate < stop_; candidate++)   \
        if ((test) && slot_ < (pairs)->capacity) {                                                        \
          (pairs)->labels[slot_] = (first_label) + query;                                                 \
          (pairs)->values[slot_++] = (values_)[candidate];                                                \
        }                                                                                                 \
    (pairs)->count += prefix_.total;                                                                      \
    (pairs)->tested += block_sum(tested_); /* its barriers also publish the pairs */                      \
  } while (0)

// A radix sort, lowest digit first. Each warp moves one run of the items, 32 at a time; a scan over
// (digit, warp) gives it its places, and threads with equal digits rank themselves by lane.
RECO_LARGE_FN uint64_t *block_sort(uint64_t *items, uint64_t *spare, uint32_t count, uint32_t low_bit,
                                   uint32_t bits) {
  enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
  typedef struct {
    uint32_t of[DIGITS * MOST_BLOCK_WARPS];
  } SortSlots;
  BLOCK_SCRATCH(SortSlots, slots);
  uint32_t warps = thread_count() / WARP_THREADS, warp = thread_index() / WARP_THREADS;
  uint32_t lane = thread_index() % WARP_THREADS;
  Share share = warp_share(count);
  block_barrier(); // other threads wrote the items
  for (uint32_t done = 0; done < bits && count > 1; done += DIGIT_BITS) {
    uint32_t shift = low_bit + done, digits = 1U << min_u32(bits - done, DIGIT_BITS);
    FOR_EACH (i, digits * warps)
      slots->of[i] = 0;
    block_barrier(); // counting starts from zero
    for (uint32_t i = share.begin + lane; i < share.end; i += WARP_THREADS)
      atomic_add32(&slots->of[((uint32_t)(items[i] >> shift) & (digits - 1)) * warps + warp], 1);
    block_scan(slots->of, digits * warps);
    for (uint32_t first = share.begin; first < share.end; first += WARP_THREADS) {
      bool present = first + lane < share.end;
      uint64_t item = present ? items[first + lane] : 0;
      uint32_t digit = (uint32_t)(item >> shift) & (digits - 1), *slot = &slots->of[digit * warps + warp];
      uint32_t peers = warp_match(present ? digit : (uint32_t)DIGITS),
               rank = count_bits(peers & lower_lanes());
      if (present)
        spare[*slot + rank] = item;
      warp_barrier(); // all peers read the slot before the first of them advances it
      if (present && rank == 0)
        *slot += count_bits(peers);
      warp_barrier(); // and the next round reads the new value
    }
    block_barrier(); // the next pass reads what other warps moved, and clears their slots
    uint64_t *sorted = spare;
    spare = items;
    items = sorted;
  }
  return items;
}

RECO_FN uint64_t *block_group(uint64_t *items, uint64_t *spare, uint32_t count, uint32_t bins,
                              uint32_t *starts, uint32_t offset) {
  items = block_sort(items, spare, count, 32, bits_for(bins - 1));
  FOR_EACH (i, count + 1) {
    uint32_t last = i < count ? (uint32_t)(items[i] >> 32) : bins;
    for (uint32_t bin = i > 0 ? (uint32_t)(items[i - 1] >> 32) + 1 : 0; bin <= last; bin++)
      starts[bin] = offset + i;
  }
  block_barrier(); // other threads read the starts
  return items;
}

#endif
