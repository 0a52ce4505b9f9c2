// Turns the items that are no pixels into the event's notes and its status.
#ifndef RECO_NOTES_H
#define RECO_NOTES_H

#include "reco/its_layout.h"

RECO_FN int32_t note_link_module(const Detector *detector, uint32_t place) {
  int32_t module = -1;
  for (uint32_t chip = CMS_LINK_CHIPS; chip > 0; chip--) {
    uint32_t entry = detector->cms.chips[cms_chip_slot(place / CMS_LINKS, place % CMS_LINKS, chip)];
    module = entry & CHIP_CABLED ? (int32_t)(entry & 0xffff) : module;
  }
  return module;
}

RECO_FN void note_locate_its(Notes notes, size_t row, uint32_t place) {
  if (place < ITS_LINKS) {
    notes.fed[row] = (int32_t)its_fee_id(place);
    return;
  }
  place -= ITS_LINKS;
  uint32_t seat = place % ITS_PLACE_SEATS, lane = place / ITS_PLACE_SEATS % ITS_LANES;
  uint32_t fibre = place / (ITS_PLACE_SEATS * ITS_LANES), stave = fibre / ITS_STAVE_LINKS, layer = 0;
  while (stave >= its_staves(layer))
    stave -= its_staves(layer++);
  uint32_t link = its_link(layer, stave, fibre % ITS_STAVE_LINKS);
  notes.fed[row] = (int32_t)its_fee_id(link);
  notes.link[row] = (int32_t)lane;
  if (its_lane_start(layer, lane) != NONE && (seat != ITS_NO_SEAT || layer < ITS_INNER_LAYERS))
    notes.module[row] =
        (int32_t)(its_link_first_chip(link) + its_lane_start(layer, lane) + seat % ITS_NO_SEAT);
}

// Fills a row's fed, link and module.
RECO_FN void note_locate(const Detector *detector, Notes notes, size_t row, uint32_t reason, uint32_t place) {
  notes.fed[row] = notes.link[row] = notes.module[row] = -1;
  if (place < PLACE_CMS_LINK) {
    notes.module[row] = (int32_t)place;
  } else if (place < PLACE_NOWHERE) {
    place -= PLACE_CMS_LINK;
    notes.fed[row] = (int32_t)(CMS_FIRST_FED + place / CMS_LINKS);
    if (reason < REASON_FRAGMENT_TOO_SHORT || reason > REASON_FRAGMENT_ENDLESS) {
      notes.link[row] = (int32_t)(place % CMS_LINKS);
      notes.module[row] = note_link_module(detector, place);
    }
  } else if (place >= PLACE_ITS_LANE) {
    note_locate_its(notes, row, place - PLACE_ITS_LANE);
  }
}

// Equal notes become one row with a count, in the order of reason and place. The first that is not harmless
// degrades the event.
RECO_FN void notes_collect(Event *event, uint64_t *items, uint64_t *spare, uint32_t count) {
  const Workspace *memory = event->memory;
  Notes notes = memory->tables.notes;
  const uint32_t payload_mask = (1U << PIXEL_KEY_SHIFT) - 1;
  items = block_sort(items, spare, count, 0, PIXEL_KEY_SHIFT);
  FOR_EACH (i, count)
    memory->pixel_flags[i] = (items[i] & payload_mask) != 0 && (i == 0 || items[i] != items[i - 1]);
  uint32_t rows = block_select(memory->pixel_flags, count, memory->pixel_list);
  if (!event_within(event, REASON_TOO_MANY_WORDS, rows, MOST_NOTES))
    return;
  FOR_EACH (row, rows) {
    uint32_t first = memory->pixel_list[row], payload = (uint32_t)items[first] & payload_mask;
    notes.reason[row] = payload >> NOTE_PLACE_BITS;
    note_locate(event->detector, notes, row, notes.reason[row], payload & ((1U << NOTE_PLACE_BITS) - 1));
    notes.count[row] = (row + 1 < rows ? memory->pixel_list[row + 1] : count) - first;
    memory->pixel_flags[row] = !reason_is_harmless(notes.reason[row]);
  }
  Summary *summary = &event->progress.summary;
  summary->notes = rows;
  if (block_select(memory->pixel_flags, rows, memory->pixel_list) != 0) {
    summary->status = STATUS_DEGRADED;
    summary->reason = notes.reason[memory->pixel_list[0]];
  }
}

#endif
