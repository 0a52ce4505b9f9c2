#include "sim/particle.h"

#define SENSOR_EFFICIENCY 0.99
#define INTERACTIONS_PER_RADIATION_LENGTH 0.3 // nuclear ones
#define SHOWERS_PER_RADIATION_LENGTH \
  3.0                      // electrons that a particle knocks out, and photons that convert near it
#define MOST_PATH_CM 150.0 // ends the particles that curl

Particle particle_make(Random *random, const double origin[3], double pt, double eta, double phi) {
  return (Particle){{origin[0], origin[1], origin[2]}, phi, sinh(eta), pt, random_below(random, 2) ? 1 : -1};
}

Particle particle_near(Random *random, const double origin[3], double pt, double eta, double phi,
                       double spread) {
  eta += spread * random_normal(random);
  phi += spread * random_normal(random);
  return particle_make(random, origin, pt, eta, phi);
}

// The box of the truth table holds the charge's path, and a pixel and a half around it.
static void record_crossing(Sim *sim, uint32_t id, Crossing crossing) {
  const Detector *detector = sim->transport.detector;
  double half[2], thickness = detector_modules(detector)[crossing.module].frame.thickness;
  for (int axis = 0; axis < 2; axis++)
    half[axis] = 0.5 * thickness * fabs(crossing.slope[axis]) +
                 1.5 * (double)detector_modules(detector)[crossing.module].pitches[axis];
  buffer_print(&sim->output.crossings, "%u,%u,%u,%.4f,%.4f,%.3f,%.3f\n", sim->event, id,
               module_number(detector, crossing.module), crossing.position[0], crossing.position[1], half[0],
               half[1]);
  sensors_cross(&sim->sensors, detector, crossing, &sim->random);
}

static void add_secondaries(Sim *sim, const Particle *parent, uint32_t count, double mean_pt, double spread) {
  Random *random = &sim->random;
  for (; count > 0; count--) {
    double pt = 0.01 + mean_pt * random_exponential(random);
    Particle secondary =
        particle_near(random, parent->position, pt, asinh(parent->cot_theta), parent->phi, spread);
    buffer_append(&sim->secondaries, &secondary, sizeof secondary);
  }
}

// Returns the layers in which the particle left a hit, as bits.
static uint32_t follow(Sim *sim, Particle particle, uint32_t id, bool may_interact) {
  const Detector *detector = sim->transport.detector;
  uint32_t layers = 0;
  double path_left = MOST_PATH_CM;
  for (Crossing crossing; transport_next(&sim->transport, &particle, &path_left, &crossing, &sim->random);) {
    uint32_t layer = detector_modules(detector)[crossing.module].frame.layer;
    if (random_between(&sim->random, 0, 1) < SENSOR_EFFICIENCY &&
        !module_set_has(&detector->dead_modules, crossing.module)) {
      record_crossing(sim, id, crossing);
      layers |= 1U << layer;
    }
    double material = (double)detector->layers[layer].material *
                      sqrt(1 + crossing.slope[0] * crossing.slope[0] + crossing.slope[1] * crossing.slope[1]);
    if (may_interact)
      add_secondaries(sim, &particle, random_poisson(&sim->random, SHOWERS_PER_RADIATION_LENGTH * material),
                      0.08, 0.8);
    if (may_interact && random_between(&sim->random, 0, 1) < INTERACTIONS_PER_RADIATION_LENGTH * material) {
      add_secondaries(sim, &particle, 1 + random_below(&sim->random, 3), 0.25 * particle.pt, 0.4);
      break;
    }
    transport_scatter(&particle, material, &sim->random);
  }
  return layers;
}

static bool is_findable(const Detector *detector, uint32_t layers, double eta) {
  if (detector->readout == READOUT_ITS)
    return __builtin_popcount(layers) == ITS_LAYERS;
  return __builtin_popcount(layers) >= 3 && fabs(eta) < (detector->readout == READOUT_CMS ? 2.5 : 4);
}

// Positions are given from the beam line. Secondaries have crossings but no row among the particles.
void particle_launch(Sim *sim, Particle particle, int vertex) {
  const float *beam = sim->transport.detector->beam;
  uint32_t id = sim->particle_count++, layers = follow(sim, particle, id, true);
  const float *slopes = sim->transport.detector->beam_slopes;
  double eta = asinh(particle.cot_theta), z = particle.position[2] - (double)beam[2];
  buffer_print(&sim->output.particles, "%u,%u,%d,%d,%.4f,%.4f,%.5f,%.4f,%.4f,%.4f,%d\n", sim->event, id,
               vertex, particle.charge, particle.pt, eta, remainder(particle.phi, 2 * M_PI),
               particle.position[0] - (double)beam[0] - (double)slopes[0] * z,
               particle.position[1] - (double)beam[1] - (double)slopes[1] * z, z,
               is_findable(sim->transport.detector, layers, eta));
  for (size_t i = 0; i < sim->secondaries.size / sizeof(Particle); i++)
    follow(sim, ((const Particle *)sim->secondaries.bytes)[i], sim->particle_count++, false);
  sim->secondaries.size = 0;
}
