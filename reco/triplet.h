// Triplets: a doublet, or the two innermost hits of a chain, points at a third hit nearer to the beam.
#ifndef RECO_TRIPLET_H
#define RECO_TRIPLET_H

#include "reco/doublet.h"

// Multiple scattering turns a fast particle by SCATTERING_GEV sqrt(radiation lengths) / p.
#define SCATTERING_GEV 0.0136f

#define PION_MASS_GEV 0.13957f

// What is the same for all stubs whose inner hits lie on one layer. Errors are times the window's sigmas.
typedef struct {
  Origin origin;
  float resolution;    // of a hit
  float kink_per_turn; // the scattering angle in one radiation length
  float mass_per_turn; // mass / pT
  float most_turn;     // of the softest track that is sought
  float material, inner_lever2;
  float from_disk; // 1 or 0
} Pointing;

RECO_FN Pointing pointing_from(const Detector *detector, const Pass *pass, uint32_t l, Origin origin) {
  const Tracking *tracking = &detector->tracking;
  const Layer *layer = &detector->layers[l];
  float inv_pt_per_turn = 1.0f / greatest_turn(tracking, 1.0f);
  Pointing pointing = {origin,
                       pass->sigmas * tracking->window_resolution,
                       pass->sigmas * SCATTERING_GEV * inv_pt_per_turn,
                       PION_MASS_GEV * inv_pt_per_turn,
                       greatest_turn(tracking, pass->min_pt),
                       layer->material,
                       layer->inner_lever2,
                       (float)layer->is_disk};
  return pointing;
}

// What a stub says about its track: its hits' radii, the inner one's z and azimuth, and its slopes in r.
typedef struct {
  float r, outer_r, z, phi;
  float turn, cot, inverse_radii;
  float opening, margin; // of the wedge around the line in r-z: per cm, and at the inner hit
  float tip2;            // the square of the impact parameter that scattering further in may mimic
  float fan2;            // and of the error of `turn`
} Aim;

// The line in r-z goes through the inner hit and the outer one, or the vertex if there is one. Its wedge
// opens by scattering and by the error of the slope. A displaced track may be softer than it looks, and a
// disk measures r, not z.
RECO_FN Aim aim_through(Point a, Point b, Pointing pointing, bool from_vertex) {
  float inverse_dr = 1.0f / max_f(b.r - a.r, 1e-3f), inverse_radii = a.inverse_r * b.inverse_r;
  float turn = wrap_angle(b.phi - a.phi) * inverse_dr;
  float cot = from_vertex ? (a.z - pointing.origin.z) * a.inverse_r : (b.z - a.z) * inverse_dr;
  float secant2 = 1.0f + cot * cot, secant = sqrtf(secant2);
  float softest = min_f(fabsf(turn) + pointing.origin.max_tip * inverse_radii, pointing.most_turn);
  float kink2 = square(pointing.kink_per_turn * softest) * (1.0f + square(pointing.mass_per_turn * softest));
  float scatter2 = kink2 * pointing.material * (pointing.from_disk + (1.0f - pointing.from_disk) * secant);
  float tip2 = kink2 * pointing.inner_lever2 * secant;
  float error = pointing.resolution * (1.0f + pointing.from_disk * (0.5f * fabsf(cot) - 1.0f));
  float opening2 = from_vertex
                       ? (tip2 * secant2 + square(pointing.origin.z_error * secant)) * square(a.inverse_r)
                       : scatter2 * secant2 + 2.0f * square(error * inverse_dr);
  Aim aim = {a.r,
             b.r,
             a.z,
             a.phi,
             turn,
             cot,
             inverse_radii,
             sqrtf(opening2),
             error + 0.5f * pointing.resolution,
             tip2,
             scatter2 * square(b.inverse_r) + square(pointing.resolution * a.inverse_r * inverse_dr)};
  return aim;
}

// z and the azimuth are linear in the arc r (1 + turn^2 r^2 / 6). This is the ratio of their slope from r to
// the inner hit to their slope from there to `other_r`.
RECO_FN float aim_bend(Aim aim, float r, float other_r) {
  return 1.0f - square(aim.turn) * (1.0f / 6.0f) * (other_r - r) * (aim.r + other_r + r);
}

RECO_FN void triplet_window(Windows *windows, size_t slot, Target target, Pointing pointing, Aim aim,
                            bool wanted) {
  float r = target.is_disk ? aim.r * (0.5f * (target.z_min + target.z_max)) / aim.z
                           : 0.5f * (target.r_min + target.r_max);
  float slope = aim.cot * aim_bend(aim, r, aim.outer_r * (pointing.origin.is_vertex ? 0.0f : 1.0f));
  Wedge wedge = {{aim.z - aim.margin - (slope + aim.opening) * aim.r, slope + aim.opening},
                 {aim.z + aim.margin - (slope - aim.opening) * aim.r, slope - aim.opening}};
  Interval radii = wedge_radii(wedge, target, aim.r);

  // An impact parameter moves the azimuth off the line through radii a and b by tip (a - r)(b - r) / (r a b).
  float inverse_r = 1.0f / radii.low, back = aim.r - radii.low,
        turn = aim.turn * aim_bend(aim, r, aim.outer_r);
  float per_tip = inverse_r * (aim.outer_r - radii.low) * aim.inverse_radii;
  float half_width =
      sqrtf(square(back) * ((square(pointing.origin.max_tip) + aim.tip2) * square(per_tip) + aim.fan2) +
            square(pointing.resolution * inverse_r)) +
      0.5f * fabsf(turn) * (radii.high - radii.low);
  float phi = aim.phi + turn * (0.5f * (radii.low + radii.high) - aim.r);
  window_set(windows, slot, target, wedge, radii, phi, min_f(half_width, target.max_dphi), wanted);
}

// A tile of stubs.
typedef struct {
  LANES_ROWS(Aim, of[WORK_TILE / LANES]);
  uint32_t continued[WORK_TILE]; // those that are not to be looked for again
} Aims;

RECO_FN void aims_make(const Workspace *memory, Aims *aims, Pointing pointing, bool from_vertex,
                       uint32_t first_stub, uint32_t count) {
  const Point *points = memory->points;
  const uint32_t *inner_hits = memory->stub_inner + first_stub, *outer_hits = memory->stub_outer + first_stub;
  FOR_GROUPS (first, count) {
    LANES_ROWS(Point, inner_rows);
    LANES_ROWS(Point, outer_rows);
    LANES_GATHER(inner_rows, points, inner_hits + first, count - (uint32_t)first);
    LANES_GATHER(outer_rows, points, outer_hits + first, count - (uint32_t)first);
    FOR_LANES (lane) {
      LANE_RECORD(Point, inner, inner_rows, lane);
      LANE_RECORD(Point, outer, outer_rows, lane);
      Aim aim = aim_through(inner, outer, pointing, from_vertex);
      LANE_STORE(aims->of[first / LANES], lane, aim);
      aims->continued[first + lane] = 0;
    }
  }
}

// Aims `count` of the workspace's stubs, at most a tile, from `first_stub` on.
RECO_FN void triplets_aim(const Workspace *memory, Aims *aims, Pointing pointing, uint32_t first_stub,
                          uint32_t count) {
  if (pointing.origin.is_vertex)
    aims_make(memory, aims, pointing, true, first_stub, count);
  else
    aims_make(memory, aims, pointing, false, first_stub, count);
}

RECO_FN void triplet_windows(Windows *windows, Aims *aims, Target target, Pointing pointing, uint32_t count) {
  FOR_GROUPS (first, count)
    FOR_LANES (lane) {
      LANE_RECORD(Aim, aim, aims->of[first / LANES], lane);
      triplet_window(windows, first + lane, target, pointing, aim, !aims->continued[first + lane]);
    }
}

// Appends (place in the tile, hit) for each hit on a layer that continues an aimed stub inwards.
RECO_FN bool triplets_find(Event *event, Windows *windows, Aims *aims, uint32_t layer, Pointing pointing,
                           uint32_t count, Pairs *found) {
  if (event->detector->layers[layer].is_disk)
    triplet_windows(windows, aims, target_of(event, layer, true), pointing, count);
  else
    triplet_windows(windows, aims, target_of(event, layer, false), pointing, count);
  return search(event, windows, false, 0.0f, count, 0, found);
}

#endif
