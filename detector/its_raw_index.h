// Lists the readout frames of a time frame, and what each link has of them.
#ifndef DETECTOR_ITS_RAW_INDEX_H
#define DETECTOR_ITS_RAW_INDEX_H

#include "detector/its_raw_link.h"

// A link that lacks a frame costs a note, so the product of the two counts is bounded too.
enum { ITS_MOST_FRAMES = 1 << 15, ITS_MOST_LINK_FRAMES = 1 << 22 };

typedef struct {
  uint64_t time;
  uint32_t links; // that have it
  bool continuous;
} ItsMoment;

// A zeroed one is ready, and may be built again and again. A record whose time cannot be right has the fault
// REASON_FRAME_OUT_OF_ORDER; each of the others has the time of a frame, and these rise along a link's chain.
typedef struct {
  ItsLedger ledger;
  Buffer links;          // ItsLinks by rising id
  Buffer moments, spare; // an ItsMoment for each frame
  uint32_t link_count, frame_count, frame_limit;
  bool has_garbage; // bytes that belong to no link
} ItsIndex;

// There is always a frame, if only an empty one. False if there are more than frame_limit; frame_count then
// stops soon after it.
bool its_index_build(ItsIndex *index, const uint8_t *bytes, uint32_t size);
void its_index_free(ItsIndex *index);

static inline bool its_record_is_stray(const ItsRecord *record) {
  return record->faults & fault_bit(REASON_FRAME_OUT_OF_ORDER);
}

#endif
