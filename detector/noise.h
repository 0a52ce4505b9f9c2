// The noise mask: pixels that are dropped before clustering.
#ifndef DETECTOR_NOISE_H
#define DETECTOR_NOISE_H

#include "base/buffer.h"
#include "detector/block.h"

// Adds the mask to a detector that has its modules, and the bits of its keys.
bool noise_parse(Detector **detector, const Buffer *noise_csv, Error *error);

#endif
