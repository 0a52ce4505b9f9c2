// Follows a charged particle along its helix to the next module in its way.
#ifndef SIM_TRANSPORT_H
#define SIM_TRANSPORT_H

#include "sim/sensor.h"

// In the detector's coordinates, not the beam's.
typedef struct {
  double position[3];
  double phi, cot_theta, pt;
  int charge;
} Particle;

// For each cell of a grid, the modules that come near it.
typedef struct {
  const Detector *detector;
  double reach[3]; // of the grid, from the origin
  size_t cells[3];
  Buffer *modules;
} Transport;

void transport_start(Transport *transport, const Detector *detector);
void transport_free(Transport *transport);

// Moves the particle to its next crossing, scattering it in the beam pipe on the way, and uses up
// `*path_left_cm`. False once it has left the detector or has no path left.
bool transport_next(const Transport *transport, Particle *particle, double *path_left_cm, Crossing *crossing,
                    Random *random);

// Turns the particle as `radiation_lengths` of material would.
void transport_scatter(Particle *particle, double radiation_lengths, Random *random);

#endif
