// Builds the Detector that reconstruction and simulation work with.
#ifndef DETECTOR_DETECTOR_H
#define DETECTOR_DETECTOR_H

#include "detector/sources.h"
#include "reco/conditions.h"

// `settings` is a built-in detector's name or a file. `conditions` is a folder, or NULL for the built-in
// ideal geometry. The result is one block, for free(); it is never written again, so threads may share it.
// Unless `sources` is NULL, it receives files from which the same detector can be loaded again.
Detector *detector_load(const char *settings, const char *conditions, Sources *sources, Error *error);

#endif
