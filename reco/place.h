// Where across the beam a group of rays meets: least squares on tip = x sin(phi) - y cos(phi), with a prior
// at the origin.
#ifndef RECO_PLACE_H
#define RECO_PLACE_H

#include "reco/matrix.h"
#include "reco/vertex.h"

typedef struct {
  float x, y, error;
} Place;

RECO_FN float ray_tip_from(const Ray *ray, Place place) {
  return ray->tip - (place.x * ray->sine - place.y * ray->cosine);
}

// Fills place_sums for `groups` groups from every `stride`-th ray. A ray counts less the further it passes
// from `near`, by its own error and that of `near`.
RECO_FN void places_sum(const Workspace *memory, uint32_t rays, uint32_t stride, uint32_t groups,
                        Place near) {
  FOR_EACH (g, groups)
    memset(&memory->place_sums[g], 0, sizeof(PlaceSums));
  block_barrier(); // adding starts from zero, and other threads made the rays
  FOR_EACH (i, blocks_covering(rays, stride)) {
    const Ray *ray = &memory->rays[(size_t)i * stride];
    if (ray->group == NONE)
      continue;
    PlaceSums *sums = &memory->place_sums[ray->group];
    float variance = ray->var_tip + VERTEX_LEAST_VARIANCE;
    float weight = bell(0.25f * square(ray_tip_from(ray, near)) / (variance + square(near.error))) / variance;
    fixed_sum_add(&sums->normal[0], weight * ray->sine * ray->sine);
    fixed_sum_add(&sums->normal[1], -weight * ray->sine * ray->cosine);
    fixed_sum_add(&sums->normal[2], weight * ray->cosine * ray->cosine);
    fixed_sum_add(&sums->moment[0], weight * ray->tip * ray->sine);
    fixed_sum_add(&sums->moment[1], -weight * ray->tip * ray->cosine);
  }
  block_barrier(); // every ray has been added
}

// `spread` is the width of the prior. The error is that of the worse direction.
RECO_FN Place place_solve(const PlaceSums *sums, float spread) {
  float prior = 1.0f / square(spread), cross = fixed_sum_value(sums->normal[1]), covariance[2 * 2];
  float normal[2 * 2] = {fixed_sum_value(sums->normal[0]) + prior, cross, cross,
                         fixed_sum_value(sums->normal[2]) + prior};
  float at[2] = {fixed_sum_value(sums->moment[0]), fixed_sum_value(sums->moment[1])};
  Place nowhere = {0.0f, 0.0f, spread};
  if (!cholesky_factor(2, normal))
    return nowhere;
  cholesky_solve(2, normal, at);
  cholesky_invert(2, normal, covariance);
  Place place = {at[0], at[1], sqrtf(max_f(covariance[0], covariance[3]))};
  return fabsf(at[0]) + fabsf(at[1]) < 5.0f * spread ? place : nowhere;
}

#endif
