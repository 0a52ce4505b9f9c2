// What a particle leaves in a sensor: charge along its path, drifting and spreading into pixels.
#ifndef SIM_SENSOR_H
#define SIM_SENSOR_H

#include "sim/pack.h"
#include "sim/random.h"

// A straight path through a module, by where it passes the middle plane. All are along (rows, columns).
typedef struct {
  uint32_t module;
  double position[2];
  double slope[2]; // per depth along u x v
} Crossing;

// A zeroed one is empty.
typedef struct {
  Buffer deposits, fired;
} Sensors;

typedef struct {
  uint32_t module;
  uint16_t row, column;
  float electrons, threshold;
} Fired;

void sensors_cross(Sensors *sensors, const Detector *detector, Crossing crossing, Random *random);

// Adds up each pixel's charge, and empties the sensors. Returns the pixels over threshold, by module,
// column and row; they last until the next call.
const Fired *sensors_collect(Sensors *sensors, const Detector *detector, Random *random, size_t *count);

// Collects them into a CMS event.
void sensors_read_out(Sensors *sensors, Packer *packer, Random *random);

#endif
