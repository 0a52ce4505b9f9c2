// Simulated proton collisions, from particles to raw words, with their truth.
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "sim/transport.h"

#define SIM_PARTICLES_HEADER "event,particle,vertex,charge,pt,eta,phi,x,y,z,findable\n"
#define SIM_CROSSINGS_HEADER "event,particle,module,local_x,local_y,half_x,half_y\n"

// sim_event appends to all three; the caller empties them.
typedef struct {
  Buffer raw, particles, crossings;
} SimOutput;

typedef struct {
  Transport transport;
  Sensors sensors;
  Packer packer;
  Random random;
  SimOutput output;
  uint32_t event, particle_count;
  Buffer secondaries;
} Sim;

// The detector must outlive it.
void sim_start(Sim *sim, const Detector *detector);
void sim_free(Sim *sim);

// An event depends only on the seed and its number. `pileup` is the mean number of collisions, of which the
// first is a hard one with jets; with 0 the event is empty.
void sim_event(Sim *sim, uint32_t seed, uint32_t event, double pileup);

#endif
