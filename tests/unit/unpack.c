// The rules for faulty raw data. In the ideal cabling, link 1 of FED 1200 has chips 1 and 2 of module 0,
// link 9 has chips 1 to 4 of module 108, and link 48 has nothing.
#include "detector/cms.h"
#include "tests/unit/rig.h"

#define WORD(link, chip, address) ((uint32_t)(link) << 26 | (chip) << 21 | (address) << 8 | 150)
#define GOOD WORD(1, 1, 3 << 7 | 5)
#define HEADER(flags) 1200 << 8 | (flags), 0x50000000
#define TRAILER(flags, length) (flags), 0xa0000000 | (length)

typedef struct {
  uint32_t words[10], bytes;
  Reason reason;
  uint32_t hits;
  int32_t link, module;
} Case;

static const Case cases[] = {
    {{HEADER(0), GOOD, 0, TRAILER(0, 3)}, 24, REASON_NONE, 1, 0, 0},
    {{HEADER(0), TRAILER(0, 2)}, 16, REASON_NONE, 0, 0, 0},
    {{HEADER(8), HEADER(0), GOOD, 0, TRAILER(0, 5), TRAILER(8, 5)}, 40, REASON_NONE, 1, 0, 0},
    {{HEADER(0), WORD(1, 26, 0), WORD(1, 27, 0), TRAILER(0, 3)}, 24, REASON_NONE, 0, 0, 0},
    {{HEADER(0), GOOD, WORD(9, 25, 0), TRAILER(0, 3)}, 24, REASON_DEAD_CHANNEL, 1, 9, 108},
    {{HEADER(0), GOOD, WORD(1, 28, 0), TRAILER(0, 3)}, 24, REASON_FIFO_NEARLY_FULL, 1, 1, 0},
    {{HEADER(0), GOOD, WORD(48, 29, 0), TRAILER(0, 3)}, 24, REASON_LINK_TIMEOUT, 1, 48, -1},
    {{HEADER(0), GOOD, WORD(1, 30, 2), TRAILER(0, 3)}, 24, REASON_BAD_MODULE_TRAILER, 1, 1, 0},
    {{HEADER(0), GOOD, WORD(1, 30, 1), TRAILER(0, 3)}, 24, REASON_MODULE_OVERFLOW, 1, 1, 0},
    {{HEADER(0), GOOD, WORD(1, 31, 0), TRAILER(0, 3)}, 24, REASON_EVENT_NUMBER_MISMATCH, 1, 1, 0},
    {{0}, 0, REASON_FRAGMENT_TOO_SHORT, 0, -1, -1},
    {{HEADER(0)}, 8, REASON_FRAGMENT_TOO_SHORT, 0, -1, -1},
    {{0}, 40, REASON_FRAGMENT_MARKER, 0, -1, -1},
    {{HEADER(0), GOOD, 0, 0, 0xf0000003}, 24, REASON_FRAGMENT_MARKER, 0, -1, -1},
    {{HEADER(1 << 8), GOOD, 0, TRAILER(0, 3)}, 24, REASON_FRAGMENT_ID, 0, -1, -1},
    {{HEADER(0), GOOD, 0, TRAILER(0, 4)}, 24, REASON_FRAGMENT_LENGTH, 0, -1, -1},
    {{HEADER(0), GOOD, TRAILER(0, 2)}, 20, REASON_FRAGMENT_LENGTH, 0, -1, -1},
    {{HEADER(0), GOOD, 0, TRAILER(4, 3)}, 24, REASON_FRAGMENT_CRC, 0, -1, -1},
    {{HEADER(8), HEADER(8), HEADER(8)}, 24, REASON_FRAGMENT_ENDLESS, 0, -1, -1},
    {{HEADER(0), TRAILER(8, 3), TRAILER(8, 3)}, 24, REASON_FRAGMENT_ENDLESS, 0, -1, -1},
    {{HEADER(0), GOOD, WORD(0, 1, 5), TRAILER(0, 3)}, 24, REASON_NO_SUCH_LINK, 1, 0, -1},
    {{HEADER(0), GOOD, WORD(63, 1, 5), TRAILER(0, 3)}, 24, REASON_NO_SUCH_LINK, 1, 63, -1},
    {{HEADER(0), GOOD, WORD(1, 0, 5), TRAILER(0, 3)}, 24, REASON_NO_SUCH_CHIP, 1, 1, 0},
    {{HEADER(0), GOOD, WORD(1, 3, 5), TRAILER(0, 3)}, 24, REASON_NO_SUCH_CHIP, 1, 1, 0},
    {{HEADER(0), GOOD, WORD(1, 9, 5), TRAILER(0, 3)}, 24, REASON_NO_SUCH_CHIP, 1, 1, 0},
    {{HEADER(0), GOOD, WORD(1, 1, 52 << 7), TRAILER(0, 3)}, 24, REASON_NO_SUCH_PIXEL, 1, 1, 0},
    {{HEADER(0), GOOD, WORD(1, 1, 80), TRAILER(0, 3)}, 24, REASON_NO_SUCH_PIXEL, 1, 1, 0},
    {{HEADER(0), GOOD, WORD(9, 1, 1), TRAILER(0, 3)}, 24, REASON_NO_SUCH_PIXEL, 1, 9, 108},
    {{HEADER(0), GOOD, WORD(9, 1, 162), TRAILER(0, 3)}, 24, REASON_NO_SUCH_PIXEL, 1, 9, 108},
    {{HEADER(0), GOOD, WORD(9, 1, 26 << 8 | 9), TRAILER(0, 3)}, 24, REASON_NO_SUCH_PIXEL, 1, 9, 108},
};

// Another detector's fragment of an odd size comes first, so that nothing is aligned.
static const Summary *run_case(Rig *rig, const Case *one) {
  Buffer raw = {0};
  buffer_append(&raw, (uint32_t[]){2, 600, 3, 0}, 15);
  buffer_append(&raw, (uint32_t[]){1200, one->bytes}, 8);
  buffer_append(&raw, one->words, one->bytes);
  const Summary *summary = rig_run(rig, &raw);
  buffer_free(&raw);
  return summary;
}

TEST(each_fault_has_its_outcome_and_its_note) {
  Rig *rig = rig_open("");
  for (const Case *one = cases; one < cases + COUNT_OF(cases); one++) {
    const Summary *summary = run_case(rig, one);
    const Notes *notes = &rig->result.tables.notes;
    bool degrades = one->reason >= REASON_FRAGMENT_TOO_SHORT;
    assert_int_equal(summary->status, degrades ? STATUS_DEGRADED : STATUS_OK);
    assert_int_equal(summary->reason, degrades ? one->reason : REASON_NONE);
    assert_int_equal(summary->fragments, 1);
    assert_int_equal(summary->hits, one->hits);
    assert_int_equal(summary->notes, one->reason != REASON_NONE);
    if (summary->notes) {
      int32_t found[] = {(int32_t)notes->reason[0], notes->fed[0], notes->link[0], notes->module[0],
                         (int32_t)notes->count[0]};
      assert_memory_equal(found, ((int32_t[]){(int32_t)one->reason, 1200, one->link, one->module, 1}),
                          sizeof found);
    }
  }
  rig_close(rig);
}

TEST(no_data_differs_from_nothing_fired_and_from_bad_framing) {
  Rig *rig = rig_open("");
  const Summary *summary = rig_run(rig, rig_pack(rig));
  assert_true(summary->status == STATUS_OK && summary->fragments == 108 && summary->pixels == 0);
  uint32_t words[] = {0, 0, 0};
  summary = rig_run(rig, &(Buffer){(uint8_t *)words, 4, 0});
  assert_true(summary->status == STATUS_OK && summary->fragments == 0);
  for (size_t size = 0; size <= sizeof words; size += size == 3 ? 2 : 1)
    assert_int_equal(rig_run(rig, &(Buffer){(uint8_t *)words, size, 0})->reason, REASON_BAD_FRAMING);
  words[0] = UINT32_MAX;
  summary = rig_run(rig, &(Buffer){(uint8_t *)words, sizeof words, 0});
  assert_true(summary->status == STATUS_ERROR && summary->value > summary->limit &&
              summary->limit == sizeof words);
  rig_close(rig);
}

TEST(masked_pixels_vanish_without_a_note) {
  Rig *rig = rig_open("[modules]\ndead = 200");
  cms_gains(rig->detector)[201 * CMS_COLUMNS + 7] |= 0xff00; // the lower half of one column
  rig_pixel(rig, 200, 5, 5, 2e4f);
  rig_pixel(rig, 201, 79, 7, 2e4f);
  rig_pixel(rig, 201, 80, 7, 2e4f);
  const Summary *summary = rig_run(rig, rig_pack(rig));
  assert_true(summary->status == STATUS_OK && summary->notes == 0 && summary->pixels == 1 &&
              summary->hits == 1);
  rig_close(rig);
}

static void shuffle_words(Buffer *raw, Random *random) {
  for (uint32_t *fragment = (uint32_t *)raw->bytes + 1; (uint8_t *)fragment < raw->bytes + raw->size;
       fragment += 2 + fragment[1] / 4)
    for (uint32_t *words = fragment + 4, left = fragment[1] / 4 - 4; left > 1; left--) {
      uint32_t other = random_below(random, left), kept = words[other];
      words[other] = words[left - 1];
      words[left - 1] = kept;
    }
}

TEST(neither_the_order_of_words_nor_earlier_events_show) {
  Rig *rig = rig_open("");
  Random random = {9};
  assert_true(rig_run(rig, rig_simulate(rig, 1, 20))->tracks > 100);
  Buffer first = rig_outcome(rig);
  for (uint32_t round = 0; round < 3; round++) {
    rig_run(rig, rig_simulate(rig, 2 + round, 50.0 * round));
    Buffer *raw = rig_simulate(rig, 1, 20);
    shuffle_words(raw, &random);
    rig_run(rig, raw);
    Buffer again = rig_outcome(rig);
    assert_int_equal(again.size, first.size);
    assert_memory_equal(again.bytes, first.bytes, first.size);
    buffer_free(&again);
  }
  buffer_free(&first);
  rig_close(rig);
}

RUN_TESTS(T(each_fault_has_its_outcome_and_its_note),
          T(no_data_differs_from_nothing_fired_and_from_bad_framing), T(masked_pixels_vanish_without_a_note),
          T(neither_the_order_of_words_nor_earlier_events_show))
