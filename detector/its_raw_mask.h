// Drops pixels that no particle fired in this frame. All lists are sorted items (pixel.h).
#ifndef DETECTOR_ITS_RAW_MASK_H
#define DETECTOR_ITS_RAW_MASK_H

#include "reco/its_layout.h"

// A bit for each pixel of a chip, in the order of the items' keys, with a border. It is all zeros between
// calls.
enum { ITS_ROW_BITS = 10, ITS_COLUMN_BITS = 11, ITS_MAP_COLUMN_BYTES = (1 << ITS_ROW_BITS) / 8 };
typedef struct {
  uint8_t bytes[(ITS_COLUMNS + 2) * ITS_MAP_COLUMN_BYTES];
} ItsChipMap;

// Drops those in the detector's noise mask or on its dead modules, and returns how many are left.
uint32_t its_mask_noise(const Detector *detector, uint64_t *pixels, uint32_t count);

// Copies those that neither equal nor touch a pixel of the frame before, and returns their number.
uint32_t its_mask_lingering(ItsChipMap *map, const uint64_t *pixels, uint32_t count, const uint64_t *before,
                            uint32_t before_count, uint64_t *kept);

#endif
