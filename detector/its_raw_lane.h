// Decodes the ALPIDE words of one lane into pixels and notes.
#ifndef DETECTOR_ITS_RAW_LANE_H
#define DETECTOR_ITS_RAW_LANE_H

#include "base/buffer.h"
#include "detector/its_raw_format.h"

// The items (pixel.h) of one readout frame. Each buffer stops growing soon after `limit` items.
typedef struct {
  const Detector *detector;
  Buffer pixels, notes, spare;
  uint32_t limit;
} ItsItems;

typedef struct {
  uint32_t first_chip, first_id, chips;
  uint32_t place; // of its notes, less the seat
} ItsLane;

// How many bytes past a lane's end may be read.
enum { ITS_LANE_SLACK = 16 };

// Appends the lane's pixels, sorted. After a fault, those that came before it stay.
void its_lane_decode(ItsItems *items, ItsLane lane, const uint8_t *bytes, size_t size);

// Sorts the pixels from position `first` on, and keeps one copy of each. The others become notes, which name
// the lane unless it is NULL.
void its_items_sort(ItsItems *items, size_t first, const ItsLane *lane);
void its_items_note(ItsItems *items, Reason reason, uint32_t place);

// Whether the lane holds nothing but one word "chip empty" for each of its chips, in order.
static inline bool its_lane_is_quiet(ItsLane lane, const uint8_t *bytes, size_t size) {
  const uint64_t firsts = 0x00ff00ff00ff00ff, head = load_unaligned64(bytes);
  uint64_t empty = ALPIDE_EMPTY + lane.first_id;
  if (lane.chips == 1)
    return size == GBT_DATA_BYTES && (head & ~UINT64_C(0xff00)) == empty && bytes[8] == 0;
  uint64_t four = empty * 0x0001000100010001 + 0x0003000200010000;
  return size == 2 * (size_t)GBT_DATA_BYTES && (head & firsts) == four &&
         (load_unaligned64(bytes + 6) & firsts) == four + 0x0003000300030003 &&
         load_unaligned32(bytes + 14) == 0;
}

#endif
