// Cuts a file of ITS pages into time frames, however its links are interleaved.
#ifndef DETECTOR_ITS_RAW_SPLIT_H
#define DETECTOR_ITS_RAW_SPLIT_H

#include "detector/its_raw_index.h"

enum { ITS_SPLIT_MOST_ORBITS = 256 };

// Moves the pages of each time frame together, and appends its size, a size_t, to `sizes`. One that has more
// than `most_bytes` or ITS_SPLIT_MOST_ORBITS is cut between orbits. No byte is dropped.
void its_split(Buffer *file, size_t most_bytes, Buffer *sizes);

#endif
