#include "cli/pixel_file.h"

#include "base/settings_file.h"
#include "base/table.h"
#include "reco/result.h"

#include <stdlib.h>

enum { EVENT, MODULE, ROW, COLUMN, CHARGE, COLUMNS };
static const char *const names[] = {"event", "module", "row", "col", "charge", NULL};
static const uint64_t limits[] = {INT64_MAX, UINT32_MAX, UINT16_MAX, UINT16_MAX, UINT32_MAX};
#define MOST_EXACT_DOUBLE 0x1p53

typedef struct {
  Buffer *records;
  Buffer *runs; // a PixelEvent for each run of rows with one number
} Loader;

// Plain digits are read here, which is faster than strtod and exact for 64 bits. A charge may have decimals.
static bool read_field(size_t column, const char *text, uint64_t *value, Error *error) {
  enum { MOST_DIGITS = 19 };
  size_t length = 0;
  for (*value = 0; length < MOST_DIGITS && text[length] >= '0' && text[length] <= '9'; length++)
    *value = *value * 10 + (uint64_t)(text[length] - '0');
  if (length > 0 && !text[length] && *value <= limits[column])
    return true;
  double number;
  if (!setting_number(names[column], text, 0, fmin((double)limits[column], MOST_EXACT_DOUBLE),
                      column != CHARGE, &number, error))
    return false;
  *value = (uint64_t)round(number);
  return true;
}

static bool take_row(void *context, const char *const *fields, Error *error) {
  const Loader *loader = context;
  uint64_t values[COLUMNS];
  for (size_t column = 0; column < COLUMNS; column++)
    if (!read_field(column, fields[column], &values[column], error))
      return false;
  Buffer *runs = loader->runs;
  if (runs->size == 0 || ((PixelEvent *)(runs->bytes + runs->size))[-1].number != values[EVENT])
    buffer_append(runs, &(PixelEvent){values[EVENT], loader->records->size / sizeof(PixelRecord), 0},
                  sizeof(PixelEvent));
  ((PixelEvent *)(runs->bytes + runs->size))[-1].count++;
  PixelRecord record = {(uint32_t)values[MODULE], (uint16_t)values[ROW], (uint16_t)values[COLUMN],
                        (uint32_t)values[CHARGE]};
  buffer_append(loader->records, &record, sizeof record);
  return true;
}

static int compare_runs(const void *a, const void *b) {
  const PixelEvent *first = a, *second = b;
  if (first->number != second->number)
    return first->number < second->number ? -1 : 1;
  return (first->first > second->first) - (first->first < second->first);
}

static void join_runs(Buffer *records, Buffer *events) {
  PixelEvent *runs = (PixelEvent *)events->bytes;
  size_t run_count = events->size / sizeof *runs, count = 0;
  qsort(runs, run_count, sizeof *runs, compare_runs);
  Buffer joined = {0};
  buffer_reserve(&joined, records->size);
  for (size_t i = 0; i < run_count; i++) {
    PixelEvent run = runs[i];
    if (count == 0 || runs[count - 1].number != run.number)
      runs[count++] = (PixelEvent){run.number, joined.size / sizeof(PixelRecord), 0};
    runs[count - 1].count += run.count;
    buffer_append(&joined, records->bytes + run.first * sizeof(PixelRecord), run.count * sizeof(PixelRecord));
  }
  events->size = count * sizeof *runs;
  buffer_free(records);
  *records = joined;
}

bool pixel_file_parse(const Buffer *file, Buffer *records, Buffer *events, Error *error) {
  if (!table_parse(file, names, take_row, &(Loader){records, events}, error))
    return false;
  if (events->size > sizeof(PixelEvent))
    join_runs(records, events);
  return true;
}
