// What follows from a detector's modules and settings together: the extent of each layer, where its dead
// modules lie, and the cells of its search index.
#ifndef DETECTOR_LAYERS_H
#define DETECTOR_LAYERS_H

#include "base/error.h"
#include "reco/conditions.h"

bool layers_plan(Detector *detector, Error *error);

#endif
