// A pixel as one 64-bit item that sorts by module, column and row: its key above PIXEL_KEY_SHIFT, and its
// charge below. A word that is no pixel becomes a note: an item with a key past the last module, which so
// sorts behind the pixels, and with a Reason and a place where the charge would be.
#ifndef RECO_PIXEL_H
#define RECO_PIXEL_H

#include "reco/workspace.h"

enum { PIXEL_KEY_SHIFT = 24, NOTE_PLACE_BITS = 19, PIXEL_MOST_CHARGE = 65535 };

RECO_FN uint32_t pixel_key_bits(const Detector *detector) {
  return detector->module_bits + detector->column_bits + detector->row_bits;
}

RECO_FN uint64_t first_note_item(const Detector *detector) {
  return (uint64_t)detector->module_count << (detector->column_bits + detector->row_bits + PIXEL_KEY_SHIFT);
}

RECO_FN uint32_t pixel_module(const Detector *detector, uint64_t item) {
  return (uint32_t)(item >> (detector->column_bits + detector->row_bits + PIXEL_KEY_SHIFT));
}

// The place is a module for a repeated pixel, and otherwise a FED's index x CMS_LINKS + link.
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

#endif
