#include "detector/its_raw_link.h"

typedef struct {
  ItsLink *link;
  ItsLedger *ledger;
  const ItsPage *page;
  const uint8_t *input;
  bool resumes;   // it is the page that had to come next
  uint32_t start; // of the words after the last TDH
} Walk;

// A frame that is still open keeps its time, and loses its data.
static void end_link(ItsLink *link, const ItsLedger *ledger, Reason reason) {
  if (link->state != LINK_IDLE) {
    ItsRecord *record = its_record(ledger, link->last_record);
    record->first_stretch = 0;
    record->faults |= fault_bit(reason);
  }
  link->state = LINK_IDLE;
  link->end = reason;
}

static void give_up_on_rest(ItsLink *link, const ItsLedger *ledger) {
  if (link->state == LINK_UNFINISHED)
    its_record(ledger, link->last_record)->faults |= fault_bit(REASON_MISSING_DONE);
  link->state = LINK_IDLE;
}

static void add_record(ItsLink *link, ItsLedger *ledger, uint64_t tdh) {
  uint32_t crossing = tdh >> 16 & 0xfff;
  ItsRecord *record = (ItsRecord *)buffer_reserve(&ledger->records, sizeof *record);
  *record = (ItsRecord){.time = (tdh >> 32) * ITS_ORBIT_CROSSINGS + crossing,
                        .faults = link->faults |
                                  (crossing < ITS_ORBIT_CROSSINGS ? 0 : fault_bit(REASON_FRAME_OUT_OF_ORDER)),
                        .continuous = tdh & TDH_INTERNAL};
  uint32_t position = (uint32_t)((ledger->records.size += sizeof *record) / sizeof *record);
  *(link->last_record ? &its_record(ledger, link->last_record)->next : &link->first_record) = position;
  link->last_record = position;
  link->last_stretch = 0;
  link->faults = 0;
}

static void add_stretch(const Walk *walk, uint32_t end) {
  ItsLink *link = walk->link;
  ItsLedger *ledger = walk->ledger;
  ItsStretch *stretch = (ItsStretch *)buffer_reserve(&ledger->stretches, sizeof *stretch);
  *stretch = (ItsStretch){walk->start, (uint16_t)((end - walk->start) / walk->page->stride),
                          (uint16_t)walk->page->stride, 0};
  uint32_t position = (uint32_t)((ledger->stretches.size += sizeof *stretch) / sizeof *stretch);
  *(link->last_stretch ? &its_stretch(ledger, link->last_stretch)->next
                       : &its_record(ledger, link->last_record)->first_stretch) = position;
  link->last_stretch = position;
}

// Of a TDT or DDW.
static void take_status(ItsRecord *record, const uint8_t *word) {
  uint64_t bits = load_unaligned64(word);
  record->lane_status |= bits & ((UINT64_C(1) << 2 * ITS_LANES) - 1);
  if (bits >> TDT_TIMEOUTS_SHIFT || word[8] & (TDT_TRANSMISSION_TIMEOUT | TDT_START_VIOLATION))
    record->faults |= fault_bit(REASON_LINK_TIMEOUT);
}

static uint32_t possible_lanes(uint32_t layer) {
  // In the middle layers, the four lanes of each connector that are nearest to the stave's first module.
  return layer < ITS_INNER_LAYERS ? 0x1ff : layer < 5 ? 0x01fe07f8 : 0x0fffffff;
}

static Reason take_tdh(Walk *walk, uint32_t at) {
  ItsLink *link = walk->link;
  uint64_t tdh = load_unaligned64(walk->input + at);
  if (tdh & TDH_NO_DATA && (tdh & (TDH_INTERNAL | TDH_CONTINUATION)) != TDH_INTERNAL)
    return REASON_NONE; // it only records a trigger
  if (!(tdh & TDH_CONTINUATION)) {
    give_up_on_rest(link, walk->ledger);
    add_record(link, walk->ledger, tdh);
  } else if (link->state != LINK_UNFINISHED || !walk->resumes) {
    return REASON_PAGE_LOST;
  }
  link->state = tdh & TDH_NO_DATA ? LINK_IDLE : LINK_IN_FRAME;
  walk->start = at + walk->page->stride;
  return REASON_NONE;
}

// Each of these two takes a word, and returns the reason to end the link, if there is one.
static Reason take_between_frames(Walk *walk, uint32_t at) {
  const uint8_t *word = walk->input + at;
  uint32_t id = word[GBT_DATA_BYTES];
  if (id == GBT_TDH)
    return take_tdh(walk, at);
  if (id == GBT_TDT || gbt_lane(id) != NONE)
    return REASON_MISSING_TDH;
  if (id == GBT_IHW && load_unaligned32(word) & 0x0fffffff & ~possible_lanes(its_link_layer(walk->link->id)))
    walk->link->faults |= fault_bit(REASON_BAD_ACTIVE_LANES);
  if (id != GBT_IHW && id != GBT_CDW)
    walk->link->faults |= fault_bit(REASON_UNKNOWN_WORD);
  return REASON_NONE;
}

static Reason take_within_frame(Walk *walk, uint32_t at) {
  const uint8_t *word = walk->input + at;
  uint32_t id = word[GBT_DATA_BYTES];
  if (id != GBT_TDT)
    return id == GBT_TDH || id == GBT_IHW ? REASON_MISSING_TDT : REASON_NONE;
  add_stretch(walk, at);
  take_status(its_record(walk->ledger, walk->link->last_record), word);
  walk->link->state = word[8] & TDT_DONE ? LINK_IDLE : LINK_UNFINISHED;
  walk->resumes = true;
  return REASON_NONE;
}

static Reason walk_words(Walk *walk, uint32_t at) {
  const uint8_t *ids = walk->input + GBT_DATA_BYTES;
  uint32_t stride = walk->page->stride, end = at + walk->page->words * stride;
  if (walk->page->header.stop) {
    if (walk->page->words != 1 || ids[at] != GBT_DDW)
      return REASON_BAD_STOP_PAGE;
    if (walk->link->last_record)
      take_status(its_record(walk->ledger, walk->link->last_record), walk->input + at);
    return REASON_NONE;
  }
  if (at == end || ids[at] != GBT_IHW)
    return REASON_MISSING_IHW;
  for (; at < end; at += stride) {
    bool within = walk->link->state == LINK_IN_FRAME;
    while (within && at + stride < end && ids[at] < GBT_IHW)
      at += stride;
    Reason reason = within ? take_within_frame(walk, at) : take_between_frames(walk, at);
    if (reason)
      return reason;
  }
  return walk->link->state == LINK_IN_FRAME ? REASON_MISSING_TDT : REASON_NONE;
}

void its_link_page(ItsLink *link, ItsLedger *ledger, const ItsPage *page, const uint8_t *input, uint32_t at) {
  const Rdh *header = &page->header;
  if (page->sound && header->detector_bits & RDH_RECOVERY) {
    end_link(link, ledger, REASON_STAVE_RECOVERY);
    link->first_record = link->last_record = 0;
  }
  if (link->end)
    return;
  if (!page->sound) {
    end_link(link, ledger, REASON_BAD_PAGE_HEADER);
    return;
  }
  if (link->in_orbit && header->orbit != link->orbit)
    link->faults |= fault_bit(REASON_MISSING_STOP_PAGE);
  bool resumes = header->page == link->next_page && (!link->in_orbit || header->orbit == link->orbit);
  link->orbit = header->orbit;
  link->in_orbit = !header->stop;
  link->next_page = header->stop ? 0 : header->page + 1U;
  if (header->used == RDH_BYTES)
    return;
  Reason reason = walk_words(&(Walk){link, ledger, page, input, resumes, 0}, at + RDH_BYTES);
  if (reason)
    end_link(link, ledger, reason);
}

void its_link_finish(ItsLink *link, ItsLedger *ledger) {
  give_up_on_rest(link, ledger);
}
