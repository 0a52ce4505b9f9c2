// Pages written by hand, through frames_run: every fault of the ITS format, and what it costs.
#include "detector/detector.h"
#include "detector/its_raw.h"
#include "proto/outcome.h"
#include "service/frames.h"
#include "tests/unit/rig.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
  Buffer bytes;
  size_t page_at;
  Rdh header;
} Pages;

static void end_page(Pages *pages) {
  if (pages->bytes.size == pages->page_at)
    return;
  while (pages->bytes.size % 16 != 0)
    buffer_append(&pages->bytes, "\xff", 1);
  uint16_t size = (uint16_t)(pages->bytes.size - pages->page_at);
  memcpy(pages->bytes.bytes + pages->page_at + 8, (uint16_t[]){size, size}, 4);
  pages->page_at = pages->bytes.size;
}

static void start_page(Pages *pages, bool stop) {
  end_page(pages);
  pages->header.stop = stop;
  buffer_append(&pages->bytes, &pages->header, RDH_BYTES);
  pages->header.page = stop ? 0 : pages->header.page + 1;
}

static void add_word(Pages *pages, uint8_t id, uint64_t low, uint8_t ninth) {
  buffer_append(&pages->bytes, &low, 8);
  buffer_append(&pages->bytes, (uint8_t[]){ninth, id}, 2);
}

static void add_lane(Pages *pages, const char *token) {
  uint8_t id = (uint8_t)strtoul(token, NULL, 16);
  for (const char *digits = token + 3; *digits;) {
    uint8_t word[GBT_WORD_BYTES] = {[9] = id};
    for (size_t k = 0; k < GBT_DATA_BYTES && *digits; k++, digits += 2)
      word[k] = (uint8_t)strtoul((char[]){digits[0], digits[1], 0}, NULL, 16);
    buffer_append(&pages->bytes, word, sizeof word);
  }
}

// Ln starts the link with FEE id n (hexadecimal) and its first page. P and S start a page and a stop page,
// and O the next orbit. @i=n changes a byte of the page's header. I, W, D and U are IHW, DDW, and TDT with
// and without "done". Tn, Nn and Xn are TDHs at crossing n: with data, without, and of a trigger; C
// continues. id:bytes are words with that identifier.
static void add_token(Pages *pages, const char *token) {
  uint64_t tdh = (uint64_t)pages->header.orbit << 32 | strtoul(token + 1, NULL, 10) << 16;
  if (token[0] == 'L')
    pages->header =
        (Rdh){7, RDH_BYTES, (uint16_t)strtoul(token + 1, NULL, 16), .source = RDH_SOURCE_ITS, .format = 2};
  if (strchr("LPS", token[0])) {
    start_page(pages, token[0] == 'S');
  } else if (token[0] == 'O') {
    pages->header.orbit++;
    pages->header.page = 0;
  } else if (token[0] == '@' && pages->bytes.bytes) {
    pages->bytes.bytes[pages->page_at + strtoul(token + 1, NULL, 10)] =
        (uint8_t)strtoul(strchr(token, '=') + 1, NULL, 10);
  } else if (strchr("IW", token[0])) {
    add_word(pages, token[0] == 'I' ? GBT_IHW : GBT_DDW, 0, 0);
  } else if (strchr("DU", token[0])) {
    add_word(pages, GBT_TDT, 0, token[0] == 'D');
  } else if (strchr("TNXC", token[0])) {
    add_word(pages, GBT_TDH,
             tdh | (token[0] != 'X' ? TDH_INTERNAL : 0) | (strchr("NX", token[0]) ? TDH_NO_DATA : 0) |
                 (token[0] == 'C' ? TDH_CONTINUATION : 0),
             0);
  } else {
    add_lane(pages, token);
  }
}

static Buffer write_pages(const char *script) {
  Pages pages = {0};
  char *copy = strdup(script), *rest = copy;
  for (char *token; (token = strsep(&rest, " "));)
    if (*token)
      add_token(&pages, token);
  free(copy);
  end_page(&pages);
  pages.bytes.bytes = reallocate(pages.bytes.bytes, pages.bytes.size, 1);
  return pages.bytes;
}

// A frame is its pixels' count and then its notes, as reason/fed/link/module; or "!" and an error.
static void describe(void *context, size_t index, const Result *result) {
  (void)index;
  Buffer *text = context;
  const Notes *notes = &result->tables.notes;
  if (result->summary.status == STATUS_ERROR)
    buffer_print(text, "!%s", reason_name(result->summary.reason));
  else
    buffer_print(text, "%u", result->summary.pixels);
  for (uint32_t i = 0; i < result->summary.notes; i++) {
    buffer_print(text, " %s", reason_name(notes->reason[i]));
    if (notes->fed[i] >= 0)
      buffer_print(text, "/%x", (unsigned)notes->fed[i]);
    if (notes->link[i] >= 0)
      buffer_print(text, "/%d", notes->link[i]);
    if (notes->module[i] >= 0)
      buffer_print(text, "/%d", notes->module[i]);
  }
  buffer_print(text, "%s", result->frame.to_come ? ", " : ".");
}

static Detector *detector;
static Backend *backend;

static void expect_of(const Input *inputs, size_t count, const char *expected) {
  Buffer text = {0};
  Error error;
  assert_true(frames_run(backend, inputs, count, describe, &text, &error));
  assert_string_equal((const char *)text.bytes, expected);
  buffer_free(&text);
}

static void expect(const char *script, const char *expected) {
  Buffer raw = write_pages(script);
  expect_of(&(Input){raw.bytes, raw.size, .format = FORMAT_ITS_RAW}, 1, expected);
  buffer_free(&raw);
}

// The bytes are those of lane 1 of an inner stave, whose other lanes and next frame have one pixel each.
static void expect_lane(const char *bytes, const char *expected) {
  char script[256], whole[128];
  snprintf(script, sizeof script,
           "L1002 I T0 20:a000c04005b0 21:%s 22:a200c04005b0 D T198 21:a100df4005b0 D S W", bytes);
  snprintf(whole, sizeof whole, "%s, 1.", expected);
  expect(script, whole);
}

TEST(a_lane_goes_on_after_a_harmless_fault) {
  expect_lane("a100c1001041b0", "5");
  expect_lane("e100", "2");
  expect_lane("a100f1c1f04010f14020b0", "4 chip_busy/1002/1/127");
  expect_lane("f1a100c14010b0f0", "3 chip_busy/1002/1/127");
  expect_lane("a100b8", "2 chip_incomplete/1002/1/127");
  expect_lane("a100c14010b2", "3 chip_busy/1002/1/127");
  expect_lane("a100c1fd4010fe4020b0", "4 lane_warning/1002/1/127");
  expect_lane("a100c100100300100340104020b0", "6 repeated_word/1002/1/127");
  expect_lane("a100c140104011b0", "4"); // the same row, but another pixel
  expect_lane("a100c140204010b0", "4");
}

TEST(a_fault_in_a_lane_costs_its_rest) {
  expect_lane("a100c140104020", "4 lane_cut_short/1002/1/127");
  expect_lane("a100c1", "2 lane_cut_short/1002/1/127"); // the filler is no pixel
  expect_lane("a100c1401040204830b0000000000000", "5");
  expect_lane("a100c1401040200830", "4 lane_cut_short/1002/1/127");
  expect_lane("a100c14010002081b0", "3 bad_hit_map/1002/1/127");
  expect_lane("a100c103fc04b0", "4");
  expect_lane("a100c103fc08b0", "2 bad_hit_map/1002/1/127");
  expect_lane("a100c1c24010b0", "2 bad_lane_word/1002/1/127");
  expect_lane("a100c14010c2b0", "3 bad_lane_word/1002/1/127");
  expect_lane("a100c144104010b0", "3 columns_out_of_order/1002/1/127");
  expect_lane("a100c24010c14010b0", "3 columns_out_of_order/1002/1/127");
  expect_lane("a10000c14010b0", "2 bad_lane_word/1002/1/127");
  expect_lane("a100b0", "2 bad_lane_word/1002/1/127");
  expect_lane("a100c14010904020b0", "3 bad_lane_word/1002/1/127");
  expect_lane("a200c14010b0", "2 no_such_chip/1002/1/127");
  expect_lane("a100c14010f54020b0", "3 lane_error/1002/1/127");
  expect_lane("f4", "2 lane_error/1002/1/127");
}

// Lane 10 is the first row of module 3 in the first half-stave; lane 20 the second row of module 0 in the
// other.
TEST(outer_lanes_name_their_chips) {
  expect("L3001 I T0 4b:e000a200c04005b8 D L3101 I T0 56:ae00b8 D",
         "1 chip_incomplete/3001/10/588 chip_incomplete/3101/20/613.");
  expect("L6000 I T0 48:a600c04005b0a000c04005b0 D", "2.");
  expect("L6000 I T0 48:a000c04005b0e100a000c04005b0 D", "1 chip_repeated/6000/7/14712.");
  expect("L6000 I T0 48:e000a800c04005b0 D", "0 no_such_chip/6000/7.");
  expect("L6000 I T0 48:a000c04005b0 D L6100 I T0 48:a000c040054009b0 D", "2 repeated_word/14712.");
}

#define PIXEL "20:a000c04005b0"
#define OTHER_PIXEL "20:a000df4005b0"
#define GOOD_LINK " L1 I T0 " PIXEL " D N198 T396 " PIXEL " D S W"

TEST(a_fault_in_a_link_costs_its_rest) {
  const char *faults[][2] = {{"P @0=9 I N198", "bad_page_header"},
                             {"P @24=1 I N198", "bad_page_header"},
                             {"P N198", "missing_ihw"},
                             {OTHER_PIXEL " D", "missing_tdh"},
                             {"T198 " OTHER_PIXEL " P I", "missing_tdt"},
                             {"T198 " OTHER_PIXEL, "missing_tdt"},
                             {"S W W P I", "bad_stop_page"},
                             {"S I P I", "bad_stop_page"},
                             {"P I C " OTHER_PIXEL " D", "page_lost"},
                             {"T198 U P @36=2 I C " OTHER_PIXEL " D", "page_lost"}};
  for (size_t i = 0; i < COUNT_OF(faults); i++) {
    char script[256], expected[128];
    snprintf(script, sizeof script, "L0 I T0 " PIXEL " D %s T396 " PIXEL " D S W" GOOD_LINK, faults[i][0]);
    snprintf(expected, sizeof expected, "2, 0 %s/0, 1 %s/0.", faults[i][1], faults[i][1]);
    expect(script, expected);
  }
  expect("L0 I T0 " PIXEL " D P @48=32 I N198 N396" GOOD_LINK,
         "1 stave_recovery/0, 0 stave_recovery/0, 1 stave_recovery/0.");
  expect("L0 @0=0 @1=0 I N0" GOOD_LINK, "1, 0, 1 bad_page_header.");
}

TEST(a_link_goes_on_after_a_lesser_fault) {
  expect("L0 I T0 20:a000c0400540104020 U P I X7 C 20:4030b0 D X9 S W", "4.");
  expect("L0 I T0 f8:01 " PIXEL " D P P I N198 S", "1, 0.");
  expect("L0 I T0 a0:00 " PIXEL " D", "1 unknown_word/0.");
  expect("L0 I 77:00 T0 " PIXEL " D", "1 unknown_word/0.");
  expect("L0 I T0 41:e800 " PIXEL " D", "1 no_such_lane/0/1/1.");
  expect("L3000 I T0 40:e800 D", "0 no_such_lane/3000/0.");
  expect("L0 I N0 O P I T0 " PIXEL " D S W", "0, 1 missing_stop_page/0.");
  expect("L0 e0:0002 T0 " PIXEL " D", "1 bad_active_lanes/0.");
  expect("L0 I T0 " PIXEL " U T198 " OTHER_PIXEL " U S W", "1 missing_done/0, 1 missing_done/0.");
  expect("L0 I T0 " PIXEL " f0:340000000000000003", "1 link_timeout/0 lane_warning/0/1/1 lane_failed/0/2/2.");
  expect("L0 I N0 S e4:02", "0 lane_failed/0/0/0.");
  expect("Lc I T0 " PIXEL " D L7000 I N396 L301 I N0" GOOD_LINK,
         "1 no_such_link/301 no_such_stave/c, 0, 1 no_such_stave/7000.");
}

TEST(links_are_aligned_by_time) {
  expect("L0 I N0 T396 " PIXEL " D" GOOD_LINK, "1, 0 frame_missing/0, 2.");
  expect("L0 I N0 N198 T198 " PIXEL " D N396" GOOD_LINK, "1, 0, 1 frame_out_of_order/0.");
  expect("L0 I N0 N3000 N396" GOOD_LINK, "1, 0 frame_out_of_order/0, 1.");
  expect("L0 I N0 N198 N4000" GOOD_LINK, "1, 0, 1 frame_out_of_order/0.");
  expect("L0 I N0 N199 N396 L2 I N0 N198 N396" GOOD_LINK, "1, 0 frame_out_of_order/0, 1.");
}

// Address 22 of pair 1 is row 11 of column 3. The second frame has that, (12, 4) and, too far off, (13, 3).
#define TWO_FRAMES(second) "L0 I N0 T198 20:a000c04416b0 D T" second " 20:a000c04416441a4818b0 D"

TEST(pixels_that_linger_are_masked) {
  expect(TWO_FRAMES("396"), "0, 1, 1.");
  expect(TWO_FRAMES("405"), "0, 1, 1.");
  expect(TWO_FRAMES("406"), "0, 1, 3.");
  detector->frame_length = 594;
  expect(TWO_FRAMES("792"), "0, 1, 1.");
  detector->mask_lingering = 0;
  expect(TWO_FRAMES("396"), "0, 1, 3.");
  detector->frame_length = 0;
  detector->mask_lingering = 1;
}

TEST(every_input_gives_an_event) {
  Error error;
  Detector *cms = detector_load("cms", NULL, NULL, &error);
  Buffer raw = write_pages(GOOD_LINK), garbage = {0};
  memset(buffer_reserve(&garbage, 999), 0x40, 999);
  PixelRecord pixels[] = {{1, 2, 3, 1}, {1, 2, 4, 1}};
  Input list = {(const uint8_t *)pixels, sizeof pixels, .format = FORMAT_PIXELS};
  Input inputs[] = {{raw.bytes, raw.size, .format = FORMAT_ITS_RAW},
                    list,
                    {raw.bytes, 0, .format = FORMAT_ITS_RAW},
                    {garbage.bytes, 999, .format = FORMAT_ITS_RAW},
                    {raw.bytes, 100, .format = FORMAT_ITS_RAW},
                    {raw.bytes, raw.size, .format = FORMAT_ITS_RAW, .detector = cms},
                    {raw.bytes, MOST_INPUT_BYTES + 1, .format = FORMAT_ITS_RAW},
                    list};
  expect_of(inputs, COUNT_OF(inputs),
            "1, 0, 1.2.0.0 bad_page_header.0 bad_page_header/1.!wrong_format.!input_too_large.2.");
  buffer_free(&raw);
  buffer_free(&garbage);
  free(cms);
}

TEST(limits_are_errors) {
  Buffer script = {0};
  buffer_print(&script, "L0");
  for (uint32_t frame = 0; frame <= ITS_MOST_FRAMES; frame++)
    buffer_print(&script, frame % 512 ? " N%u" : " S W O P I N%u", frame % 512);
  expect((const char *)script.bytes, "!too_many_frames.");
  script.size = 0;
  buffer_print(&script, "L0 I T0 20:a000c0400040014002");
  for (uint32_t word = 0; word < 180000; word++) // of 24 pixels each
    buffer_print(&script, "%s 20:00107f00207f00307f", word % 800 ? "" : " U P I C");
  buffer_print(&script, " 20:b0 D T198 " PIXEL " D");
  expect((const char *)script.bytes, "!too_many_words, 1.");
  buffer_free(&script);
}

int main(void) {
  const struct CMUnitTest tests[] = {T(a_lane_goes_on_after_a_harmless_fault),
                                     T(a_fault_in_a_lane_costs_its_rest),
                                     T(outer_lanes_name_their_chips),
                                     T(a_fault_in_a_link_costs_its_rest),
                                     T(a_link_goes_on_after_a_lesser_fault),
                                     T(links_are_aligned_by_time),
                                     T(pixels_that_linger_are_masked),
                                     T(every_input_gives_an_event),
                                     T(limits_are_errors)};
  Error error;
  detector = detector_load("its", NULL, NULL, &error);
  backend = cpu_open(detector, ISA_AUTO, &error);
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  backend->close(backend);
  free(detector);
  return failures;
}
