// Simulated collisions, from particles to raw data, with their truth.
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "base/backend.h"
#include "sim/pack_its.h"
#include "sim/strobe.h"
#include "sim/transport.h"

#define SIM_PARTICLES_HEADER "event,particle,vertex,charge,pt,eta,phi,x,y,z,findable\n"
#define SIM_CROSSINGS_HEADER "event,particle,module,local_x,local_y,half_x,half_y\n"

// sim_events appends to all three; the caller empties them. `raw` is in the detector's format.
typedef struct {
  Buffer raw, particles, crossings;
} SimOutput;

typedef struct {
  bool ions;              // lead, not protons. The caller may set these two after sim_start
  double most_centrality; // 1 for all lead collisions; 0.05 for the most central 5%
  Transport transport;
  Sensors sensors;
  Packer packer;
  ItsPacker its_packer;
  Strobe strobe;
  Random random;
  SimOutput output;
  uint32_t event, particle_count;
  Buffer secondaries;
} Sim;

// The detector must outlive it.
void sim_start(Sim *sim, const Detector *detector);
void sim_free(Sim *sim);

static inline Format sim_format(const Sim *sim) {
  uint32_t readout = sim->transport.detector->readout;
  return readout == READOUT_CMS ? FORMAT_CMS_RAW : readout == READOUT_ITS ? FORMAT_ITS_RAW : FORMAT_PIXELS;
}

// Appends one input, and returns how many events it holds: one, or for the ITS a time frame of up to `most`,
// which is not 0. Events are counted from 1. Their collisions depend only on the seed and their numbers.
// `pileup` is the mean number of collisions; with 0 there are none.
uint32_t sim_events(Sim *sim, uint32_t seed, uint32_t first, uint32_t most, double pileup);

static inline void sim_event(Sim *sim, uint32_t seed, uint32_t event, double pileup) {
  sim_events(sim, seed, event, 1, pileup);
}

#endif
