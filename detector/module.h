// The geometry of one module.
#ifndef DETECTOR_MODULE_H
#define DETECTOR_MODULE_H

#include "base/error.h"
#include "reco/conditions.h"

// Half the length of a module's side: axis 0 is along the rows, and 1 along the columns.
float module_half_length(const Detector *detector, const Module *module, int axis);

// u x v
void module_normal(const Module *module, float normal[3]);

// Sets what follows from the module's position, axes and thickness: where it sees the detector's origin.
void module_locate_origin(Module *module);

// Refuses a module whose hits would not be finite and near it.
bool module_check(const Module *module, Error *error);

#endif
