// Follows the control words of one link from page to page, and lists its readout frames without decoding
// them.
#ifndef DETECTOR_ITS_RAW_LINK_H
#define DETECTOR_ITS_RAW_LINK_H

#include "base/buffer.h"
#include "detector/its_raw_page.h"

// The words between a TDH and its TDT. These and ItsRecords are chained by their positions in an ItsLedger,
// counted from 1.
typedef struct {
  uint32_t at; // from the start of the input
  uint16_t words, stride;
  uint32_t next;
} ItsStretch;

// What one link has of one readout frame.
typedef struct {
  uint64_t time;        // in bunch crossings
  uint64_t faults;      // a bit for each Reason
  uint64_t lane_status; // as in a TDT
  uint32_t first_stretch, next;
  bool continuous; // the readout unit started it, not a trigger
} ItsRecord;

typedef struct {
  Buffer records, stretches;
} ItsLedger;

// A zeroed one, with its id, has had no page.
typedef struct {
  uint32_t id;
  uint32_t first_record, last_record, last_stretch;
  Reason end;      // why the rest of its data is discarded
  uint64_t faults; // that wait for its next record
  enum { LINK_IDLE, LINK_IN_FRAME, LINK_UNFINISHED } state;
  bool in_orbit; // its last page was no stop page
  uint32_t orbit, next_page;
} ItsLink;

static inline uint64_t fault_bit(Reason reason) {
  return UINT64_C(1) << reason;
}

// NULL for position 0.
static inline ItsRecord *its_record(const ItsLedger *ledger, uint32_t position) {
  return position ? (ItsRecord *)ledger->records.bytes + position - 1 : NULL;
}

static inline ItsStretch *its_stretch(const ItsLedger *ledger, uint32_t position) {
  return position ? (ItsStretch *)ledger->stretches.bytes + position - 1 : NULL;
}

// The page lies at input + at.
void its_link_page(ItsLink *link, ItsLedger *ledger, const ItsPage *page, const uint8_t *input, uint32_t at);

// After its last page.
void its_link_finish(ItsLink *link, ItsLedger *ledger);

#endif
