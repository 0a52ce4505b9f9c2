#include "detector/noise.h"

#include "base/settings_file.h"
#include "base/table.h"
#include "reco/pixel.h"

#include <stdlib.h>

enum { MOST_NOISY_PIXELS = 1 << 24, FILTER_SPARSENESS_BITS = 4 };

typedef struct {
  const Detector *detector;
  Buffer items;
} Collector;

static bool take_row(void *context, const char *const *fields, Error *error) {
  Collector *collector = context;
  double number, row, column;
  if (!setting_number("module", fields[0], 0, INT32_MAX, true, &number, error))
    return false;
  uint32_t module = module_numbered(collector->detector, (uint32_t)number);
  if (module == NONE)
    return fail(error, "there is no module %.0f", number);
  uint32_t pixels = detector_modules(collector->detector)[module].pixels;
  if (!setting_number("row", fields[1], 0, (pixels & 0xffff) - 1, true, &row, error) ||
      !setting_number("col", fields[2], 0, (pixels >> 16) - 1, true, &column, error))
    return false;
  uint64_t item = pixel_item(collector->detector, module, (uint32_t)row, (uint32_t)column, 0);
  buffer_append(&collector->items, &item, sizeof item);
  return collector->items.size / sizeof item <= MOST_NOISY_PIXELS ||
         fail(error, "there are more than %d pixels", MOST_NOISY_PIXELS);
}

static void add_tables(Detector **block, uint64_t *items, uint32_t count) {
  uint64_t *spare = allocate(count, sizeof *spare);
  const uint64_t *sorted = block_sort(items, spare, count, PIXEL_KEY_SHIFT, pixel_key_bits(*block));
  memcpy(BLOCK_ADD(block, noise_at, uint64_t, count), sorted, count * sizeof *sorted);
  uint32_t bits = max_u32(bits_for(count) + FILTER_SPARSENESS_BITS, 5);
  uint32_t *filter = BLOCK_ADD(block, noise_filter_at, uint32_t, 1U << (bits - 5));
  for (uint32_t i = 0; i < count; i++) {
    uint32_t bit = hash_of(sorted[i] >> PIXEL_KEY_SHIFT, bits);
    filter[bit / 32] |= 1U << bit % 32;
  }
  (*block)->noisy_pixels = count;
  (*block)->noise_filter_bits = bits;
  free(spare);
}

bool noise_parse(Detector **detector, const Buffer *noise_csv, Error *error) {
  static const char *const columns[] = {"module", "row", "col", NULL};
  Collector collector = {.detector = *detector};
  bool ok = table_parse(noise_csv, columns, take_row, &collector, error);
  if (ok && collector.items.size > 0)
    add_tables(detector, (uint64_t *)collector.items.bytes,
               (uint32_t)(collector.items.size / sizeof(uint64_t)));
  buffer_free(&collector.items);
  return ok;
}
