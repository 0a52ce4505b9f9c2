#include "detector/its_raw_lane.h"

// With its map, a data word covers 8 addresses; counted from a multiple of four, they lie among 11.
enum { WORD_REACH = 11, COLUMN_ROOM = ITS_ROWS + 8 };

typedef struct {
  ItsItems *items;
  ItsLane lane;
  const uint8_t *at, *end;
  const uint8_t *data_end; // before the filler, whose zeros would read as a data word
  uint64_t *out, *out_limit;
  uint32_t seat;
  bool in_order;
} Reader;

void its_items_note(ItsItems *items, Reason reason, uint32_t place) {
  uint64_t item = first_note_item(items->detector) | note_payload(reason, place);
  if (items->notes.size / sizeof item <= items->limit)
    buffer_append(&items->notes, &item, sizeof item);
}

void its_items_sort(ItsItems *items, size_t first, const ItsLane *lane) {
  const Detector *detector = items->detector;
  uint64_t *pixels = (uint64_t *)items->pixels.bytes + first;
  uint32_t count = (uint32_t)(items->pixels.size / sizeof *pixels - first), kept = 0;
  const uint64_t *sorted =
      block_sort(pixels, (uint64_t *)buffer_reserve(&items->spare, count * sizeof *pixels), count,
                 PIXEL_KEY_SHIFT, pixel_key_bits(detector));
  for (uint32_t i = 0; i < count; i++) {
    uint32_t chip = pixel_module(detector, sorted[i]);
    if (kept > 0 && sorted[i] == pixels[kept - 1])
      its_items_note(items, REASON_REPEATED_WORD, lane ? lane->place + chip - lane->first_chip : chip);
    else
      pixels[kept++] = sorted[i];
  }
  items->pixels.size = (first + kept) * sizeof *pixels;
}

static void note(const Reader *reader, Reason reason) {
  its_items_note(reader->items, reason, reader->lane.place + reader->seat);
}

// Skips a byte that may stand between words, or says why it ends the lane.
static Reason take_other(Reader *reader) {
  uint32_t byte = *reader->at++;
  if (byte < ALPIDE_BUSY_OFF || byte > ALPIDE_LAST_ERROR)
    return REASON_BAD_LANE_WORD;
  if (byte >= ALPIDE_FIRST_ERROR && (byte < ALPIDE_FIRST_WARNING || reader->seat == ITS_NO_SEAT))
    return REASON_LANE_ERROR;
  note(reader, byte >= ALPIDE_FIRST_WARNING ? REASON_LANE_WARNING : REASON_CHIP_BUSY);
  return REASON_NONE;
}

// How far a chip has come.
typedef struct {
  uint64_t origin; // the item of its first pixel
  uint32_t next;   // the least place that keeps the order: pair of columns x ALPIDE_ADDRESSES + address
  uint32_t pair;   // of the last data word
  uint32_t region; // NONE before the first
  bool region_is_bare;
  uint32_t waiting;
  uint64_t second_column[COLUMN_ROOM]; // its pixels wait here until the first column is complete
} Chip;

static inline uint64_t *flush_column(const Chip *chip, uint32_t waiting, uint64_t *out) {
  enum { USUAL = 4 };
  memcpy(out, chip->second_column, USUAL * sizeof *out);
  for (uint32_t i = USUAL; i < waiting; i++)
    out[i] = chip->second_column[i];
  return out + waiting;
}

// Takes data words and region headers until something else comes.
static Reason take_data(Reader *reader, Chip *chip) {
  const uint32_t column_shift = reader->items->detector->row_bits + PIXEL_KEY_SHIFT;
  const uint8_t *at = reader->at, *end = reader->data_end;
  uint64_t *out = reader->out, origin = chip->origin;
  uint32_t waiting = chip->waiting, next = chip->next, last_pair = chip->pair, region = chip->region;
  Reason reason = REASON_NONE;
  while (at < end) {
    // A region header that has its data word right behind it is taken along, without a branch.
    bool opens = ((at[0] & 0xe0) == ALPIDE_REGION) & (at[1] < ALPIDE_NOT_DATA) & !chip->region_is_bare;
    region = opens ? at[0] & 31U : region;
    at += opens;
    if (at[0] >= ALPIDE_NOT_DATA || region == NONE)
      break;
    bool is_long = at[0] < ALPIDE_DATA_SHORT;
    uint32_t place = region * ALPIDE_REGION_PAIRS * ALPIDE_ADDRESSES + ((at[0] & 63U) << 8 | at[1]);
    uint32_t hits = (at[2] & -(uint32_t)is_long) << 1 | 1, span = 32 - (uint32_t)__builtin_clz(hits);
    uint32_t pair = place / ALPIDE_ADDRESSES, address = place % ALPIDE_ADDRESSES;
    at += 2 + is_long;
    if ((at > end) | (span > 8) | (address + span > ALPIDE_ADDRESSES) | (pair < last_pair)) {
      reason = at > end           ? REASON_LANE_CUT_SHORT
               : pair < last_pair ? REASON_COLUMNS_OUT_OF_ORDER
                                  : REASON_BAD_HIT_MAP;
      break;
    }
    reader->in_order &= place >= next;
    if ((pair != last_pair) | (place < next)) {
      out = flush_column(chip, waiting, out);
      waiting = 0;
      if (out > reader->out_limit) {
        reason = REASON_TOO_MANY_WORDS;
        break;
      }
    }
    uint64_t item =
        origin + ((uint64_t)pair << (column_shift + 1)) + ((uint64_t)(address / 4) << (PIXEL_KEY_SHIFT + 1));
    uint64_t second = item + (UINT64_C(1) << column_shift);
    hits <<= address % 4;
    FOR_UNROLLED (k, WORD_REACH) {
      uint64_t row = (uint64_t)(k / 2) << PIXEL_KEY_SHIFT;
      if (alpide_side((uint32_t)k)) {
        chip->second_column[waiting] = second + row;
        waiting += hits >> k & 1;
      } else {
        *out = item + row;
        out += hits >> k & 1;
      }
    }
    next = place + span;
    last_pair = pair;
    chip->region_is_bare = false;
  }
  reader->at = at;
  reader->out = out;
  chip->waiting = waiting;
  chip->next = next;
  chip->pair = last_pair;
  chip->region = region;
  return reason;
}

static Reason take_trailer(Reader *reader, const Chip *chip) {
  uint32_t flags = *reader->at++ & 15;
  if (flags)
    note(reader, flags & ALPIDE_TRAILER_DATA_LOST ? REASON_CHIP_INCOMPLETE : REASON_CHIP_BUSY);
  return chip->region_is_bare || (chip->region == NONE && !flags) ? REASON_BAD_LANE_WORD : REASON_NONE;
}

// From behind a chip's header to behind its trailer.
static Reason take_chip(Reader *reader, Chip *chip) {
  for (;;) {
    Reason reason = take_data(reader, chip);
    if (reason)
      return reason;
    if (reader->at >= reader->data_end)
      return chip->region == NONE && reader->at < reader->end ? REASON_BAD_LANE_WORD : REASON_LANE_CUT_SHORT;
    if ((*reader->at & 0xf0) == ALPIDE_TRAILER)
      return take_trailer(reader, chip);
    if ((*reader->at & 0xe0) == ALPIDE_REGION && !chip->region_is_bare) {
      chip->region = *reader->at++ & 31;
      chip->region_is_bare = true;
    } else if ((reason = take_other(reader))) {
      return reason;
    }
  }
}

static Reason take_chip_pixels(Reader *reader) {
  Chip chip; // not cleared: it is large, and most chips use little of it
  chip.origin = pixel_item(reader->items->detector, reader->lane.first_chip + reader->seat, 0, 0, 1);
  chip.next = chip.pair = chip.waiting = 0;
  chip.region = NONE;
  chip.region_is_bare = false;
  Reason reason = take_chip(reader, &chip);
  reader->out = flush_column(&chip, chip.waiting, reader->out);
  return reason;
}

static Reason take_lane(Reader *reader) {
  uint32_t seen = 0, last = NONE, least_filled = 0;
  while (reader->at < reader->data_end) {
    uint32_t byte = *reader->at, seat = (byte & 15) - reader->lane.first_id;
    Reason reason = REASON_NONE;
    reader->seat = ITS_NO_SEAT;
    if ((byte & 0xf0) != ALPIDE_HEADER && (byte & 0xf0) != ALPIDE_EMPTY) {
      if (byte == 0)
        reader->at++;
      else if ((reason = take_other(reader)))
        return reason;
      continue;
    }
    if (seat >= reader->lane.chips)
      return REASON_NO_SUCH_CHIP;
    reader->seat = seat;
    if ((reader->at += 2) > reader->end)
      return REASON_LANE_CUT_SHORT;
    if (seen >> seat & 1 && seat != last)
      return REASON_CHIP_REPEATED;
    seen |= 1U << seat;
    last = seat;
    if ((byte & 0xf0) == ALPIDE_EMPTY)
      continue;
    reader->in_order &= seat >= least_filled;
    least_filled = seat + 1;
    if ((reason = take_chip_pixels(reader)))
      return reason;
  }
  return REASON_NONE;
}

void its_lane_decode(ItsItems *items, ItsLane lane, const uint8_t *bytes, size_t size) {
  size_t first = items->pixels.size / sizeof(uint64_t);
  if (first > items->limit)
    return;
  // Three bytes give at most eight pixels. The limit is checked once for each pair of columns.
  size_t most = min_u32((uint32_t)size * 3, items->limit - (uint32_t)first);
  uint64_t *start =
      (uint64_t *)buffer_reserve(&items->pixels, (most + 3 * (size_t)COLUMN_ROOM) * sizeof *start);
  Reader reader = {items, lane, bytes, bytes + size, bytes + size, start, start + most, ITS_NO_SEAT, true};
  while (reader.data_end > bytes && reader.data_end[-1] == 0)
    reader.data_end--;
  Reason reason = take_lane(&reader);
  items->pixels.size += (size_t)(reader.out - start) * sizeof *start;
  if (reason)
    note(&reader, reason);
  if (!reader.in_order && reason != REASON_TOO_MANY_WORDS)
    its_items_sort(items, first, &lane);
}
