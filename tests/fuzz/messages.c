// The decoders of requests and outcomes.
#include "cli/csv.h"
#include "cli/results.h"
#include "proto/request.h"
#include "tests/fuzz/target.h"

static void print(void *texts, EventId id, const Result *result) {
  csv_rows(texts, id, result);
}

// The first byte is the number of frames that follow the header.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static RequestReader reader;
  Error error;
  if (size == 0)
    return 0;
  if (request_read(&reader, bytes + 1, size - 1, bytes[0], &error) == PIXSEED__REFUSAL__ACCEPTED)
    for (size_t i = 0; i < bytes[0]; i++)
      REQUIRE(request_id(reader.request, i).event == reader.request->event[i]);
  Buffer texts[CSV_FILES] = {{0}};
  outcome_decode(bytes + 1, size - 1, print, texts, &error);
  for (size_t i = 0; i < CSV_FILES; i++)
    buffer_free(&texts[i]);
  return 0;
}

#define POINT_COLUMN(table, type, name) result.tables.table.name = (type *)ones;
#define POINT_TABLE(Type, table, COLUMNS, products) \
  COLUMNS(POINT_COLUMN)                             \
  result.summary.table = 2;

bool fuzz_seed(size_t index, Buffer *input) {
  if (index > 1)
    return false;
  uint8_t bytes[1024] = {2};
  uint32_t ones[] = {1, 1};
  Pixseed__Request request = PIXSEED__REQUEST__INIT;
  request.version = WIRE_VERSION;
  request.n_event = request.n_run = 2;
  request.event = (uint64_t[]){7, 8};
  request.run = ones;
  Result result = {.summary.status = STATUS_OK, .products = PRODUCT_ALL};
  RESULT_TABLES(POINT_TABLE)
  buffer_append(input, bytes,
                1 + (index ? outcome_encode((EventId){0}, &result, bytes + 1, sizeof bytes - 1)
                           : pixseed__request__pack(&request, bytes + 1)));
  return true;
}
