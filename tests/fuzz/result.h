// Whatever the input, what is published must be finite and must resolve.
#ifndef TESTS_FUZZ_RESULT_H
#define TESTS_FUZZ_RESULT_H

#include "cli/columns.h"
#include "tests/fuzz/target.h"

// A back end's Deliver.
static inline void check_result(void *context, size_t index, const Result *result) {
  (void)context;
  (void)index;
  const Summary *summary = &result->summary;
  REQUIRE((summary->status == STATUS_OK) == (summary->reason == REASON_NONE));
  for (const Table *table = result_tables; table < result_tables + TABLE_COUNT; table++)
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++)
      for (uint32_t row = 0; column->type == COLUMN_FLOAT && row < table_rows(table, result); row++) {
        float value = bits_float(column_bits(column, result, row));
        REQUIRE(isfinite(value) && (value > 0 || strncmp(column->name, "var_", 4) != 0));
      }
  for (uint32_t i = 0; i < summary->track_hits; i++)
    REQUIRE(result->tables.track_hits.hit[i] < summary->hits);
  for (uint32_t t = 0; t < summary->tracks; t++)
    REQUIRE(result->tables.tracks.vertex[t] >= -1 &&
            result->tables.tracks.vertex[t] < (int32_t)summary->vertices);
}

#endif
