// The layout of the ALICE ITS2, and where its sensors lie in the ideal detector.
#ifndef DETECTOR_ITS_IDEAL_H
#define DETECTOR_ITS_IDEAL_H

#include <stdint.h>

enum {
  ITS_LAYERS = 7,
  ITS_INNER_LAYERS = 3,
  ITS_CHIPS = 24120,
  ITS_ROWS = 512,
  ITS_COLUMNS = 1024,
  ITS_MODULE_CHIPS = 14, // of an outer module, which has two rows of seven
};

// A chip's number is first_chip + stave x stave_chips + its place on the stave.
typedef struct {
  uint32_t staves, stave_chips, first_chip;
  double radius_cm, first_phi_degrees, tilt_degrees;
} ItsLayer;

extern const ItsLayer its_layers[ITS_LAYERS];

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
