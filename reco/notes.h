// Turns the items that are no pixels into the event's notes and its status.
#ifndef RECO_NOTES_H
#define RECO_NOTES_H

#include "reco/pixel.h"

RECO_FN int32_t note_link_module(const Detector *detector, uint32_t place) {
  int32_t module = -1;
  for (uint32_t chip = CMS_LINK_CHIPS; chip > 0; chip--) {
    uint32_t entry = detector->cms.chips[cms_chip_slot(place / CMS_LINKS, place % CMS_LINKS, chip)];
    module = entry & CHIP_CABLED ? (int32_t)(entry & 0xffff) : module;
  }
  return module;
}

// Equal notes become one row with a count, in the order of reason and place.
RECO_FN void notes_collect(Event *event, uint64_t *items, uint64_t *spare, uint32_t count) {
  const Workspace *memory = event->memory;
  Notes notes = memory->tables.notes;
  const uint32_t payload_mask = (1U << PIXEL_KEY_SHIFT) - 1;
  items = block_sort(items, spare, count, 0, PIXEL_KEY_SHIFT);
  FOR_EACH (i, count)
    memory->pixel_flags[i] = (items[i] & payload_mask) != 0 && (i == 0 || items[i] != items[i - 1]);
  uint32_t rows = block_select(memory->pixel_flags, count, memory->pixel_list), harmless = 0;
  FOR_EACH (row, rows) {
    uint32_t first = memory->pixel_list[row], payload = (uint32_t)items[first] & payload_mask;
    uint32_t reason = payload >> NOTE_PLACE_BITS, place = payload & ((1U << NOTE_PLACE_BITS) - 1);
    bool on_fed = reason != REASON_REPEATED_PIXEL;
    bool on_link = on_fed && (reason < REASON_FRAGMENT_TOO_SHORT || reason > REASON_FRAGMENT_ENDLESS);
    notes.reason[row] = reason;
    notes.fed[row] = on_fed ? (int32_t)(CMS_FIRST_FED + place / CMS_LINKS) : -1;
    notes.link[row] = on_link ? (int32_t)(place % CMS_LINKS) : -1;
    notes.module[row] = on_link ? note_link_module(event->detector, place) : on_fed ? -1 : (int32_t)place;
    notes.count[row] = (row + 1 < rows ? memory->pixel_list[row + 1] : count) - first;
    harmless += reason < REASON_FRAGMENT_TOO_SHORT;
  }
  harmless = block_sum(harmless);
  Summary *summary = &event->progress.summary;
  summary->notes = rows;
  if (harmless < rows) {
    summary->status = STATUS_DEGRADED;
    summary->reason = notes.reason[harmless];
  }
}

#endif
