#include "sim/sim.h"

#define BEAM_LENGTH_CM 4.0
#define BEAM_WIDTH_CM 0.0015
#define MOST_ETA 3.2
#define PARTICLES_PER_COLLISION 45.0 // charged, within MOST_ETA
#define SENSOR_EFFICIENCY 0.99
#define INTERACTIONS_PER_RADIATION_LENGTH 0.3 // nuclear ones
#define SHOWERS_PER_RADIATION_LENGTH \
  3.0                      // electrons that a particle knocks out, and photons that convert near it
#define MOST_PATH_CM 150.0 // ends the particles that curl

enum { JETS = 6, JET_PARTICLES = 12, DECAY_PARTICLES = 4, NO_VERTEX = -1 };

void sim_start(Sim *sim, const Detector *detector) {
  *sim = (Sim){0};
  transport_start(&sim->transport, detector);
  packer_start(&sim->packer, detector);
}

void sim_free(Sim *sim) {
  transport_free(&sim->transport);
  packer_free(&sim->packer);
  buffer_free(&sim->sensors.deposits);
  buffer_free(&sim->secondaries);
  buffer_free(&sim->output.raw);
  buffer_free(&sim->output.particles);
  buffer_free(&sim->output.crossings);
}

static Particle make_particle(Random *random, const double origin[3], double pt, double eta, double phi) {
  return (Particle){{origin[0], origin[1], origin[2]}, phi, sinh(eta), pt, random_below(random, 2) ? 1 : -1};
}

// A particle near a direction.
static Particle make_nearby(Random *random, const double origin[3], double pt, double eta, double phi,
                            double spread) {
  eta += spread * random_normal(random);
  phi += spread * random_normal(random);
  return make_particle(random, origin, pt, eta, phi);
}

// The box of the truth table holds the charge's path, and a pixel and a half around it.
static void record_crossing(Sim *sim, uint32_t id, Crossing crossing) {
  const Detector *detector = sim->transport.detector;
  double half[2], thickness = detector_modules(detector)[crossing.module].frame.thickness;
  for (int axis = 0; axis < 2; axis++)
    half[axis] = 0.5 * thickness * fabs(crossing.slope[axis]) +
                 1.5 * (double)detector_modules(detector)[crossing.module].pitches[axis];
  buffer_print(&sim->output.crossings, "%u,%u,%u,%.4f,%.4f,%.3f,%.3f\n", sim->event, id, crossing.module,
               crossing.position[0], crossing.position[1], half[0], half[1]);
  sensors_cross(&sim->sensors, detector, crossing, &sim->random);
}

static void add_secondaries(Sim *sim, const Particle *parent, uint32_t count, double mean_pt, double spread) {
  Random *random = &sim->random;
  for (; count > 0; count--) {
    double pt = 0.01 + mean_pt * random_exponential(random);
    Particle secondary =
        make_nearby(random, parent->position, pt, asinh(parent->cot_theta), parent->phi, spread);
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

// Positions are given from the beam line. Secondaries have crossings but no row among the particles.
static void launch(Sim *sim, Particle particle, int vertex) {
  const float *beam = sim->transport.detector->beam;
  uint32_t id = sim->particle_count++, layers = follow(sim, particle, id, true);
  const float *slopes = sim->transport.detector->beam_slopes;
  double eta = asinh(particle.cot_theta), z = particle.position[2] - (double)beam[2];
  buffer_print(&sim->output.particles, "%u,%u,%d,%d,%.4f,%.4f,%.5f,%.4f,%.4f,%.4f,%d\n", sim->event, id,
               vertex, particle.charge, particle.pt, eta, remainder(particle.phi, 2 * M_PI),
               particle.position[0] - (double)beam[0] - (double)slopes[0] * z,
               particle.position[1] - (double)beam[1] - (double)slopes[1] * z, z,
               __builtin_popcount(layers) >= 3 && fabs(eta) < 2.5);
  for (size_t i = 0; i < sim->secondaries.size / sizeof(Particle); i++)
    follow(sim, ((const Particle *)sim->secondaries.bytes)[i], sim->particle_count++, false);
  sim->secondaries.size = 0;
}

// Every third jet holds a hadron that decays some millimetres from the beam, as a b quark's does.
static void add_jets(Sim *sim, const double origin[3]) {
  Random *random = &sim->random;
  for (int jet = 0; jet < JETS; jet++) {
    double eta = random_between(random, -2.2, 2.2), phi = random_between(random, -M_PI, M_PI),
           flight = 0.4 * random_exponential(random);
    double decay[3] = {origin[0] + flight * cos(phi), origin[1] + flight * sin(phi),
                       origin[2] + flight * sinh(eta)};
    for (int i = 0; i < JET_PARTICLES; i++) {
      bool displaced = jet % 3 == 0 && i < DECAY_PARTICLES;
      double pt = 0.5 + 3 * random_exponential(random);
      launch(sim, make_nearby(random, displaced ? decay : origin, pt, eta, phi, 0.05 + 0.3 / (1 + pt)),
             displaced ? NO_VERTEX : 0);
    }
  }
}

// Multiplicities vary widely from one collision to the next, and pT falls steeply around a mean of 0.55 GeV.
static void add_collision(Sim *sim, int vertex) {
  Random *random = &sim->random;
  double origin[3];
  for (int k = 0; k < 3; k++)
    origin[k] = (double)sim->transport.detector->beam[k] +
                (k < 2 ? BEAM_WIDTH_CM : BEAM_LENGTH_CM) * random_normal(random);
  for (int k = 0; k < 2; k++)
    origin[k] += (double)sim->transport.detector->beam_slopes[k] *
                 (origin[2] - (double)sim->transport.detector->beam[2]);
  for (uint32_t left =
           random_poisson(random, PARTICLES_PER_COLLISION * (0.15 + 0.85 * random_exponential(random)));
       left > 0; left--) {
    double scale = random_below(random, 10) == 0 ? 0.6 : 0.23;
    double pt = 0.02 + scale * random_exponential(random);
    pt += scale * random_exponential(random);
    double eta = random_between(random, -MOST_ETA, MOST_ETA), phi = random_between(random, -M_PI, M_PI);
    launch(sim, make_particle(random, origin, pt, eta, phi), vertex);
  }
  if (vertex == 0)
    add_jets(sim, origin);
}

void sim_event(Sim *sim, uint32_t seed, uint32_t event, double pileup) {
  sim->random.state = (uint64_t)seed << 32 | event;
  sim->random.state = random_bits(&sim->random);
  sim->event = event;
  sim->particle_count = 0;
  uint32_t collisions = pileup >= 1 ? 1 + random_poisson(&sim->random, pileup - 1) : 0;
  for (uint32_t vertex = 0; vertex < collisions; vertex++)
    add_collision(sim, (int)vertex);
  sensors_read_out(&sim->sensors, &sim->packer, &sim->random);
  packer_finish(&sim->packer, event, &sim->output.raw);
}
