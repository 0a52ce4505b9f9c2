// How work is divided among threads: the vocabulary in which every stage is written, and the only switch
// between CPU and GPU code.
//
// One block reconstructs one event. On a GPU it is a thread block; on a CPU it is one thread with vector
// lanes. A build for many threads includes its primitives (gpu/primitives.cuh, or the tests' executor)
// before this file, and they define RECO_MANY_THREADS.
//
// Both sides provide:
//   thread_index, thread_count, block_index, block_count, block_barrier
//   BLOCK_SCRATCH(Type, name)    `name` points to an uninitialised Type that the block's threads share
//   atomic_add32, atomic_add64, atomic_max32, atomic_min32, atomic_min64, relaxed_load32, relaxed_store32
//   atomic_max_four, atomic_add_four   on four consecutive words
//   extremes_add                 four maxima, and for each the sum of the amounts that came with it. Every
//                                value is given in each of EXTREMES_PASSES passes, with barriers between.
//   FOR_EACH(i, n)               every i < n once, in any order
//   FOR_VECTOR(i, n)             the same, where no iteration touches what another writes
//                                A thread gets the same i from both, so it needs no barrier between them.
//   FOR_GROUPS, FOR_LANES        the same in two levels, so that a group can gather records (lanes.h)
//   FOR_PACKS, FOR_PACK          and in three: a long computation goes over a pack of groups in short loops,
//                                whose iterations a CPU can overlap
// and the collectives. All threads of the block call a collective together; it waits for what they wrote
// before, returns the same value to each, and its output is visible to all on return:
//   block_sum(value)
//   block_scan(values, n)                        exclusive prefix sums in place; returns the total
//   block_select(flags, n, out)                  the i with flags[i] != 0, rising; returns how many
//   block_sort(items, spare, n, low_bit, bits)   stable by those bits; returns the buffer that is sorted
//   block_group(items, spare, n, bins, starts, offset)
//                                                the same by the upper 32 bits, which are under `bins`; also
//                                                fills bins + 1 starts, counted from `offset`
//   SELECT_PAIRS(...)                            select over one range of candidates per query
// Vector code reads and writes up to WORK_PADDING elements past the end of an array.
#ifndef RECO_WORK_H
#define RECO_WORK_H

#include "reco/maths.h"

enum {
  WORK_PADDING = 64,
  WORK_TILE_BITS = 9,
  WORK_TILE = 1 << WORK_TILE_BITS, // the same on every side, because limits are checked tile by tile
};

// The output of SELECT_PAIRS(pairs, query, queries, first_label, candidate, begins, ends, test, values). For
// each of up to a tile of queries, and each candidate from begins[query] up to ends[query] for which the test
// holds, in that order, it appends (first_label + query, values[candidate]). Candidates are under 2^23. The
// count goes on rising past the capacity, with nothing stored.
typedef struct {
  uint32_t *labels, *values;
  uint32_t capacity;
  uint64_t count;
  uint64_t tested;
} Pairs;

#ifdef RECO_MANY_THREADS
#include "reco/work_gpu.h"
#else
#include "reco/work_cpu.h"
#endif

typedef struct {
  uint32_t global, local;
} Element;

RECO_FN uint32_t blocks_covering(uint32_t size, uint32_t block_size) {
  return size / block_size + (size % block_size != 0);
}

// The virtual blocks that cover `size` elements, shared out among however many blocks were launched.
#define FOR_BLOCKS(block, size, block_size) \
  for (uint32_t block = block_index(); block < blocks_covering(size, block_size); block += block_count())

// The elements of one virtual block, shared out among the block's threads.
#define FOR_ELEMENTS(element, block, size, block_size)                              \
  for (Element element = {(block) * (block_size) + thread_index(), thread_index()}; \
       element.local < (block_size) && element.global < (size);                     \
       element.global += thread_count(), element.local += thread_count())

// The whole block walks through `size` elements, WORK_TILE at a time.
#define FOR_TILES(first, size) for (uint32_t first = 0; first < (size); first += WORK_TILE)

RECO_FN uint32_t tile_size(uint32_t first, uint32_t size) {
  return min_u32(size - first, WORK_TILE);
}

RECO_FN bool once_per_block(void) {
  return thread_index() == 0;
}

RECO_FN bool once_per_grid(void) {
  return once_per_block() && block_index() == 0;
}

// Adds in fixed point, so that the order of the terms cannot show in the sum. |total| stays under 2^43.
#define FIXED_POINT_ONE 1048576.0f

RECO_FN void fixed_sum_add(uint64_t *sum, float term) {
  atomic_add64(sum, (uint64_t)(int64_t)(term * FIXED_POINT_ONE));
}

RECO_FN float fixed_sum_value(uint64_t sum) {
  return (float)(int64_t)sum / FIXED_POINT_ONE;
}

// Records of 16 bytes or a multiple, held as one row for each word so that all lanes can work on them at
// once.
#define LANES_ROWS(Type, rows) uint32_t rows[sizeof(Type) / 4][LANES]
#define LANES_GATHER(rows, table, indices, count) \
  lanes_gather(rows, sizeof(rows) / sizeof((rows)[0]), table, sizeof *(table), indices, count)
#define LANES_SCATTER(rows, records) lanes_scatter(rows, sizeof(rows) / sizeof((rows)[0]), records)
#define LANE_STORE(rows, lane, record)    \
  FOR_UNROLLED (word, sizeof(record) / 4) \
  memcpy(&(rows)[word][lane], (const char *)&(record) + 4 * (size_t)word, 4)
#define LANE_RECORD(Type, name, rows, lane) \
  Type name;                                \
  FOR_UNROLLED (word, sizeof(Type) / 4)     \
  memcpy((char *)&name + 4 * (size_t)word, &(rows)[word][lane], 4)

#endif
