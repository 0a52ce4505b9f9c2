// The vocabulary of reco/work.h. It is built for many threads, and for each instruction set.
#ifdef MANY_THREADS
#include "tests/executor/executor.h"
#endif

#include "reco/work.h"
#include "sim/random.h"
#include "tests/unit/check.h"

#include <stdlib.h>

enum {
  MOST = 5000,
  ROOM = MOST + WORK_PADDING,
  SIZE = 1000,
  BLOCK_SIZE = 16,
  BINS = 37,
  QUERIES = WORK_TILE
};

typedef struct {
  uint32_t count;
  uint32_t numbers[ROOM], out[ROOM], more[ROOM];
  uint8_t flags[ROOM];
  _Alignas(16) uint64_t items[ROOM], spare[ROOM];
  uint64_t *sorted;
  uint64_t total, other_total;
} Data;

static const uint32_t counts[] = {0, 1, 2, 7, 31, 32, 33, 513, MOST};

static void launch(uint32_t blocks, uint32_t variant, void (*kernel)(void *), Data *data) {
#ifdef MANY_THREADS
  static const uint32_t threads[] = {32, 96, 512};
  executor_launch((Schedule){blocks, threads[variant % 3], variant, NULL}, kernel, data);
#else
  (void)blocks;
  (void)variant;
  kernel(data);
#endif
}

// Runs the kernel on random data of every size, with every block size, and checks each result.
static void try_sizes(void (*kernel)(void *), void (*check)(const Data *before, const Data *after)) {
  Data *before = allocate(2, sizeof *before), *after = before + 1;
  for (uint32_t variant = 0; variant < 3 * COUNT_OF(counts); variant++) {
    Random random = {variant};
    *before = (Data){.count = counts[variant / 3]};
    for (uint32_t i = 0; i < ROOM; i++) {
      before->numbers[i] = random_below(&random, 1000);
      before->flags[i] = (uint8_t)(random_below(&random, 3) * 100);
      before->items[i] =
          (uint64_t)random_below(&random, BINS) << 32 | random_below(&random, 1 << 19) << 13 | i;
    }
    *after = *before;
    launch(1, variant, kernel, after);
    check(before, after);
  }
  free(before);
}

static void visit(void *argument) {
  Data *data = argument;
  if (once_per_grid())
    atomic_add64(&data->total, 1);
  if (once_per_block())
    atomic_add64(&data->other_total, 1);
  FOR_BLOCKS (block, SIZE, BLOCK_SIZE) {
    if (once_per_block())
      atomic_add32(&data->numbers[block], 1);
    FOR_ELEMENTS (element, block, SIZE, BLOCK_SIZE) {
      atomic_add32(&data->out[element.global], 1);
      data->more[element.global] = element.local;
    }
  }
}

TEST(blocks_and_elements_are_visited_once_whatever_the_launch) {
  static const uint32_t launched[] = {1, 63, 100};
  for (uint32_t variant = 0; variant < 9; variant++) {
    Data *data = allocate(1, sizeof *data);
    launch(launched[variant / 3], variant, visit, data);
    assert_int_equal(data->total, 1);
    assert_int_equal(data->other_total, LANES == 1 ? launched[variant / 3] : 1);
    for (uint32_t i = 0; i < MOST; i++) {
      assert_int_equal(data->numbers[i], i <= 62);
      assert_int_equal(data->out[i], i < SIZE);
      assert_int_equal(data->more[i], i < SIZE ? i % BLOCK_SIZE : 0);
    }
    free(data);
  }
}

static void scan_and_sum(void *argument) {
  Data *data = argument;
  uint32_t mine = 0;
  FOR_EACH (i, data->count) {
    mine += data->numbers[i];
    fixed_sum_add(&data->other_total, ((float)data->numbers[i] - 600.0f) / 64.0f);
  }
  uint32_t sum = block_sum(mine);
  if (block_scan(data->numbers, data->count) == sum && once_per_block())
    data->total = sum;
}

static void check_scan(const Data *before, const Data *after) {
  uint32_t sum = 0;
  for (uint32_t i = 0; i < before->count; sum += before->numbers[i++])
    assert_int_equal(after->numbers[i], sum);
  assert_int_equal(after->total, sum);
  assert_near(fixed_sum_value(after->other_total), (sum - 600.0 * before->count) / 64, 0);
}

TEST(scans_and_sums_are_exact) {
  try_sizes(scan_and_sum, check_scan);
}

static void select_flagged(void *argument) {
  Data *data = argument;
  data->total = block_select(data->flags, data->count, data->out);
}

static void check_select(const Data *before, const Data *after) {
  uint32_t selected = 0;
  for (uint32_t i = 0; i < before->count; i++)
    if (before->flags[i])
      assert_int_equal(after->out[selected++], i);
  assert_int_equal(after->total, selected);
}

TEST(select_keeps_the_order) {
  try_sizes(select_flagged, check_select);
}

// By 17 bits in the middle of the items; the bits above them must not count.
static void sort(void *argument) {
  Data *data = argument;
  data->sorted = block_sort(data->items, data->spare, data->count, 15, 17);
}

static void check_order(const Data *before, const Data *after, uint64_t key_mask) {
  for (uint32_t i = 0; i < before->count; i++) {
    uint64_t item = after->sorted[i], last = i > 0 ? after->sorted[i - 1] : 0, place_mask = (1 << 13) - 1;
    assert_int_equal(item, before->items[item & place_mask]);
    assert_true(i == 0 || (item & (key_mask | place_mask)) > (last & (key_mask | place_mask)));
  }
}

static void check_sort(const Data *before, const Data *after) {
  check_order(before, after, 0xffff8000);
}

TEST(sort_is_stable) {
  try_sizes(sort, check_sort);
}

static void group(void *argument) {
  Data *data = argument;
  data->sorted = block_group(data->items, data->spare, data->count, BINS, data->out, 100);
}

static void check_group(const Data *before, const Data *after) {
  check_order(before, after, (uint64_t)UINT32_MAX << 32);
  for (uint32_t bin = 0, start = 0; bin <= BINS; bin++) {
    while (start < before->count && after->sorted[start] >> 32 < bin)
      start++;
    assert_int_equal(after->out[bin], 100 + start);
  }
}

TEST(groups_start_where_their_bins_do) {
  try_sizes(group, check_group);
}

// Query q looks at candidates from 3 q on: mostly at a few, and sometimes at many vectors of them.
static uint32_t range_end(const uint32_t *numbers, uint32_t query) {
  return 3 * query + numbers[query] % (query % 16 ? 41 : 700);
}

// The capacity is too small for the largest case.
static void pair_up(void *argument) {
  Data *data = argument;
  Pairs pairs = {data->out, data->more, MOST, 0, 0};
  const uint32_t *numbers = data->numbers;
  typedef struct {
    uint32_t begins[QUERIES], ends[QUERIES];
  } Ranges;
  BLOCK_SCRATCH(Ranges, ranges);
  FOR_EACH (query, QUERIES) {
    ranges->begins[query] = 3 * (uint32_t)query;
    ranges->ends[query] = range_end(numbers, (uint32_t)query);
  }
  SELECT_PAIRS(&pairs, query, min_u32(data->count, QUERIES), 5, candidate, ranges->begins, ranges->ends,
               numbers[candidate] > numbers[query], numbers);
  data->total = pairs.count;
  data->other_total = pairs.tested;
}

static void check_pairs(const Data *before, const Data *after) {
  uint32_t found = 0, tested = 0;
  for (uint32_t query = 0; query < min_u32(before->count, QUERIES); query++)
    for (uint32_t candidate = 3 * query; candidate < range_end(before->numbers, query); candidate++, tested++)
      if (before->numbers[candidate] > before->numbers[query] && found++ < MOST) {
        assert_int_equal(after->out[found - 1], query + 5);
        assert_int_equal(after->more[found - 1], before->numbers[candidate]);
      }
  assert_int_equal(after->total, found);
  assert_int_equal(after->other_total, tested);
  assert_true(before->count < MOST || found > MOST);
}

TEST(pairs_come_in_order_and_are_counted_past_the_capacity) {
  try_sizes(pair_up, check_pairs);
}

typedef struct {
  uint32_t words[8];
} Record;

static void copy_records(void *argument) {
  Data *data = argument;
  uint32_t count = min_u32(data->count, 500);
  FOR_EACH (i, count)
    data->more[i] = data->numbers[i] / 2;
  FOR_GROUPS (first, count) {
    LANES_ROWS(Record, rows);
    const Record *table = (const void *)data->items;
    LANES_GATHER(rows, table, data->more + first, count - (uint32_t)first);
    FOR_LANES (lane) {
      LANE_RECORD(Record, record, rows, lane);
      record.words[5] ^= 1;
      LANE_STORE(rows, lane, record);
    }
    LANES_SCATTER(rows, (Record *)data->spare + first);
  }
}

static void check_records(const Data *before, const Data *after) {
  for (size_t i = 0; i < min_u32(before->count, 500); i++) {
    Record expected;
    memcpy(&expected, before->items + 4 * (size_t)(before->numbers[i] / 2), sizeof expected);
    expected.words[5] ^= 1;
    assert_memory_equal(after->spare + 4 * i, &expected, sizeof expected);
  }
}

TEST(records_pass_through_the_lanes) {
  try_sizes(copy_records, check_records);
}

RUN_TESTS(T(blocks_and_elements_are_visited_once_whatever_the_launch), T(scans_and_sums_are_exact),
          T(select_keeps_the_order), T(sort_is_stable), T(groups_start_where_their_bins_do),
          T(pairs_come_in_order_and_are_counted_past_the_capacity), T(records_pass_through_the_lanes))
