// A pixel as one 64-bit item that sorts by module, column and row: its key above PIXEL_KEY_SHIFT, and its
// charge below. A word that is no pixel becomes a note: an item with a key past the last module, which so
// sorts behind the pixels, and with a Reason and a place where the charge would be.
#ifndef RECO_PIXEL_H
#define RECO_PIXEL_H

#include "reco/workspace.h"

enum { PIXEL_KEY_SHIFT = 24, NOTE_PLACE_BITS = 18, PIXEL_MOST_CHARGE = (1 << PIXEL_KEY_SHIFT) - 1 };

// A note's place is a module's number; or one of these, plus what the comment says.
enum {
  PLACE_CMS_LINK = MOST_MODULES, // a FED's index x CMS_LINKS + link
  PLACE_NOWHERE = PLACE_CMS_LINK + CMS_FEDS * CMS_LINKS,
  PLACE_ITS_LANE = 1 << 17, // a link or a lane, as its_layout.h counts them
};

RECO_FN uint32_t pixel_key_bits(const Detector *detector) {
  return detector->module_bits + detector->column_bits + detector->row_bits;
}

RECO_FN uint64_t first_note_item(const Detector *detector) {
  return (uint64_t)detector->module_count << (detector->column_bits + detector->row_bits + PIXEL_KEY_SHIFT);
}

RECO_FN uint32_t pixel_module(const Detector *detector, uint64_t item) {
  return (uint32_t)(item >> (detector->column_bits + detector->row_bits + PIXEL_KEY_SHIFT));
}

RECO_FN uint64_t pixel_item(const Detector *detector, uint32_t module, uint32_t row, uint32_t column,
                            uint32_t charge) {
  return (((uint64_t)module << detector->column_bits | column) << detector->row_bits | row)
             << PIXEL_KEY_SHIFT |
         charge;
}

RECO_FN uint32_t note_payload(uint32_t reason, uint32_t place) {
  return reason << NOTE_PLACE_BITS | place;
}

// The first of the sorted items that is not less than `item`.
RECO_FN uint32_t items_lower_bound(const uint64_t *items, uint32_t begin, uint32_t end, uint64_t item) {
  while (begin < end) {
    uint32_t middle = (begin + end) / 2;
    bool less = items[middle] < item;
    begin = less ? middle + 1 : begin;
    end = less ? end : middle;
  }
  return begin;
}

// A filter with a bit for each hash spares most pixels the search.
RECO_FN bool pixel_is_noisy(const Detector *detector, uint64_t item) {
  if (!detector->noisy_pixels)
    return false;
  uint32_t bit = hash_of(item >> PIXEL_KEY_SHIFT, detector->noise_filter_bits);
  if (!(DETECTOR_TABLE(uint32_t, detector, noise_filter_at)[bit / 32] >> bit % 32 & 1))
    return false;
  const uint64_t *noise = detector_noise(detector), key = item >> PIXEL_KEY_SHIFT << PIXEL_KEY_SHIFT;
  uint32_t found = items_lower_bound(noise, 0, detector->noisy_pixels, key);
  return found < detector->noisy_pixels && noise[found] == key;
}

RECO_FN bool detector_masks_pixels(const Detector *detector) {
  return detector->noisy_pixels || detector->dead_ranges.count;
}

// The item must be a pixel, not a note.
RECO_FN bool pixel_is_masked(const Detector *detector, uint64_t item) {
  return module_set_has(&detector->dead_modules, pixel_module(detector, item)) ||
         pixel_is_noisy(detector, item);
}

#endif
