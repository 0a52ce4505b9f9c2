// The detector's errors, counted by reason and by FED: first for a job, and then for the daemon.
#ifndef SERVICE_TALLY_H
#define SERVICE_TALLY_H

#include "reco/result.h"

enum { MOST_FEDS = 1024 }; // further ones are counted by reason only

typedef struct {
  uint64_t fed;
  uint64_t errors, drops; // the latter are those that cost data
} FedCount;

// A zeroed one is empty.
typedef struct {
  uint32_t count;
  FedCount rows[MOST_FEDS]; // by rising FED
} FedTable;

void tally_fed(FedTable *table, FedCount more);
void tally_notes(FedTable *table, uint64_t by_reason[REASON_COUNT], const Result *result);

#endif
