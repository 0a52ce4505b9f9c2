#include "detector/its_raw_index.h"

#include <stdlib.h>

static int compare_links(const void *a, const void *b) {
  return (int)((const ItsLink *)a)->id - (int)((const ItsLink *)b)->id;
}

// Returns the orbit of the first sound page.
static uint32_t walk_pages(ItsIndex *index, const uint8_t *bytes, uint32_t size) {
  uint16_t positions[ITS_LINKS] = {0}; // from 1
  uint32_t first_orbit = NONE;
  for (uint32_t at = 0; at < size;) {
    ItsPage page = its_page_read(bytes + at, size - at);
    first_orbit = page.sound && first_orbit == NONE ? page.header.orbit : first_orbit;
    index->has_garbage |= page.link == NONE;
    if (page.link != NONE && !positions[page.link]) {
      buffer_append(&index->links, &(ItsLink){.id = page.link}, sizeof(ItsLink));
      positions[page.link] = (uint16_t)++index->link_count;
    }
    if (page.link != NONE)
      its_link_page((ItsLink *)index->links.bytes + positions[page.link] - 1, &index->ledger, &page, bytes,
                    at);
    at += (uint32_t)page.bytes;
  }
  if (index->link_count)
    qsort(index->links.bytes, index->link_count, sizeof(ItsLink), compare_links);
  return first_orbit == NONE ? 0 : first_orbit;
}

// The first record from `position` on that is no stray, or NULL.
static ItsRecord *next_kept(const ItsLedger *ledger, uint32_t position) {
  ItsRecord *record = its_record(ledger, position);
  while (record && its_record_is_stray(record))
    record = its_record(ledger, record->next);
  return record;
}

// A time is wrong if it does not rise, or if it jumps past the next two, which would then be lost instead.
static void drop_disorder(const ItsLedger *ledger, const ItsLink *link) {
  uint64_t least = 0;
  for (ItsRecord *record = next_kept(ledger, link->first_record), *next; record; record = next) {
    next = next_kept(ledger, record->next);
    bool jumps = next && next->time >= least && next->time < record->time;
    const ItsRecord *after = jumps ? next_kept(ledger, next->next) : NULL;
    if (record->time < least || (jumps && (!after || after->time <= record->time)))
      record->faults |= fault_bit(REASON_FRAME_OUT_OF_ORDER);
    else
      least = record->time + 1;
  }
}

// Merges the link's times into the frames'.
static void add_times(ItsIndex *index, const ItsLink *link) {
  const ItsMoment *old = (const ItsMoment *)index->moments.bytes, *old_end = old + index->frame_count;
  index->spare.size = 0;
  uint32_t count = 0;
  const ItsRecord *record = next_kept(&index->ledger, link->first_record);
  ItsMoment *merged = (ItsMoment *)buffer_reserve(&index->spare, (index->frame_limit + 1) * sizeof *merged);
  for (; (record || old < old_end) && count <= index->frame_limit; count++) {
    bool is_old = old < old_end && (!record || old->time <= record->time);
    merged[count] = is_old ? *old++ : (ItsMoment){.time = record->time};
    if (record && record->time == merged[count].time) {
      merged[count].links++;
      merged[count].continuous |= record->continuous;
      record = next_kept(&index->ledger, record->next);
    }
  }
  Buffer before = index->moments;
  index->moments = index->spare;
  index->spare = before;
  index->frame_count = count;
}

// A time that one link has alone, next to a frame of several links that it lacks, is that frame's time gone
// wrong. It must not become an event, and so renumber the later ones.
static void drop_displaced(const ItsIndex *index, const ItsLink *link) {
  ItsMoment *moments = (ItsMoment *)index->moments.bytes;
  const ItsRecord *before = NULL;
  uint32_t f = 0;
  for (ItsRecord *record = next_kept(&index->ledger, link->first_record), *next; record; record = next) {
    next = next_kept(&index->ledger, record->next);
    while (moments[f].time < record->time)
      f++;
    bool lacks_earlier =
        f > 0 && moments[f - 1].links > 1 && !(before && before->time == moments[f - 1].time);
    bool lacks_later = f + 1 < index->frame_count && moments[f + 1].links > 1 &&
                       !(next && next->time == moments[f + 1].time);
    if (moments[f].links == 1 && (lacks_earlier || lacks_later)) {
      record->faults |= fault_bit(REASON_FRAME_OUT_OF_ORDER);
      moments[f].links = 0;
    }
    before = record;
  }
}

static void drop_lone_times(ItsIndex *index) {
  ItsMoment *moments = (ItsMoment *)index->moments.bytes;
  bool any = false;
  for (uint32_t f = 0; f < index->frame_count; f++)
    any |= moments[f].links == 1;
  for (uint32_t i = 0; any && i < index->link_count; i++)
    drop_displaced(index, (const ItsLink *)index->links.bytes + i);
  uint32_t kept = 0;
  for (uint32_t f = 0; f < index->frame_count; f++)
    if (moments[f].links)
      moments[kept++] = moments[f];
  index->frame_count = kept;
}

bool its_index_build(ItsIndex *index, const uint8_t *bytes, uint32_t size) {
  index->ledger.records.size = index->ledger.stretches.size = index->links.size = 0;
  index->link_count = index->frame_count = 0;
  index->has_garbage = false;
  buffer_reserve(&index->moments, sizeof(ItsMoment));
  uint32_t first_orbit = walk_pages(index, bytes, size);
  index->frame_limit = min_u32(ITS_MOST_FRAMES, ITS_MOST_LINK_FRAMES / max_u32(index->link_count, 1));
  for (uint32_t i = 0; i < index->link_count; i++) {
    ItsLink *link = (ItsLink *)index->links.bytes + i;
    its_link_finish(link, &index->ledger);
    drop_disorder(&index->ledger, link);
    add_times(index, link);
    if (index->frame_count > index->frame_limit)
      return false;
  }
  drop_lone_times(index);
  if (index->frame_count == 0)
    ((ItsMoment *)index->moments.bytes)[index->frame_count++] =
        (ItsMoment){.time = (uint64_t)first_orbit * ITS_ORBIT_CROSSINGS};
  return true;
}

void its_index_free(ItsIndex *index) {
  Buffer *buffers[] = {&index->ledger.records, &index->ledger.stretches, &index->links, &index->moments,
                       &index->spare};
  for (size_t i = 0; i < COUNT_OF(buffers); i++)
    buffer_free(buffers[i]);
}
