#include "sim/transport.h"

#include "detector/module.h"
#include "reco/fit.h"
#include "reco/matrix.h"

#include <stdlib.h>

#define CELL_CM 2.0
#define STEP_CM 1.0
#define LEAST_PATH_CM 0.01 // from one crossing to the next, so that a module is not met twice

static size_t cell_along(const Transport *transport, int k, double coordinate) {
  return (size_t)fmin(fmax((coordinate + transport->reach[k]) / CELL_CM, 0), (double)transport->cells[k] - 1);
}

static Buffer *cell_at(const Transport *transport, const size_t index[3]) {
  return &transport->modules[(index[2] * transport->cells[1] + index[1]) * transport->cells[0] + index[0]];
}

// How far from its centre, along coordinate k, a step that meets the module can start.
static double module_reach(const Detector *detector, const Module *module, int k) {
  return STEP_CM + (double)(fabsf(module->frame.u[k]) * module_half_length(detector, module, 0) +
                            fabsf(module->frame.v[k]) * module_half_length(detector, module, 1));
}

void transport_start(Transport *transport, const Detector *detector) {
  const Module *modules = detector_modules(detector);
  *transport = (Transport){.detector = detector};
  for (int k = 0; k < 3; k++) {
    for (uint32_t m = 0; m < detector->module_count; m++)
      transport->reach[k] = fmax(transport->reach[k],
                                 fabs((double)modules[m].centre[k]) + module_reach(detector, &modules[m], k));
    transport->cells[k] = (size_t)fmin(2 * transport->reach[k] / CELL_CM + 1, 128);
  }
  transport->modules =
      allocate(transport->cells[0] * transport->cells[1] * transport->cells[2], sizeof(Buffer));
  for (uint32_t m = 0; m < detector->module_count; m++) {
    size_t low[3], high[3], at[3];
    for (int k = 0; k < 3; k++) {
      low[k] =
          cell_along(transport, k, (double)modules[m].centre[k] - module_reach(detector, &modules[m], k));
      high[k] =
          cell_along(transport, k, (double)modules[m].centre[k] + module_reach(detector, &modules[m], k));
    }
    for (at[2] = low[2]; at[2] <= high[2]; at[2]++)
      for (at[1] = low[1]; at[1] <= high[1]; at[1]++)
        for (at[0] = low[0]; at[0] <= high[0]; at[0]++)
          buffer_append(cell_at(transport, at), &m, sizeof m);
  }
}

void transport_free(Transport *transport) {
  for (size_t i = 0; i < transport->cells[0] * transport->cells[1] * transport->cells[2]; i++)
    buffer_free(&transport->modules[i]);
  free(transport->modules);
}

static double secant_of(const Particle *particle) {
  return sqrt(1 + particle->cot_theta * particle->cot_theta);
}

// `arc` is in the transverse plane. A positive particle turns clockwise.
static Particle advanced(const Transport *transport, Particle particle, double arc) {
  double half_turn =
      -0.5 * particle.charge * (double)transport->detector->tracking.curvature_per_inv_pt / particle.pt * arc;
  double chord = fabs(half_turn) > 1e-9 ? arc * sin(half_turn) / half_turn : arc;
  particle.position[0] += chord * cos(particle.phi + half_turn);
  particle.position[1] += chord * sin(particle.phi + half_turn);
  particle.position[2] += arc * particle.cot_theta;
  particle.phi += 2 * half_turn;
  return particle;
}

// Most kinks are Gaussian; a few are single hard scatters.
void transport_scatter(Particle *particle, double radiation_lengths, Random *random) {
  double secant = secant_of(particle), p = particle->pt * secant, mass = PION_MASS_GEV;
  double angle = (double)SCATTERING_GEV * sqrt(radiation_lengths * (p * p + mass * mass)) / (p * p) *
                 (random_below(random, 50) == 0 ? 2.5 : 0.95);
  particle->phi += angle * secant * random_normal(random);
  particle->cot_theta += angle * secant * secant * random_normal(random);
  particle->pt = p / secant_of(particle);
}

static double height_over(const Module *module, const float normal[3], const double position[3]) {
  double height = 0;
  for (int k = 0; k < 3; k++)
    height += (position[k] - (double)module->centre[k]) * (double)normal[k];
  return height;
}

// Newton's method on helix(arc) = centre + x u + y v, from a guess of the arc. False if it misses the module.
static bool meet_module(const Transport *transport, const Particle *particle, uint32_t m, double *arc,
                        Crossing *crossing) {
  const Module *module = &detector_modules(transport->detector)[m];
  const float *u = module->frame.u, *v = module->frame.v;
  float direction[3], normal[3];
  for (int round = 0; round < 2; round++) {
    Particle there = advanced(transport, *particle, *arc);
    direction[0] = (float)cos(there.phi);
    direction[1] = (float)sin(there.phi);
    direction[2] = (float)there.cot_theta;
    float system[3 * 3], unknowns[3];
    int pivots[3];
    for (size_t k = 0; k < 3; k++) {
      memcpy(&system[3 * k], (float[]){u[k], v[k], -direction[k]}, 3 * sizeof(float));
      unknowns[k] = (float)(there.position[k] - (double)module->centre[k]);
    }
    if (!lu_factor(3, system, pivots))
      return false;
    lu_solve(3, system, pivots, unknowns);
    *crossing = (Crossing){m, .position = {unknowns[0], unknowns[1]}};
    *arc += (double)unknowns[2];
  }
  module_normal(module, normal);
  for (int axis = 0; axis < 2; axis++) {
    crossing->slope[axis] = dot_product(3, direction, axis ? v : u) / dot_product(3, direction, normal);
    if (!(fabs(crossing->position[axis]) < (double)module_half_length(transport->detector, module, axis) &&
          fabs(crossing->slope[axis]) < 100))
      return false;
  }
  return true;
}

// The first module that the step from `from` to `to`, of length `*arc`, goes through. It shortens the arc.
static bool first_on_step(const Transport *transport, const Particle *from, const Particle *to, double *arc,
                          Crossing *crossing) {
  size_t index[3];
  for (int k = 0; k < 3; k++)
    index[k] = cell_along(transport, k, from->position[k]);
  const Buffer *cell = cell_at(transport, index);
  double whole = *arc;
  for (size_t i = 0; i < cell->size / sizeof(uint32_t); i++) {
    uint32_t m = ((const uint32_t *)cell->bytes)[i];
    const Module *module = &detector_modules(transport->detector)[m];
    float normal[3];
    module_normal(module, normal);
    double before = height_over(module, normal, from->position),
           after = height_over(module, normal, to->position);
    double guess = whole * before / (before - after);
    Crossing met;
    if ((before < 0) != (after < 0) && meet_module(transport, from, m, &guess, &met) && guess > 0 &&
        guess < *arc) {
      *arc = guess;
      *crossing = met;
    }
  }
  return *arc < whole;
}

bool transport_next(const Transport *transport, Particle *particle, double *path_left_cm, Crossing *crossing,
                    Random *random) {
  const Tracking *tracking = &transport->detector->tracking;
  *particle = advanced(transport, *particle, LEAST_PATH_CM / secant_of(particle));
  while (*path_left_cm > 0) {
    for (int k = 0; k < 3; k++)
      if (!(fabs(particle->position[k]) < transport->reach[k]))
        return false;
    double secant = secant_of(particle), arc = STEP_CM / secant;
    double to_pipe = (double)tracking->pipe_radius - hypot(particle->position[0], particle->position[1]);
    bool ends_at_pipe = to_pipe > 0 && to_pipe + LEAST_PATH_CM < arc;
    arc = ends_at_pipe ? to_pipe + LEAST_PATH_CM : arc;
    Particle next = advanced(transport, *particle, arc);
    bool met = first_on_step(transport, particle, &next, &arc, crossing);
    *particle = met ? advanced(transport, *particle, arc) : next;
    *path_left_cm -= arc * secant;
    if (met)
      return true;
    if (to_pipe > 0 && hypot(next.position[0], next.position[1]) >= (double)tracking->pipe_radius)
      transport_scatter(particle, (double)tracking->pipe_material * secant, random);
  }
  return false;
}
