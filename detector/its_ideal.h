// Where the sensors of the ALICE ITS2 lie in the ideal detector.
#ifndef DETECTOR_ITS_IDEAL_H
#define DETECTOR_ITS_IDEAL_H

#include "reco/its_layout.h"

// The columns of a row of modules.csv.
typedef struct {
  uint32_t layer;
  double centre[3], u[3], v[3];
  uint32_t rows, columns;
  double pitch_u, pitch_v, thickness;
} ItsModule;

// `chip` is less than ITS_CHIPS.
ItsModule its_ideal_module(uint32_t chip);

#endif
