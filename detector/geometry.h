// The geometry of any detector: its modules, each with its own position and pixels.
#ifndef DETECTOR_GEOMETRY_H
#define DETECTOR_GEOMETRY_H

#include "base/buffer.h"
#include "detector/block.h"

// Both add the table of modules to a detector that has its settings.
bool geometry_parse(Detector **detector, const Buffer *modules_csv, Error *error);
bool geometry_ideal_its(Detector **detector, Error *error);

// Whether the modules are the chips of the ITS, under their usual numbers.
bool geometry_is_its(const Detector *detector);

#endif
