#include "service/tally.h"

void tally_fed(FedTable *table, FedCount more) {
  uint32_t at = 0;
  for (uint32_t end = table->count; at < end;) {
    uint32_t middle = (at + end) / 2;
    if (table->rows[middle].fed < more.fed)
      at = middle + 1;
    else
      end = middle;
  }
  FedCount *row = &table->rows[at];
  if (at < table->count && row->fed == more.fed) {
    row->errors += more.errors;
    row->drops += more.drops;
  } else if (table->count < MOST_FEDS) {
    memmove(row + 1, row, (table->count++ - at) * sizeof *row);
    *row = more;
  }
}

void tally_notes(FedTable *table, uint64_t by_reason[REASON_COUNT], const Result *result) {
  Notes notes = result->tables.notes;
  for (uint32_t row = 0; row < result->summary.notes; row++) {
    uint32_t reason = notes.reason[row], count = notes.count[row];
    by_reason[reason] += count;
    if (notes.fed[row] >= 0)
      tally_fed(table, (FedCount){(uint64_t)notes.fed[row], count, reason_is_harmless(reason) ? 0 : count});
  }
}
