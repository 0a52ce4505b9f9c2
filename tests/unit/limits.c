// Each limit on an event: just under, at and over it.
#include "detector/cms.h"
#include "tests/unit/rig.h"

#include <stdlib.h>

static void check_limit(const Summary *summary, Reason reason, uint64_t value, uint64_t limit) {
  assert_int_equal(summary->status == STATUS_ERROR, value > limit);
  if (value <= limit)
    return;
  assert_int_equal(summary->reason, reason);
  assert_int_equal(summary->value, value);
  assert_int_equal(summary->limit, limit);
  assert_int_equal(summary->hits + summary->tracks + summary->vertices + summary->notes, 0);
}

// Appends a fragment of padding, and counts it in the event's first word.
static void add_fragment(Buffer *raw, uint32_t fed, uint32_t bytes) {
  uint32_t head[] = {fed, bytes, fed << 8, 0x50000000}, tail[] = {0, 0xa0000000 | bytes / 8};
  uint8_t *start = memset(buffer_reserve(raw, bytes + sizeof head), 0, bytes + sizeof head);
  memcpy(start, head, sizeof head);
  if (bytes >= 16)
    memcpy(start + bytes, tail, sizeof tail);
  raw->size += 8 + (size_t)bytes;
  ++*(uint32_t *)raw->bytes;
}

static Buffer *start_event(Buffer *raw) {
  raw->size = 0;
  buffer_append(raw, &(uint32_t){0}, 4);
  return raw;
}

TEST(bytes_fragments_and_words) {
  Rig *rig = rig_open("");
  Buffer raw = {0};
  uint32_t most_words = capacity_large().words;
  for (uint32_t over = 0; over < 3; over++) {
    add_fragment(start_event(&raw), 600, MOST_INPUT_BYTES - 13 + over);
    check_limit(rig_run(rig, &raw), REASON_INPUT_TOO_LARGE, MOST_INPUT_BYTES - 1 + over, MOST_INPUT_BYTES);
    start_event(&raw);
    for (uint32_t i = 0; i < MOST_FRAGMENTS - 1 + over; i++)
      add_fragment(&raw, 1200, 16);
    check_limit(rig_run(rig, &raw), REASON_TOO_MANY_FRAGMENTS, MOST_FRAGMENTS - 1 + over, MOST_FRAGMENTS);
    add_fragment(start_event(&raw), 1200, 16 + 4 * (most_words - 2));
    for (uint32_t i = 0; i <= over; i++)
      add_fragment(&raw, 1201, 8); // a dropped fragment counts as one word
    check_limit(rig_run(rig, &raw), REASON_TOO_MANY_WORDS, most_words - 1 + over, most_words);
  }
  buffer_free(&raw);
  rig_close(rig);
}

static void add_lone_pixels(Rig *rig, uint32_t first_module, uint32_t count, float electrons) {
  const uint32_t rows = CMS_ROWS / 2, columns = CMS_COLUMNS / 2;
  for (uint32_t i = 0; i < count; i++)
    rig_pixel(rig, first_module + i / (rows * columns), 2 * (i % rows), 2 * (i / rows % columns), electrons);
}

// Outgrowing the regular workspace is no limit. The charges are under the cut, so no tracks are sought.
TEST(clusters) {
  Rig *rig = rig_open("");
  const uint32_t edges[] = {capacity_regular(rig->detector).clusters, capacity_large().clusters};
  for (uint32_t i = 0; i < 6; i++) {
    uint32_t count = edges[i / 3] - 1 + i % 3;
    add_lone_pixels(rig, 96, count, 1000);
    const Summary *summary = rig_run(rig, rig_pack(rig));
    check_limit(summary, REASON_TOO_MANY_CLUSTERS, count, edges[1]);
    assert_int_equal(summary->pixels, count <= edges[1] ? count : 0);
  }
  rig_close(rig);
}

static Summary run_with(const Rig *rig, const Buffer *raw, Capacity capacity) {
  Workspace *workspace = rig_run_within(rig, raw, capacity);
  Summary summary = workspace->progress->summary;
  free(workspace);
  return summary;
}

// No event can be built to need exactly so many pairs, so the limits are moved to where an event needs them.
TEST(pairs_chains_and_work) {
  static const Reason reasons[] = {REASON_TOO_MANY_PAIRS, REASON_TOO_MANY_CHAINS, REASON_TOO_MUCH_WORK};
  Rig *rig = rig_open("");
  Buffer *raw = rig_simulate(rig, 1, 30);
  Summary unlimited = *rig_run(rig, raw);
  for (size_t i = 0; i < COUNT_OF(reasons); i++) {
    Capacity capacity = capacity_regular(rig->detector);
    uint32_t *limit = i == 0 ? &capacity.pairs : i == 1 ? &capacity.chains : &capacity.work, needed = 1;
    for (Summary summary;
         (*limit = needed), (summary = run_with(rig, raw, capacity)).status == STATUS_ERROR;) {
      assert_int_equal(summary.reason, reasons[i]);
      needed = (uint32_t)summary.value;
    }
    for (*limit = needed - 1; *limit <= needed + 1; ++*limit) {
      Summary summary = run_with(rig, raw, capacity);
      check_limit(&summary, reasons[i], needed, *limit);
      assert_int_equal(summary.track_hits, *limit < needed ? 0 : unlimited.track_hits);
    }
  }
  rig_close(rig);
}

TEST(monstrous_events_end_in_the_same_error_each_time) {
  Rig *rig = rig_open("");
  for (uint32_t i = 0; i < 100 * CMS_ROWS * CMS_COLUMNS; i++)
    rig_pixel(rig, i / (CMS_ROWS * CMS_COLUMNS), i % CMS_ROWS, i / CMS_ROWS % CMS_COLUMNS, 2e4f);
  assert_int_equal(rig_run(rig, rig_pack(rig))->reason, REASON_TOO_MANY_WORDS);
  static const uint32_t behind_each_other[] = {3, 99, 323, 675};
  for (size_t i = 0; i < COUNT_OF(behind_each_other); i++)
    add_lone_pixels(rig, behind_each_other[i], CMS_ROWS * CMS_COLUMNS / 2, 2e4f);
  Buffer *raw = rig_pack(rig);
  Summary first = *rig_run(rig, raw);
  assert_in_range(first.reason, REASON_TOO_MANY_PAIRS, REASON_TOO_MUCH_WORK);
  check_limit(rig_run(rig, raw), first.reason, first.value, first.limit);
  assert_true(rig_run(rig, rig_simulate(rig, 1, 10))->tracks > 0);
  rig_close(rig);
}

RUN_TESTS(T(bytes_fragments_and_words), T(clusters), T(pairs_chains_and_work),
          T(monstrous_events_end_in_the_same_error_each_time))
