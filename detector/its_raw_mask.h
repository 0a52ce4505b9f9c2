// Drops pixels that no particle fired in this frame. All lists are sorted items (pixel.h).
#ifndef DETECTOR_ITS_RAW_MASK_H
#define DETECTOR_ITS_RAW_MASK_H

#include "reco/pixel.h"

// Drops those in the detector's noise mask or on its dead modules, and returns how many are left.
uint32_t its_mask_noise(const Detector *detector, uint64_t *pixels, uint32_t count);

// Copies those that neither equal nor touch a pixel of the frame before, and returns their number.
uint32_t its_mask_lingering(const Detector *detector, const uint64_t *pixels, uint32_t count,
                            const uint64_t *before, uint32_t before_count, uint64_t *kept);

#endif
