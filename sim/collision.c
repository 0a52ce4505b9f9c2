#include "sim/collision.h"

#include "sim/particle.h"

#define BEAM_LENGTH_CM 4.0
#define BEAM_WIDTH_CM 0.0015
#define USUAL_ETA 3.2
#define FORWARD_ETA 4.2                  // for a detector of unknown reach
#define PROTON_PARTICLES 45.0            // charged, within USUAL_ETA
#define HEAD_ON_PARTICLES_PER_ETA 2250.0 // of lead at 5.36 TeV

enum { JETS = 6, JET_PARTICLES = 12, DECAY_PARTICLES = 4 };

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
      particle_launch(sim,
                      particle_near(random, displaced ? decay : origin, pt, eta, phi, 0.05 + 0.3 / (1 + pt)),
                      displaced ? NO_VERTEX : 0);
    }
  }
}

// Multiplicities vary widely from one collision to the next, and pT falls steeply around a mean of 0.55 GeV.
static void add_protons(Sim *sim, const double origin[3], int vertex, double most_eta) {
  Random *random = &sim->random;
  double mean = PROTON_PARTICLES * (most_eta / USUAL_ETA);
  for (uint32_t left = random_poisson(random, mean * (0.15 + 0.85 * random_exponential(random))); left > 0;
       left--) {
    double scale = random_below(random, 10) == 0 ? 0.6 : 0.23;
    double pt = 0.02 + scale * random_exponential(random);
    pt += scale * random_exponential(random);
    double eta = random_between(random, -most_eta, most_eta), phi = random_between(random, -M_PI, M_PI);
    particle_launch(sim, particle_make(random, origin, pt, eta, phi), vertex);
  }
}

// The centrality is the share of all collisions that overlap more. The multiplicity falls with it from 2,050
// per unit of eta in the first 5% to a mean of about 550. The expansion of the matter pushes the heavier
// particles to a higher pT, for a mean of 0.7 GeV, and is strongest in the plane of the two nuclei.
static void add_ions(Sim *sim, const double origin[3], int vertex, double most_eta) {
  Random *random = &sim->random;
  double centrality = random_between(random, 0, sim->most_centrality),
         plane = random_between(random, 0, M_PI);
  double density = 5 + HEAD_ON_PARTICLES_PER_ETA * exp(-3.4 * centrality) * (1 - pow(centrality, 1.5));
  double push = 1 - 0.2 * centrality, ellipticity = 0.02 + 0.36 * centrality * (1 - centrality);
  for (uint32_t left = random_poisson(random, 2 * most_eta * density); left > 0; left--) {
    double scale = push * (random_below(random, 6) == 0 ? 0.58 : 0.28);
    double pt = 0.02 + scale * random_exponential(random);
    pt += scale * random_exponential(random);
    double eta = random_between(random, -most_eta, most_eta), phi = random_between(random, -M_PI, M_PI);
    phi -= ellipticity * fmin(pt / 0.7, 2) * sin(2 * (phi - plane)); // to first order, 1 + 2 v2 cos 2 phi
    particle_launch(sim, particle_make(random, origin, pt, eta, phi), vertex);
  }
}

void collision_add(Sim *sim, int vertex) {
  const Detector *detector = sim->transport.detector;
  double origin[3], most_eta = detector->readout == READOUT_NONE ? FORWARD_ETA : USUAL_ETA;
  for (int k = 0; k < 3; k++)
    origin[k] =
        (double)detector->beam[k] + (k < 2 ? BEAM_WIDTH_CM : BEAM_LENGTH_CM) * random_normal(&sim->random);
  for (int k = 0; k < 2; k++)
    origin[k] += (double)detector->beam_slopes[k] * (origin[2] - (double)detector->beam[2]);
  if (sim->ions)
    add_ions(sim, origin, vertex, most_eta);
  else
    add_protons(sim, origin, vertex, most_eta);
  if (vertex == 0 && !sim->ions && detector->readout != READOUT_ITS)
    add_jets(sim, origin);
}
