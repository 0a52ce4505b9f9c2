// From a list of pixels, as any detector may send it, to pixels and notes.
#ifndef RECO_UNPACK_PIXELS_H
#define RECO_UNPACK_PIXELS_H

#include "reco/pixel.h"

RECO_FN uint64_t record_item(const Detector *detector, const uint8_t *record) {
  uint32_t module = module_numbered(detector, load_unaligned32(record)),
           address = load_unaligned32(record + 4);
  if (module == NONE)
    return first_note_item(detector) | note_payload(REASON_NO_SUCH_MODULE, PLACE_NOWHERE);
  uint32_t row = address & 0xffff, column = address >> 16, pixels = detector_modules(detector)[module].pixels;
  if (row >= (pixels & 0xffff) || column >= pixels >> 16)
    return first_note_item(detector) | note_payload(REASON_NO_SUCH_PIXEL, module);
  uint32_t charge = detector->is_binary ? 1 : min_u32(load_unaligned32(record + 8), PIXEL_MOST_CHARGE);
  return pixel_item(detector, module, row, column, charge);
}

// Takes the pixels of dead modules and of the noise mask out of `count` items. Returns how many are left.
RECO_FN uint32_t pixels_mask(const Event *event, uint32_t count) {
  const Workspace *memory = event->memory;
  const Detector *detector = event->detector;
  if (!detector_masks_pixels(detector))
    return count;
  uint64_t notes = first_note_item(detector);
  block_barrier(); // other threads made the items
  FOR_EACH (i, count) {
    uint64_t item = memory->spare_pixels[i] = memory->pixels[i];
    memory->pixel_flags[i] = item >= notes || !pixel_is_masked(detector, item);
  }
  count = block_select(memory->pixel_flags, count, memory->pixel_list);
  FOR_EACH (i, count)
    memory->pixels[i] = memory->spare_pixels[memory->pixel_list[i]];
  return count;
}

// Fills memory->pixels and returns how many items there are.
RECO_FN uint32_t pixels_unpack(Event *event) {
  uint32_t unit = event->format == FORMAT_PIXELS ? sizeof(PixelRecord) : sizeof(uint64_t);
  uint32_t count = event->input_bytes / unit;
  if (event->format == FORMAT_ITS_RAW)
    event->progress.summary = summary_error(REASON_WRONG_FORMAT, event->format, 0);
  else if (event->input_bytes % unit != 0)
    event->progress.summary =
        summary_error(REASON_BAD_FRAMING, (uint64_t)(count + 1) * unit, event->input_bytes);
  if (!event_within(event, REASON_TOO_MANY_WORDS, count, event->memory->capacity.words))
    return 0;
  uint64_t *items = event->memory->pixels;
  const uint8_t *input = event->input;
  if (event->format == FORMAT_PIXELS)
    FOR_EACH (i, count)
      items[i] = record_item(event->detector, input + (size_t)i * sizeof(PixelRecord));
  else
    FOR_VECTOR (i, count)
      items[i] = load_unaligned32(input + 8 * (size_t)i) |
                 (uint64_t)load_unaligned32(input + 8 * (size_t)i + 4) << 32;
  return count;
}

#endif
