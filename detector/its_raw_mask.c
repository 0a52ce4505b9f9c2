#include "detector/its_raw_mask.h"

uint32_t its_mask_noise(const Detector *detector, uint64_t *pixels, uint32_t count) {
  if (!detector_masks_pixels(detector))
    return count;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < count; i++) {
    uint64_t pixel = pixels[kept] = pixels[i];
    kept += !pixel_is_masked(detector, pixel);
  }
  return kept;
}

// The bit of the pixel in the column and the row before this one.
static inline uint32_t corner_bit(uint64_t pixel) {
  return (uint32_t)(pixel >> PIXEL_KEY_SHIFT) & ((ITS_COLUMNS - 1) << ITS_ROW_BITS | (ITS_ROWS - 1));
}

static inline uint32_t own_bit(uint64_t pixel) {
  return corner_bit(pixel) + 8 * ITS_MAP_COLUMN_BYTES + 1;
}

static inline bool any_near(const ItsChipMap *map, uint32_t corner) {
  const uint8_t *bytes = map->bytes + corner / 8;
  uint32_t columns = load_unaligned32(bytes) | load_unaligned32(bytes + ITS_MAP_COLUMN_BYTES) |
                     load_unaligned32(bytes + 2 * (size_t)ITS_MAP_COLUMN_BYTES);
  return columns >> corner % 8 & 7;
}

uint32_t its_mask_lingering(ItsChipMap *map, const uint64_t *pixels, uint32_t count, const uint64_t *before,
                            uint32_t before_count, uint64_t *kept) {
  const uint64_t within_chip = (UINT64_C(1) << (PIXEL_KEY_SHIFT + ITS_ROW_BITS + ITS_COLUMN_BITS)) - 1;
  uint32_t kept_count = 0;
  for (uint32_t i = 0, k = 0; i < count;) {
    uint64_t chip_first = pixels[i] & ~within_chip, chip_last = pixels[i] | within_chip;
    while (k < before_count && before[k] < chip_first)
      k++;
    uint32_t first = k;
    for (; k < before_count && before[k] <= chip_last; k++) {
      uint32_t bit = own_bit(before[k]);
      map->bytes[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
    if (first == k) { // all pixels stay, up to the next chip that fired before
      uint64_t end = k < before_count ? before[k] & ~within_chip : UINT64_MAX;
      for (; i < count && pixels[i] < end; i++)
        kept[kept_count++] = pixels[i];
      continue;
    }
    for (; i < count && pixels[i] <= chip_last; i++) {
      uint64_t pixel = kept[kept_count] = pixels[i];
      kept_count += !any_near(map, corner_bit(pixel));
    }
    for (; first < k; first++)
      map->bytes[own_bit(before[first]) / 8] = 0;
  }
  return kept_count;
}
