// The layers that a chain's track crosses without a hit. They scatter it, and each is evidence against it.
#ifndef RECO_PASSAGE_H
#define RECO_PASSAGE_H

#include "reco/search.h"

// A track that passes nearer than this to a layer's edge may well have missed the sensors.
#define PASSAGE_MARGIN_CM 0.5f

// Radiation lengths, and their first and second moments in r.
typedef struct {
  float sum, r, r2;
} Material;

typedef struct {
  float z0[LANES], cot[LANES], inverse_cot[LANES], secant[LANES], first_r[LANES], last_r[LANES];
  uint32_t layers[LANES]; // bit l: the chain has a hit on layer l
  float holes[LANES];
  float before[3][LANES], between[2][LANES]; // Material before the first hit, and from there to the last
} Passages;

RECO_FN void passage_start(Passages *passages, size_t lane, Measurement first, Measurement last, uint32_t layers, float pipe_radius, float pipe_material) {
  float first_r = sqrtf(square(first.x) + square(first.y)), last_r = sqrtf(square(last.x) + square(last.y));
  float cot = (last.z - first.z) / max_f(last_r - first_r, 1e-3f), secant = sqrtf(1.0f + cot * cot);
  passages->z0[lane] = first.z - cot * first_r;
  passages->layers[lane] = layers;
  passages->inverse_cot[lane] = 1.0f / cot;
  passages->cot[lane] = cot;
  passages->secant[lane] = secant;
  passages->first_r[lane] = first_r;
  passages->last_r[lane] = last_r;
  passages->holes[lane] = passages->between[0][lane] = passages->between[1][lane] = 0.0f;
  passages->before[0][lane] = pipe_material * secant;
  passages->before[1][lane] = pipe_material * secant * pipe_radius;
  passages->before[2][lane] = pipe_material * secant * pipe_radius * pipe_radius;
}

RECO_FN void passages_cross_layer(Passages *passages, const Detector *detector, uint32_t l, bool is_disk) {
  Layer layer = detector->layers[l];
  uint32_t bit = 1U << l;
  float middle_r = 0.5f * (layer.r_min + layer.r_max), middle_z = 0.5f * (layer.z_min + layer.z_max);
  float reach = 0.5f * (is_disk ? layer.r_max - layer.r_min : layer.z_max - layer.z_min) - PASSAGE_MARGIN_CM;
  FOR_LANES (lane) {
    float z0 = passages->z0[lane], cot = passages->cot[lane], inverse_cot = passages->inverse_cot[lane];
    float r = is_disk ? (middle_z - z0) * inverse_cot : middle_r;
    float off_centre = is_disk ? r - middle_r : z0 + cot * r - middle_z;
    float missed = (fabsf(off_centre) < reach) & ((passages->layers[lane] & bit) == 0) ? 1.0f : 0.0f;
    float material = missed * layer.material * passages->secant[lane] * (is_disk ? min_f(fabsf(inverse_cot), 1e3f) : 1.0f);
    r = clamp_f(r, 0.0f, 1e4f);
    float before = r < passages->first_r[lane] ? material : 0.0f;
    float between = (r < passages->last_r[lane] ? material : 0.0f) - before;
    passages->holes[lane] += missed;
    passages->before[0][lane] += before;
    passages->before[1][lane] += before * r;
    passages->before[2][lane] += before * r * r;
    passages->between[0][lane] += between;
    passages->between[1][lane] += between * r;
  }
}

RECO_FN void passages_cross(Passages *passages, const Detector *detector) {
  for (uint32_t l = 0; l < detector->layer_count; l++) {
    if (detector->layers[l].is_disk)
      passages_cross_layer(passages, detector, l, true);
    else
      passages_cross_layer(passages, detector, l, false);
  }
}

#endif
