#include "detector/its_raw_mask.h"

#include "reco/its_layout.h"

// The first position from `at` on whose item is not less than `item`. Its steps double, so that a short list
// does not pay for the length of a long one.
static inline uint32_t advance(const uint64_t *items, uint32_t at, uint32_t count, uint64_t item) {
  if (at == count || items[at] >= item)
    return at;
  uint32_t step = 8;
  for (; count - at > step && items[at + step] < item; step *= 2)
    at += step;
  for (step = min_u32(step, count - at); step > 1; step -= step / 2)
    at += items[at + step / 2] < item ? step / 2 : 0;
  return at + 1;
}

uint32_t its_mask_noise(const Detector *detector, uint64_t *pixels, uint32_t count) {
  if (!detector->noisy_pixels && !detector->dead_ranges.count)
    return count;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < count; i++) {
    uint64_t pixel = pixels[kept] = pixels[i];
    kept += !module_set_has(&detector->dead_modules, pixel_module(detector, pixel)) &&
            !pixel_is_noisy(detector, pixel);
  }
  return kept;
}

uint32_t its_mask_lingering(const Detector *detector, const uint64_t *pixels, uint32_t count,
                            const uint64_t *before, uint32_t before_count, uint64_t *kept) {
  const uint64_t row_step = UINT64_C(1) << PIXEL_KEY_SHIFT, column_step = row_step << detector->row_bits;
  uint32_t kept_count = 0, cursors[3] = {0}; // in the column before a pixel's, its own, and the next
  for (uint32_t i = 0; i < count; i++) {
    uint64_t pixel = pixels[i];
    uint32_t row = (uint32_t)(pixel >> PIXEL_KEY_SHIFT) % ITS_ROWS;
    uint32_t column = (uint32_t)(pixel >> (PIXEL_KEY_SHIFT + detector->row_bits)) % ITS_COLUMNS;
    uint64_t low = row > 0 ? pixel - row_step : pixel, high = row + 1 < ITS_ROWS ? pixel + row_step : pixel;
    bool lingers = false;
    for (uint32_t side = column == 0, at = 0; side < (column + 1 < ITS_COLUMNS ? 3U : 2U) && !lingers;
         side++) {
      uint64_t shift = side * column_step - column_step;
      at = cursors[side] = advance(before, max_u32(at, cursors[side]), before_count, low + shift);
      if (at == before_count || before[at] > high + column_step)
        break;
      lingers = before[at] <= high + shift;
    }
    kept[kept_count] = pixel;
    kept_count += !lingers;
  }
  return kept_count;
}
