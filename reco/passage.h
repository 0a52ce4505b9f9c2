// The layers that a chain's track crosses without a hit. They scatter it; and each is evidence against it,
// unless the module there is dead.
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
  float phi0[LANES], turn[LANES];           // only where there are dead modules
  uint32_t layers[LANES];                   // bit l: the chain has a hit on layer l
  float holes[LANES], missed[LANES];        // up to the last hit, and in all
  float before[3][LANES], inside[2][LANES]; // Material up to the first hit, and up to the last
} Passages;

// The middle surface of a layer, and its extent in z (in r on a disk).
typedef struct {
  float middle_r, middle_z, half_length;
} Surface;

RECO_FN Surface surface_of(const Layer *layer) {
  Surface surface = {0.5f * (layer->r_min + layer->r_max), 0.5f * (layer->z_min + layer->z_max),
                     0.5f * (layer->is_disk ? layer->r_max - layer->r_min : layer->z_max - layer->z_min)};
  return surface;
}

RECO_FN int32_t dead_map_sector(float phi) {
  return (int32_t)clamp_f((wrap_angle(phi) + PI_F) * (DEAD_MAP_SECTORS / TWO_PI_F), 0.0f,
                          DEAD_MAP_SECTORS - 1);
}

RECO_FN uint32_t dead_map_bit(Surface surface, float off_centre) {
  return 1U << (int32_t)clamp_f(16.0f + off_centre * (16.0f / surface.half_length), 0.0f, 31.0f);
}

RECO_FN void passage_start(Passages *passages, size_t lane, Measurement first, Measurement last,
                           uint32_t layers, float pipe_radius, float pipe_material) {
  float first_r = sqrtf(square(first.x) + square(first.y)), last_r = sqrtf(square(last.x) + square(last.y));
  float cot = (last.z - first.z) / max_f(last_r - first_r, 1e-3f), secant = sqrtf(1.0f + cot * cot);
  passages->z0[lane] = first.z - cot * first_r;
  passages->cot[lane] = cot;
  passages->inverse_cot[lane] = clamp_f(1.0f / cot, -1e3f, 1e3f);
  passages->secant[lane] = secant;
  passages->first_r[lane] = first_r;
  passages->last_r[lane] = last_r;
  passages->layers[lane] = layers;
  passages->holes[lane] = passages->missed[lane] = passages->phi0[lane] = passages->turn[lane] = 0.0f;
  passages->before[0][lane] = passages->inside[0][lane] = pipe_material * secant;
  passages->before[1][lane] = passages->inside[1][lane] = pipe_material * secant * pipe_radius;
  passages->before[2][lane] = pipe_material * secant * pipe_radius * pipe_radius;
}

RECO_FN void passage_aim(Passages *passages, size_t lane, Measurement first, Measurement last) {
  float phi = angle_of(first.y, first.x);
  passages->turn[lane] = wrap_angle(angle_of(last.y, last.x) - phi) /
                         max_f(passages->last_r[lane] - passages->first_r[lane], 1e-3f);
  passages->phi0[lane] = phi - passages->turn[lane] * passages->first_r[lane];
}

// is_disk and has_dead are constants, so that the loop has no branches.
RECO_FN void passages_cross_layer(Passages *passages, const Detector *detector, uint32_t l, bool is_disk,
                                  bool has_dead) {
  Surface surface = surface_of(&detector->layers[l]);
  float reach = surface.half_length - PASSAGE_MARGIN_CM, thickness = detector->layers[l].material;
  const uint32_t *dead_map = detector->dead_map[l];
  uint32_t bit = 1U << l;
  FOR_LANES (lane) {
    float z0 = passages->z0[lane], inverse_cot = passages->inverse_cot[lane];
    float r = is_disk ? (surface.middle_z - z0) * inverse_cot : surface.middle_r;
    float off_centre = is_disk ? r - surface.middle_r : z0 + passages->cot[lane] * r - surface.middle_z;
    float missed = ((fabsf(off_centre) < reach) & ((passages->layers[lane] & bit) == 0)) ? 1.0f : 0.0f;
    float material = missed * thickness * passages->secant[lane] * (is_disk ? fabsf(inverse_cot) : 1.0f);
    if (has_dead)
      missed = dead_map[dead_map_sector(passages->phi0[lane] + passages->turn[lane] * r)] &
                       dead_map_bit(surface, off_centre)
                   ? 0.0f
                   : missed;
    float is_inside = r < passages->last_r[lane] ? 1.0f : 0.0f,
          is_before = r < passages->first_r[lane] ? 1.0f : 0.0f;
    passages->missed[lane] += missed;
    passages->holes[lane] += is_inside * missed;
    passages->inside[0][lane] += is_inside * material;
    passages->inside[1][lane] += is_inside * material * r;
    passages->before[0][lane] += is_before * material;
    passages->before[1][lane] += is_before * material * r;
    passages->before[2][lane] += is_before * material * r * r;
  }
}

RECO_FN void passages_cross(Passages *passages, const Detector *detector) {
  uint32_t on_all = UINT32_MAX; // a layer that every lane has a hit on adds nothing
  for (uint32_t lane = 0; lane < LANES; lane++)
    on_all &= passages->layers[lane];
  for (uint32_t l = 0; l < detector->layer_count; l++) {
    uint32_t kind = 2 * detector->layers[l].is_disk + (detector->dead_layers >> l & 1);
    FOR_UNROLLED (constant, 4)
      if (kind == (uint32_t)constant && !(on_all >> l & 1))
        passages_cross_layer(passages, detector, l, constant / 2, constant % 2);
  }
}

#endif
