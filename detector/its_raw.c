#include "detector/its_raw.h"

#include "base/backend.h"

enum { LINGER_MARGIN_CROSSINGS = 10, PREFETCHED_BYTES = 320, CACHE_LINE_BYTES = 64 };

static void cable_layer(ItsCabling *cabling, uint32_t layer) {
  uint32_t chips = its_lane_chips(layer);
  memset(cabling->ranks, ITS_LANES, sizeof cabling->ranks);
  for (uint32_t lane = 0; lane < ITS_LANES; lane++) {
    uint32_t start = its_lane_start(layer, lane), rank = start / chips;
    if (start == NONE)
      continue;
    cabling->ranks[gbt_data_id(layer, lane)] = (uint8_t)rank;
    cabling->starts[rank] = (ItsLane){start, its_lane_first_id(layer, lane), chips, lane * ITS_PLACE_SEATS};
  }
}

// Without a setting, the least spacing of the frames that the readout units started by themselves.
static uint64_t linger_crossings(const Detector *detector, const ItsIndex *index) {
  const ItsMoment *moments = (const ItsMoment *)index->moments.bytes;
  uint64_t length = detector->frame_length;
  for (uint32_t f = 1; !detector->frame_length && f < index->frame_count; f++) {
    uint64_t spacing = moments[f].time - moments[f - 1].time;
    if (moments[f].continuous && moments[f - 1].continuous && (!length || spacing < length))
      length = spacing;
  }
  return detector->mask_lingering && length ? length + LINGER_MARGIN_CROSSINGS : 0;
}

// Gives each lane room for the words of one more page.
static void widen_lanes(ItsDecoder *decoder) {
  for (size_t rank = 0; rank < ITS_LANES; rank++) {
    Buffer *lane = &decoder->lanes[rank];
    lane->size = lane->bytes ? (size_t)(decoder->lane_ends[rank] - lane->bytes) : 0;
    decoder->lane_ends[rank] = buffer_reserve(lane, RDH_PAGE_BYTES + GBT_SLOT_BYTES + ITS_LANE_SLACK);
  }
}

bool its_decoder_start(ItsDecoder *decoder, const Detector *detector, const uint8_t *bytes, uint64_t size,
                       Summary *failure) {
  ItsIndex *index = &decoder->index;
  *failure = (Summary){0};
  if (detector->readout != READOUT_ITS)
    *failure = summary_error(REASON_WRONG_FORMAT, FORMAT_ITS_RAW, 0);
  else if (size > MOST_INPUT_BYTES)
    *failure = summary_error(REASON_INPUT_TOO_LARGE, size, MOST_INPUT_BYTES);
  else if (!its_index_build(index, bytes, (uint32_t)size))
    *failure = summary_error(REASON_TOO_MANY_FRAMES, index->frame_count, index->frame_limit);
  if (failure->status)
    return false;
  for (uint32_t layer = 0; !decoder->items.detector && layer < ITS_LAYERS; layer++)
    cable_layer(&decoder->cabling[layer], layer);
  widen_lanes(decoder);
  decoder->input = bytes;
  decoder->next_frame = 0;
  decoder->linger_crossings = linger_crossings(detector, index);
  decoder->items.detector = detector;
  decoder->items.limit = capacity_large().words;
  return true;
}

static void skip_word(ItsItems *items, uint32_t link, uint32_t id) {
  if (gbt_lane(id) != NONE)
    its_items_note(items, REASON_NO_SUCH_LANE, its_lane_place(link, gbt_lane(id)) + ITS_NO_SEAT);
  else if (id != GBT_CDW)
    its_items_note(items, REASON_UNKNOWN_WORD, its_link_place(link));
}

// Returns the ranks of the words, as bits. Those of no lane have the rank ITS_LANES, and go nowhere.
static uint32_t gather_words(uint8_t **ends, const uint8_t *ranks, const uint8_t *word, const uint8_t *end,
                             size_t stride) {
  uint32_t filled = 0;
  for (uint32_t next = ranks[word[GBT_DATA_BYTES]]; word < end; word += stride) {
    uint32_t rank = next;
    next = ranks[word[stride + GBT_DATA_BYTES]]; // the TDT follows the last
    filled |= 1U << rank;
    if (rank == ITS_LANES)
      continue;
    uint8_t *to = ends[rank];
    ends[rank] = to + GBT_DATA_BYTES;
    memcpy(to, word, GBT_SLOT_BYTES);
  }
  return filled;
}

// Sorts the record's data words into the lanes. Returns the ranks of those that got any, as bits.
static uint32_t gather_lanes(ItsDecoder *decoder, uint32_t link, const ItsRecord *record) {
  const uint8_t *ranks = decoder->cabling[its_link_layer(link)].ranks;
  uint32_t filled = 0;
  for (const ItsStretch *stretch = its_stretch(&decoder->index.ledger, record->first_stretch); stretch;
       stretch = its_stretch(&decoder->index.ledger, stretch->next)) {
    if (filled)
      widen_lanes(decoder);
    const uint8_t *word = decoder->input + stretch->at,
                  *end = word + (size_t)stretch->words * stretch->stride;
    uint32_t seen = gather_words(decoder->lane_ends, ranks, word, end, stretch->stride);
    for (; seen >> ITS_LANES && word < end; word += stretch->stride)
      if (ranks[word[GBT_DATA_BYTES]] == ITS_LANES)
        skip_word(&decoder->items, link, word[GBT_DATA_BYTES]);
    filled |= seen & ((1U << ITS_LANES) - 1);
  }
  return filled;
}

static void decode_lanes(ItsDecoder *decoder, uint32_t link, uint32_t filled) {
  const ItsCabling *cabling = &decoder->cabling[its_link_layer(link)];
  const Buffer *pixels = &decoder->items.pixels;
  uint32_t first_chip = its_link_first_chip(link), place = its_lane_place(link, 0);
  size_t first = pixels->size / sizeof(uint64_t);
  for (; filled; filled &= filled - 1) {
    int rank = __builtin_ctz(filled);
    uint8_t *bytes = decoder->lanes[rank].bytes;
    size_t size = (size_t)(decoder->lane_ends[rank] - bytes);
    decoder->lane_ends[rank] = bytes;
    if (its_lane_is_quiet(cabling->starts[rank], bytes, size))
      continue;
    ItsLane lane = cabling->starts[rank];
    lane.first_chip += first_chip;
    lane.place += place;
    its_lane_decode(&decoder->items, lane, bytes, size);
  }
  const uint64_t *items = (const uint64_t *)pixels->bytes;
  if (first > 0 && pixels->size / sizeof *items > first)
    decoder->in_order &= items[first - 1] < items[first];
}

static void note_faults(ItsItems *items, uint32_t link, uint64_t faults) {
  for (; faults; faults &= faults - 1)
    its_items_note(items, (Reason)__builtin_ctzll(faults), its_link_place(link));
}

static void note_lane_status(ItsItems *items, uint32_t link, uint64_t status) {
  for (uint32_t lane = 0; status; lane++, status >>= 2)
    if (status & 3)
      its_items_note(items, (status & 3) == LANE_STATUS_WARNING ? REASON_LANE_WARNING : REASON_LANE_FAILED,
                     its_lane_place(link, lane) + ITS_NO_SEAT);
}

// Moves the link past its stray records, and returns their faults.
static uint64_t skip_strays(const ItsLedger *ledger, ItsLink *link) {
  uint64_t faults = 0;
  for (const ItsRecord *record;
       (record = its_record(ledger, link->first_record)) && its_record_is_stray(record);
       link->first_record = record->next)
    faults |= record->faults;
  return faults;
}

// Takes the link's part of the frame off its chain, and returns whether it had one. Faults that no earlier
// frame has shown go to the last.
static bool decode_link(ItsDecoder *decoder, ItsLink *link, uint64_t time, bool is_last) {
  const ItsLedger *ledger = &decoder->index.ledger;
  uint64_t faults = skip_strays(ledger, link);
  const ItsRecord *record = its_record(ledger, link->first_record);
  bool has_ended = !record && link->end, present = record && record->time == time;
  link->first_record = present ? record->next : link->first_record;
  Reason absence = its_link_absence(link->id);
  if (absence) {
    if (present || faults || (is_last && (link->end || !link->last_record)))
      note_faults(&decoder->items, link->id, fault_bit(absence));
    return present;
  }
  if (present) {
    faults |= record->faults;
    note_lane_status(&decoder->items, link->id, record->lane_status);
    decode_lanes(decoder, link->id, gather_lanes(decoder, link->id, record));
  } else if (!has_ended && !faults && ((const ItsMoment *)decoder->index.moments.bytes)->links) {
    faults = fault_bit(REASON_FRAME_MISSING);
  }
  faults |= is_last ? skip_strays(ledger, link) | link->faults : 0;
  faults |= link->end && (has_ended || is_last) ? fault_bit(link->end) : 0;
  note_faults(&decoder->items, link->id, faults);
  return present;
}

// The pixels then take the place of the frame's before.
static void append_masked(ItsDecoder *decoder, bool follows_closely, Buffer *out) {
  ItsItems *items = &decoder->items;
  if (!decoder->in_order)
    its_items_sort(items, 0, NULL);
  uint64_t *pixels = (uint64_t *)items->pixels.bytes;
  uint32_t count = its_mask_noise(items->detector, pixels, (uint32_t)(items->pixels.size / sizeof *pixels));
  items->pixels.size = count * sizeof *pixels;
  if (follows_closely && decoder->before.size && count)
    out->size += sizeof *pixels * its_mask_lingering(&decoder->map, pixels, count,
                                                     (const uint64_t *)decoder->before.bytes,
                                                     (uint32_t)(decoder->before.size / sizeof *pixels),
                                                     (uint64_t *)buffer_reserve(out, items->pixels.size));
  else
    buffer_append(out, pixels, items->pixels.size);
  buffer_append(out, items->notes.bytes, items->notes.size);
  Buffer spare = decoder->before;
  decoder->before = items->pixels;
  items->pixels = spare;
}

// The links' words lie far apart, and most have only a few cache lines in a frame.
static void prefetch_links(const ItsDecoder *decoder) {
  const ItsLedger *ledger = &decoder->index.ledger;
  const ItsLink *links = (const ItsLink *)decoder->index.links.bytes;
  for (uint32_t i = 0; i < decoder->index.link_count; i++) {
    const ItsRecord *record = its_record(ledger, links[i].first_record);
    const ItsStretch *stretch = record ? its_stretch(ledger, record->first_stretch) : NULL;
    for (uint32_t at = 0; stretch && at < PREFETCHED_BYTES; at += CACHE_LINE_BYTES)
      __builtin_prefetch(decoder->input + stretch->at + min_u32(at, stretch->words * stretch->stride));
  }
}

ItsFrame its_decoder_next(ItsDecoder *decoder, Buffer *items) {
  const ItsIndex *index = &decoder->index;
  uint32_t number = decoder->next_frame++;
  const ItsMoment *moment = (const ItsMoment *)index->moments.bytes + number;
  ItsFrame frame = {.frame = {number, index->frame_count - 1 - number,
                              (uint32_t)(moment->time / ITS_ORBIT_CROSSINGS),
                              (uint32_t)(moment->time % ITS_ORBIT_CROSSINGS)}};
  bool is_last = frame.frame.to_come == 0;
  decoder->items.pixels.size = decoder->items.notes.size = 0;
  decoder->in_order = true;
  prefetch_links(decoder);
  for (uint32_t i = 0; i < index->link_count; i++)
    frame.links += decode_link(decoder, (ItsLink *)index->links.bytes + i, moment->time, is_last);
  if (is_last && index->has_garbage)
    its_items_note(&decoder->items, REASON_BAD_PAGE_HEADER, PLACE_NOWHERE);
  size_t count = (decoder->items.pixels.size + decoder->items.notes.size) / sizeof(uint64_t);
  if (count > decoder->items.limit) {
    frame.failure = summary_error(REASON_TOO_MANY_WORDS, count, decoder->items.limit);
    decoder->before.size = 0;
  } else {
    append_masked(decoder, number > 0 && moment->time - moment[-1].time < decoder->linger_crossings, items);
  }
  return frame;
}

void its_decoder_free(ItsDecoder *decoder) {
  its_index_free(&decoder->index);
  for (size_t rank = 0; rank < ITS_LANES; rank++)
    buffer_free(&decoder->lanes[rank]);
  Buffer *buffers[] = {&decoder->items.pixels, &decoder->items.notes, &decoder->items.spare,
                       &decoder->before};
  for (size_t i = 0; i < COUNT_OF(buffers); i++)
    buffer_free(buffers[i]);
}
