// From a CMS event (a count of fragments; then each one's FED id, size and bytes) to pixels and notes.
#ifndef RECO_UNPACK_CMS_H
#define RECO_UNPACK_CMS_H

#include "reco/calibrate.h"

enum { CMS_HEADER_MARKER = 5, CMS_TRAILER_MARKER = 10, CMS_ANOTHER_FLAG = 8, CMS_CRC_FLAG = 4 };

typedef struct {
  uint64_t bytes;     // that the event claims; more than there are, if it is cut short
  uint32_t fragments; // of pixel FEDs
} CmsFraming;

// Walks an event's framing, and lists the first MOST_FRAGMENTS fragments of pixel FEDs if asked to.
RECO_FN CmsFraming cms_walk(const uint8_t *input, uint64_t bytes, const uint8_t *is_pixel_fed,
                            Fragment *fragments) {
  CmsFraming framing = {4, 0};
  uint32_t left = bytes >= 4 ? load_unaligned32(input) : 0;
  for (; left > 0 && framing.bytes + 8 <= bytes; left--) {
    Fragment fragment = {load_unaligned32(input + framing.bytes) - CMS_FIRST_FED, (uint32_t)framing.bytes + 8,
                         load_unaligned32(input + framing.bytes + 4), REASON_NONE};
    framing.bytes += 8 + (uint64_t)fragment.bytes;
    if (fragments && fragment.fed_index < CMS_FEDS && is_pixel_fed[fragment.fed_index] &&
        framing.fragments++ < MOST_FRAGMENTS)
      fragments[framing.fragments - 1] = fragment;
  }
  framing.bytes += 8 * (uint64_t)left;
  return framing;
}

// Narrows a fragment to its words, or says why it is dropped.
RECO_FN Reason cms_strip_fragment(const uint8_t *input, Fragment *fragment) {
  if (fragment->bytes < 16)
    return REASON_FRAGMENT_TOO_SHORT;
  if (fragment->bytes % 8 != 0)
    return REASON_FRAGMENT_LENGTH;
  uint32_t begin = fragment->at, end = begin + fragment->bytes;
  for (uint32_t low = CMS_ANOTHER_FLAG; low & CMS_ANOTHER_FLAG; begin += 8) {
    if (end - begin < 16)
      return REASON_FRAGMENT_ENDLESS;
    low = load_unaligned32(input + begin);
    if (load_unaligned32(input + begin + 4) >> 28 != CMS_HEADER_MARKER)
      return REASON_FRAGMENT_MARKER;
    if ((low >> 8 & 0xfff) != fragment->fed_index + CMS_FIRST_FED)
      return REASON_FRAGMENT_ID;
  }
  for (uint32_t low = CMS_ANOTHER_FLAG; low & CMS_ANOTHER_FLAG; end -= 8) {
    if (end - begin < 8)
      return REASON_FRAGMENT_ENDLESS;
    low = load_unaligned32(input + end - 8);
    uint32_t high = load_unaligned32(input + end - 4);
    if (high >> 28 != CMS_TRAILER_MARKER)
      return REASON_FRAGMENT_MARKER;
    if ((high & 0xffffff) != fragment->bytes / 8)
      return REASON_FRAGMENT_LENGTH;
    if (low & CMS_CRC_FLAG)
      return REASON_FRAGMENT_CRC;
  }
  fragment->at = begin;
  fragment->bytes = end - begin;
  return REASON_NONE;
}

// An address on a chip or on a module. Out of range, it is large rather than negative.
typedef struct {
  uint32_t row, column;
} Address;

RECO_FN Address cms_chip_address(uint32_t word, uint32_t chip) {
  uint32_t pixel = word >> 8 & 0xff;
  Address address = {chip & CHIP_LAYER1 ? word >> 8 & 0x7f : CMS_CHIP_ROWS - pixel / 2,
                     chip & CHIP_LAYER1 ? word >> 15 & 0x3f : (word >> 15 & 0x3e) + pixel % 2};
  return address;
}

// Chips 0-7 run backwards along the lower half of a module, and 8-15 forwards along the upper half.
RECO_FN Address cms_module_address(Address on_chip, uint32_t chip) {
  uint32_t place = chip >> CHIP_PLACE_SHIFT & 15, along = CMS_CHIP_COLUMNS * (place % 8) + on_chip.column;
  Address address = {place < 8 ? on_chip.row : CMS_ROWS - 1 - on_chip.row,
                     place < 8 ? CMS_COLUMNS - 1 - along : along};
  return address;
}

RECO_FN bool cms_word_is_pixel(uint32_t word, uint32_t chip) {
  Address address = cms_chip_address(word, chip);
  return ((word >> 21 & 31) - 1 < CMS_LINK_CHIPS) & ((chip & (CHIP_CABLED | CHIP_MASKED)) == CHIP_CABLED) &
         (address.row < CMS_CHIP_ROWS) & (address.column < CMS_CHIP_COLUMNS);
}

// Why a word gave no pixel. Padding, filler and masked pixels are nothing to report.
RECO_FN Reason cms_word_reason(uint32_t word, uint32_t chip) {
  uint32_t number = word >> 21 & 31;
  if (word == 0 || number == 26 || number == 27)
    return REASON_NONE;
  if (number == 25)
    return REASON_DEAD_CHANNEL;
  if (number == 30 && (word >> 8 & 15) == 1)
    return REASON_MODULE_OVERFLOW;
  if (number >= 28)
    return (Reason)(REASON_FIFO_NEARLY_FULL + (number - 28));
  if (!(chip & CHIP_LINK_CABLED))
    return REASON_NO_SUCH_LINK;
  if (number - 1 >= CMS_LINK_CHIPS || !(chip & CHIP_CABLED))
    return REASON_NO_SUCH_CHIP;
  return chip & CHIP_MASKED || cms_word_is_pixel(word, chip) ? REASON_NONE : REASON_NO_SUCH_PIXEL;
}

typedef struct {
  uint32_t keys[WORK_TILE], gains[WORK_TILE];
} UnpackTile;

// Every word of a tile becomes an item. The few that are no pixel are flagged, for cms_explain_words.
RECO_FN void cms_unpack_words(const Detector *detector, const uint32_t *words, const uint32_t *chips,
                              uint32_t count, UnpackTile *tile, uint64_t *items, uint8_t *flags) {
  const uint32_t *gains = detector_gains(detector);
  CmsCalibration calibration = detector->cms.calibration;
  uint32_t row_bits = detector->row_bits, column_bits = detector->column_bits;
  FOR_VECTOR (i, count) {
    uint32_t module = chips[i] & 0xffff;
    Address address = cms_module_address(cms_chip_address(words[i], chips[i]), chips[i]);
    uint32_t key = (module << column_bits | address.column) << row_bits | address.row;
    tile->keys[i] = cms_word_is_pixel(words[i], chips[i]) ? key : NONE;
    tile->gains[i] = module * CMS_COLUMNS + min_u32(address.column, CMS_COLUMNS - 1);
  }
  FOR_VECTOR (i, count) // by itself, so that many cache misses overlap
    tile->gains[i] = gains[(int32_t)tile->gains[i]];
  FOR_VECTOR (i, count) {
    uint32_t key = tile->keys[i], codes = calibration_codes(tile->gains[i], key & ((1U << row_bits) - 1));
    uint32_t charge =
        calibrate(calibration_response(calibration, codes, chips[i] & CHIP_LAYER1), words[i] & 0xff);
    items[i] = (uint64_t)key << PIXEL_KEY_SHIFT | charge;
    flags[i] = (key == NONE) | calibration_masked(calibration, codes);
  }
}

// The last fragment that starts at or before a word.
RECO_FN uint32_t cms_fragment_of(const uint32_t *first_words, uint32_t fragments, uint32_t word) {
  uint32_t found = 0;
  for (uint32_t step = MOST_FRAGMENTS / 2; step != 0; step /= 2)
    found += found + step < fragments && first_words[found + step] <= word ? step : 0;
  return found;
}

RECO_FN void cms_explain_words(const Event *event, const uint32_t *words, const uint32_t *chips,
                               uint32_t count) {
  const Workspace *memory = event->memory;
  FOR_EACH (k, block_select(memory->pixel_flags, count, memory->pixel_list)) {
    uint32_t i = memory->pixel_list[k];
    Fragment fragment =
        memory->fragments[cms_fragment_of(memory->fragment_words, event->progress.summary.fragments, i)];
    uint32_t reason = fragment.fault ? fragment.fault : (uint32_t)cms_word_reason(words[i], chips[i]);
    uint32_t payload =
        note_payload(reason, PLACE_CMS_LINK + fragment.fed_index * CMS_LINKS + (words[i] >> 26));
    memory->pixels[i] = first_note_item(event->detector) | (reason ? payload : 0);
  }
}

// Fills memory->pixels and returns how many items there are. A dropped fragment takes one, for its note.
RECO_FN uint32_t cms_unpack(Event *event) {
  const Workspace *memory = event->memory;
  const CmsReadout *readout = &event->detector->cms;
  BLOCK_SCRATCH(CmsFraming, framing);
  if (once_per_block())
    *framing = cms_walk(event->input, event->input_bytes, readout->is_pixel_fed, memory->fragments);
  block_barrier(); // one thread walked the framing for all
  uint32_t fragments = framing->fragments;
  if (framing->bytes != event->input_bytes)
    event->progress.summary = summary_error(REASON_BAD_FRAMING, framing->bytes, event->input_bytes);
  if (!event_within(event, REASON_TOO_MANY_FRAGMENTS, fragments, MOST_FRAGMENTS))
    return 0;
  event->progress.summary.fragments = fragments;

  FOR_EACH (f, fragments) {
    Fragment *fragment = &memory->fragments[f];
    fragment->fault = cms_strip_fragment(event->input, fragment);
    memory->fragment_words[f] = fragment->fault ? 1 : fragment->bytes / 4;
  }
  uint32_t count = block_scan(memory->fragment_words, fragments);
  if (!event_within(event, REASON_TOO_MANY_WORDS, count, memory->capacity.words))
    return 0;

  uint32_t *words = (uint32_t *)memory->spare_pixels, *chips = words + count;
  for (uint32_t f = 0; f < fragments; f++) {
    Fragment fragment = memory->fragments[f];
    size_t first = memory->fragment_words[f];
    const uint8_t *source = event->input + fragment.at;
    if (fragment.fault && once_per_block())
      words[first] = chips[first] = 0;
    FOR_VECTOR (i, fragment.fault ? 0 : fragment.bytes / 4) {
      uint32_t word = load_unaligned32(source + 4 * (size_t)i);
      words[first + i] = word;
      chips[first + i] =
          readout->chips[(int32_t)cms_chip_slot(fragment.fed_index, word >> 26, word >> 21 & 31)];
    }
  }
  block_barrier(); // the words were gathered by fragment, and are decoded in one run
  BLOCK_SCRATCH(UnpackTile, tile);
  FOR_TILES (first, count)
    cms_unpack_words(event->detector, words + first, chips + first, tile_size(first, count), tile,
                     memory->pixels + first, memory->pixel_flags + first);
  cms_explain_words(event, words, chips, count);
  return count;
}

#endif
