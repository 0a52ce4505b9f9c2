// One particle's way through the detector: its charge in the sensors, its secondaries and its rows of truth.
#ifndef SIM_PARTICLE_H
#define SIM_PARTICLE_H

#include "sim/sim.h"

enum { NO_VERTEX = -1 };

// Of either charge; the second near the direction, by `spread` in eta and in phi.
Particle particle_make(Random *random, const double origin[3], double pt, double eta, double phi);
Particle particle_near(Random *random, const double origin[3], double pt, double eta, double phi,
                       double spread);

void particle_launch(Sim *sim, Particle particle, int vertex);

#endif
