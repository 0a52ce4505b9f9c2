#include "detector/its_ideal.h"

#include <math.h>

#define ROW_PITCH_CM 0.002688
#define COLUMN_PITCH_CM 0.002924
#define SENSITIVE_CM 0.003
#define CHIP_STEP_CM 3.015
#define MODULE_STEP_CM 21.11
#define MATRIX_OFFSET_CM 0.058128 // from the middle of the die, towards row 0

typedef struct {
  double radius_cm, first_phi_degrees, tilt_degrees;
} Ring;

static const Ring rings[ITS_LAYERS] = {{2.34, 16.42, 17.50}, {3.15, 12.18, 17.94}, {3.93, 9.55, 16.94},
                                       {19.45, 7.5, 0},      {24.40, 6.0, 0},      {34.24, 4.29, 0},
                                       {39.20, 3.75, 0}};

// A die's middle on its stave: across it, above it and along the beam. With `sense` 1 its columns rise with z
// and its rows fall with azimuth; with -1 it is turned by 180 degrees.
typedef struct {
  double across, above, z, sense;
} Seat;

static Seat inner_seat(uint32_t place) {
  return (Seat){0, 0.0029, CHIP_STEP_CM * (4 - (double)place), -1};
}

static Seat outer_seat(uint32_t place, uint32_t stave_chips) {
  uint32_t modules = stave_chips / ITS_MODULE_CHIPS / 2, module = place / ITS_MODULE_CHIPS;
  double chip = place % ITS_MODULE_CHIPS, sense = chip < 7 ? -1 : 1;
  double module_z = MODULE_STEP_CM * (0.5 * (modules - 1) - module % modules);
  return (Seat){(module < modules ? -1.29 : 1.29) - 0.7575 * sense, module < modules ? -0.097 : 0.263,
                module_z + CHIP_STEP_CM * (chip < 7 ? 3 - chip : chip - 10), sense};
}

ItsModule its_ideal_module(uint32_t chip) {
  uint32_t layer = ITS_LAYERS - 1;
  while (chip < its_first_chip(layer))
    layer--;
  const Ring *ring = &rings[layer];
  uint32_t stave = (chip - its_first_chip(layer)) / its_stave_chips(layer),
           place = (chip - its_first_chip(layer)) % its_stave_chips(layer);
  Seat seat = layer < ITS_INNER_LAYERS ? inner_seat(place) : outer_seat(place, its_stave_chips(layer));
  double phi = M_PI / 180 * ring->first_phi_degrees + 2 * M_PI * stave / its_staves(layer);
  double facing = phi - M_PI / 180 * ring->tilt_degrees, cosine = cos(facing), sine = sin(facing);
  double across = seat.across + seat.sense * MATRIX_OFFSET_CM;
  return (ItsModule){.layer = layer,
                     .centre = {ring->radius_cm * cos(phi) + seat.above * cosine - across * sine,
                                ring->radius_cm * sin(phi) + seat.above * sine + across * cosine, seat.z},
                     .u = {seat.sense * sine, -seat.sense * cosine, 0},
                     .v = {0, 0, seat.sense},
                     .rows = ITS_ROWS,
                     .columns = ITS_COLUMNS,
                     .pitch_u = ROW_PITCH_CM,
                     .pitch_v = COLUMN_PITCH_CM,
                     .thickness = SENSITIVE_CM};
}
