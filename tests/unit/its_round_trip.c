// Pixels to pages and back, the masks, and the cutting of a file into time frames.
#include "detector/detector.h"
#include "detector/its_raw.h"
#include "detector/its_raw_mask.h"
#include "detector/its_raw_split.h"
#include "tests/unit/rig.h"

#include <stdlib.h>

static Detector *load_its(bool mask_lingering) {
  Error error;
  Detector *detector = detector_load("its", NULL, NULL, &error);
  assert_non_null(detector);
  detector->mask_lingering = mask_lingering;
  return detector;
}

static int compare_items(const void *a, const void *b) {
  return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

// Patches of pixels on the first `chips`, half of them at an edge; sorted, and each once.
static uint32_t scatter(const Detector *detector, Random *random, uint32_t chips, uint32_t patches,
                        Buffer *items) {
  items->size = 0;
  buffer_reserve(items, 1);
  for (; patches > 0; patches--) {
    uint32_t chip = random_below(random, chips), reach = patches % 2 ? 1 << 10 : 1;
    uint32_t row = random_below(random, reach) - 4, column = random_below(random, reach) - 4;
    for (uint32_t left = 1 + random_below(random, 12); left > 0; left--) {
      uint64_t item = pixel_item(detector, chip, (row + random_below(random, 8)) % ITS_ROWS,
                                 (column + random_below(random, 8)) % ITS_COLUMNS, 1);
      buffer_append(items, &item, sizeof item);
    }
  }
  uint64_t *pixels = (uint64_t *)items->bytes;
  qsort(pixels, items->size / sizeof *pixels, sizeof *pixels, compare_items);
  uint32_t count = 0;
  for (size_t i = 0; i < items->size / sizeof *pixels; i++)
    if (count == 0 || pixels[i] != pixels[count - 1])
      pixels[count++] = pixels[i];
  items->size = count * sizeof *pixels;
  return count;
}

static void fill_chip(const Detector *detector, uint32_t chip, Buffer *items) {
  items->size = 0;
  for (uint32_t pixel = 0; pixel < ITS_ROWS * ITS_COLUMNS; pixel++)
    buffer_append(items, &(uint64_t){pixel_item(detector, chip, pixel % ITS_ROWS, pixel / ITS_ROWS, 1)}, 8);
}

TEST(pixels_come_back_from_both_formats) {
  enum { FRAMES = 5 };
  Detector *detector = load_its(false);
  Buffer sent[FRAMES] = {0}, raw = {0}, got = {0};
  Random random = {1};
  for (uint32_t f = 0; f + 1 < FRAMES; f++)
    scatter(detector, &random, f == 3 ? 20 : ITS_CHIPS, (uint32_t[]){40000, 0, 50, 20000}[f], &sent[f]);
  fill_chip(detector, ITS_CHIPS - 1, &sent[FRAMES - 1]);
  ItsDecoder decoder = {0};
  for (int padded = 0; padded < 2; padded++) {
    ItsPacker packer = {.detector = detector, .padded = padded};
    for (uint32_t f = 0; f < FRAMES; f++)
      its_packer_frame(&packer, 7 + f / 3, f % 3 * 1188, (const uint64_t *)sent[f].bytes,
                       (uint32_t)sent[f].size / 8);
    raw.size = 0;
    its_packer_finish(&packer, &raw);
    its_packer_free(&packer);
    assert_true(its_decoder_start(&decoder, detector, raw.bytes, raw.size, &(Summary){0}));
    for (uint32_t f = 0; f < FRAMES; f++, got.size = 0) {
      ItsFrame frame = its_decoder_next(&decoder, &got);
      assert_memory_equal(&frame.frame, (&(Frame){f, FRAMES - 1 - f, 7 + f / 3, f % 3 * 1188}),
                          sizeof(Frame));
      assert_int_equal(frame.links, ITS_CABLED_LINKS);
      assert_true(decoder.in_order);
      assert_int_equal(got.size, sent[f].size);
      assert_memory_equal(got.bytes, sent[f].bytes, got.size);
    }
  }
  its_decoder_free(&decoder);
  for (size_t f = 0; f < FRAMES; f++)
    buffer_free(&sent[f]);
  buffer_free(&raw);
  buffer_free(&got);
  free(detector);
}

static bool touch(const Detector *detector, uint64_t a, uint64_t b) {
  int64_t keys[] = {(int64_t)(a >> PIXEL_KEY_SHIFT), (int64_t)(b >> PIXEL_KEY_SHIFT)};
  return pixel_module(detector, a) == pixel_module(detector, b) &&
         labs(keys[0] % ITS_ROWS - keys[1] % ITS_ROWS) <= 1 &&
         labs((keys[0] >> detector->row_bits) - (keys[1] >> detector->row_bits)) <= 1;
}

TEST(the_mask_equals_a_comparison_of_all_pairs) {
  Detector *detector = load_its(true);
  Buffer lists[2] = {0};
  ItsChipMap map = {0};
  Random random = {2};
  for (uint32_t round = 0; round < 200; round++) {
    uint32_t count = scatter(detector, &random, 3, 1 + round % 40, &lists[0]);
    uint32_t before_count = scatter(detector, &random, 3, round % 7 * 9, &lists[1]), expected = 0;
    const uint64_t *pixels = (const uint64_t *)lists[0].bytes, *before = (const uint64_t *)lists[1].bytes;
    uint64_t *kept = allocate(count, sizeof *kept);
    uint32_t kept_count = its_mask_lingering(&map, pixels, count, before, before_count, kept);
    for (uint32_t i = 0; i < count; i++) {
      bool lingers = false;
      for (uint32_t k = 0; k < before_count; k++)
        lingers |= touch(detector, pixels[i], before[k]);
      assert_true(lingers || kept[expected++] == pixels[i]);
    }
    assert_int_equal(kept_count, expected);
    free(kept);
  }
  buffer_free(&lists[0]);
  buffer_free(&lists[1]);
  free(detector);
}

// A page is a letter for its link and a digit for its orbit. A capital starts a time frame; "?" is damaged.
static void expect_pieces(const char *pages, size_t most_pages, const char *expected) {
  Buffer file = {0}, sizes = {0}, text = {0};
  for (const char *at = pages; *at; at += 2) {
    Rdh header = {7,
                  RDH_BYTES,
                  at[0] & 31,
                  (uint8_t)at[0],
                  RDH_SOURCE_ITS,
                  .next = RDH_BYTES,
                  .used = RDH_BYTES,
                  .orbit = (uint32_t)at[1],
                  .triggers = at[0] < 'a' ? TRIGGER_TIME_FRAME : 0};
    if (at[0] == '?')
      header.version = header.header_bytes = 0;
    buffer_append(&file, &header, sizeof header);
  }
  its_split(&file, most_pages * RDH_BYTES, &sizes);
  const Rdh *header = (const Rdh *)file.bytes;
  for (size_t i = 0; i < sizes.size / sizeof(size_t); i++) {
    for (size_t left = ((const size_t *)sizes.bytes)[i]; left > 0; left -= RDH_BYTES, header++)
      buffer_print(&text, "%c%c", header->priority, (int)header->orbit);
    buffer_print(&text, ".");
  }
  assert_string_equal((const char *)text.bytes, expected);
  buffer_free(&file);
  buffer_free(&sizes);
  buffer_free(&text);
}

TEST(a_file_is_cut_into_time_frames) {
  expect_pieces("A1a2B1b2", 9, "A1a2B1b2.");
  expect_pieces("A1a2A3a4B1b2B3b4", 9, "A1a2B1b2.A3a4B3b4.");
  expect_pieces("A1B1a2A3b2B3", 9, "A1B1a2b2.A3B3.");
  expect_pieces("a0b0A1B1", 9, "a0b0.A1B1.");
  expect_pieces("A1a2B1b2A1a2B1b2C1", 9, "A1a2B1b2.A1a2B1b2C1.");
  expect_pieces("A1a2a3B1b2b3", 5, "A1a2B1b2.a3b3.");
  expect_pieces("A1B1C1a2", 2, "A1B1C1.a2.");
  expect_pieces("?0A1?0A2", 9, "?0A1?0.A2.");
}

RUN_TESTS(T(pixels_come_back_from_both_formats), T(the_mask_equals_a_comparison_of_all_pairs),
          T(a_file_is_cut_into_time_frames))
