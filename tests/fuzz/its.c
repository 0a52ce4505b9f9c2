// ITS pages through the cutting of a file and the decoder. Whatever the input, the items must be sorted
// pixels of the detector, and then notes that can be located.
#include "base/backend.h"
#include "detector/detector.h"
#include "detector/its_raw.h"
#include "detector/its_raw_split.h"
#include "reco/notes.h"
#include "sim/pack_its.h"
#include "sim/random.h"
#include "tests/fuzz/target.h"

static const Detector *ideal(void) {
  static Detector *detector;
  Error error;
  return detector ? detector : (detector = detector_load("its", NULL, NULL, &error));
}

static void check_note(uint64_t item) {
  uint32_t payload = item & PIXEL_MOST_CHARGE, reason = payload >> NOTE_PLACE_BITS;
  int32_t fed, link, module;
  REQUIRE(item - payload == first_note_item(ideal()) && reason > REASON_NONE && reason < REASON_COUNT);
  note_locate(ideal(), (Notes){.fed = &fed, .link = &link, .module = &module}, 0, reason,
              payload % (1 << NOTE_PLACE_BITS));
  REQUIRE(fed < 0x8000 && link < ITS_LANES && module < ITS_CHIPS);
}

static void check_items(const uint64_t *items, size_t count) {
  size_t i = 0;
  for (; i < count && items[i] < first_note_item(ideal()); i++) {
    uint64_t key = items[i] >> PIXEL_KEY_SHIFT;
    REQUIRE(items[i] == pixel_item(ideal(), pixel_module(ideal(), items[i]), key % ITS_ROWS,
                                   (key >> ideal()->row_bits) % ITS_COLUMNS, 1));
    REQUIRE(i == 0 || items[i - 1] < items[i]);
  }
  for (; i < count; i++)
    check_note(items[i]);
}

static void decode(const uint8_t *bytes, size_t size) {
  static ItsDecoder decoder;
  Buffer items = {0};
  uint64_t least = 0;
  for (bool more = its_decoder_start(&decoder, ideal(), bytes, size, &(Summary){0}); more; items.size = 0) {
    Frame frame = its_decoder_next(&decoder, &items).frame;
    uint64_t time = (uint64_t)frame.orbit * ITS_ORBIT_CROSSINGS + frame.bunch_crossing;
    REQUIRE(time >= least);
    check_items((const uint64_t *)items.bytes, items.size / sizeof(uint64_t));
    least = time + 1;
    more = frame.to_come > 0;
  }
  buffer_free(&items);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  decode(bytes, size);
  Buffer file = {0}, sizes = {0};
  buffer_append(&file, bytes, size);
  its_split(&file, 1024, &sizes);
  size_t at = 0;
  for (size_t i = 0; i < sizes.size / sizeof(size_t); at += ((const size_t *)sizes.bytes)[i++])
    decode(file.bytes + at, ((const size_t *)sizes.bytes)[i]);
  REQUIRE(at == size);
  buffer_free(&file);
  buffer_free(&sizes);
  return 0;
}

// Three frames in two orbits, of the links of one stave: an inner, a middle or an outer one, in either
// format.
bool fuzz_seed(size_t index, Buffer *input) {
  enum { PIXELS = 60 };
  if (index >= 6)
    return false;
  uint32_t layer = (uint32_t)index / 2 * 3;
  ItsPacker packer = {.detector = ideal(), .padded = index % 2};
  Random random = {index};
  for (uint32_t frame = 0; frame < 3; frame++) {
    uint64_t pixels[PIXELS];
    for (uint32_t i = 0; i < PIXELS; i++)
      pixels[i] = pixel_item(ideal(), its_first_chip(layer) + i / 6 * its_stave_chips(layer) / 10,
                             i % 3 * 2 + random_below(&random, 2), i / 3 * 51 + frame, 1);
    its_packer_frame(&packer, frame / 2, frame % 2 * 1782, pixels, PIXELS);
  }
  Buffer all = {0};
  its_packer_finish(&packer, &all);
  for (size_t at = 0; at < all.size;) {
    ItsPage page = its_page_read(all.bytes + at, all.size - at);
    if (its_link_layer(page.link) == layer && its_link_stave(page.link) == 0)
      buffer_append(input, all.bytes + at, page.bytes);
    at += page.bytes;
  }
  buffer_free(&all);
  its_packer_free(&packer);
  return true;
}
