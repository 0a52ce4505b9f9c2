// Raw events through the whole chain. Whatever the input, what is published must be finite and must resolve.
#include "cli/columns.h"
#include "cpu_fallback/cpu.h"
#include "detector/detector.h"
#include "sim/sim.h"
#include "tests/fuzz/target.h"

static const Detector *ideal(void) {
  static Detector *detector;
  Error error;
  return detector ? detector : (detector = detector_load("cms", NULL, NULL, &error));
}

static void check(void *context, size_t index, const Result *result) {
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

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static Backend *backend;
  Error error;
  backend = backend ? backend : cpu_open(ideal(), ISA_AUTO, &error);
  Input input = {bytes, size, .products = PRODUCT_ALL};
  REQUIRE(backend->run(backend, &input, 1, check, NULL, &error));
  return 0;
}

bool fuzz_seed(size_t index, Buffer *input) {
  if (index > 3)
    return false;
  Sim sim;
  sim_start(&sim, ideal());
  sim_event(&sim, 1, 1, (double)index);
  buffer_append(input, sim.output.raw.bytes, sim.output.raw.size);
  sim_free(&sim);
  return true;
}
