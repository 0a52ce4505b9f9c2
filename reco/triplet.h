// Triplets: a doublet, or the two innermost hits of a chain, points at a third hit nearer to the beam.
#ifndef RECO_TRIPLET_H
#define RECO_TRIPLET_H

#include "reco/doublet.h"

// Multiple scattering turns a fast particle by SCATTERING_GEV sqrt(radiation lengths) / p.
#define SCATTERING_GEV 0.0136f

typedef struct {
  float max_tip;
  float resolution;       // of a hit, times the window's sigmas
  float scatter_per_turn; // the angle at the inner hit for normal incidence, times the window's sigmas
  float from_disk;        // 1 or 0
} Pointing;

RECO_FN Pointing pointing_from(const Detector *detector, uint32_t layer, float max_tip) {
  const Tracking *tracking = &detector->tracking;
  float scatter = SCATTERING_GEV * sqrtf(detector->layers[layer].material);
  Pointing pointing = {max_tip, tracking->window_sigmas * tracking->window_resolution,
                       tracking->window_sigmas * scatter / greatest_turn(tracking, 1.0f),
                       (float)detector->layers[layer].is_disk};
  return pointing;
}

// What a stub says about its track: its hits' radii, the inner one's z and azimuth, and its slopes in r.
typedef struct {
  float r, outer_r, z, phi;
  float turn, cot, inverse_radii;
  float opening; // of the wedge around the line in r-z, per cm
  float margin;
} Aim;

// The wedge opens by the scattering at the inner hit and by the error of the two hits' slope. A displaced
// track may be softer than it looks, and a disk measures r, not z.
RECO_FN Aim aim_through(Point a, Point b, Pointing pointing) {
  float inverse_dr = 1.0f / max_f(b.r - a.r, 1e-3f), inverse_radii = a.inverse_r * b.inverse_r;
  float turn = wrap_angle(b.phi - a.phi) * inverse_dr, cot = (b.z - a.z) * inverse_dr;
  float secant2 = 1.0f + cot * cot, path = pointing.from_disk + (1.0f - pointing.from_disk) * sqrtf(secant2);
  float scatter2 =
      square(pointing.scatter_per_turn * (fabsf(turn) + pointing.max_tip * inverse_radii)) * path;
  float error = pointing.resolution * (1.0f + pointing.from_disk * (0.5f * fabsf(cot) - 1.0f));
  Aim aim = {a.r,
             b.r,
             a.z,
             a.phi,
             turn,
             cot,
             inverse_radii,
             sqrtf(scatter2 * secant2 + 2.0f * square(error * inverse_dr)),
             error + 0.5f * pointing.resolution};
  return aim;
}

RECO_FN void triplet_window(Windows *windows, size_t slot, Target target, float max_tip, Aim aim) {
  // z is linear in the arc r (1 + turn^2 r^2 / 6), so the slope in r falls towards the beam.
  float r = target.is_disk ? aim.r * (0.5f * (target.z_min + target.z_max)) / aim.z
                           : 0.5f * (target.r_min + target.r_max);
  float slope =
      aim.cot * (1.0f - square(aim.turn) * (1.0f / 6.0f) * (aim.outer_r - r) * (aim.r + aim.outer_r + r));
  Wedge wedge = {{aim.z - aim.margin - (slope + aim.opening) * aim.r, slope + aim.opening},
                 {aim.z + aim.margin - (slope - aim.opening) * aim.r, slope - aim.opening}};
  Interval radii = wedge_radii(wedge, target, aim.r);

  // An impact parameter moves the azimuth off the line through radii a and b by tip (a - r)(b - r) / (r a b).
  float half_width =
      max_tip * (1.0f / radii.low) * (aim.r - radii.low) * (aim.outer_r - radii.low) * aim.inverse_radii +
      0.5f * fabsf(aim.turn) * (radii.high - radii.low);
  float phi = aim.phi + aim.turn * (0.5f * (radii.low + radii.high) - aim.r);
  window_set(windows, slot, target, wedge, radii, phi, min_f(half_width, target.max_dphi), true);
}

// In two loops, because one would be too long for a CPU to overlap its iterations.
RECO_FN void triplet_windows(const Workspace *memory, Windows *windows, Target target, Pointing pointing,
                             uint32_t first_stub, uint32_t count) {
  typedef struct {
    LANES_ROWS(Aim, of[WORK_TILE / LANES]);
  } Aims;
  BLOCK_SCRATCH(Aims, aims);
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
      Aim aim = aim_through(inner, outer, pointing);
      LANE_STORE(aims->of[first / LANES], lane, aim);
    }
  }
  FOR_GROUPS (first, count)
    FOR_LANES (lane) {
      LANE_RECORD(Aim, aim, aims->of[first / LANES], lane);
      triplet_window(windows, first + lane, target, pointing.max_tip, aim);
    }
}

// Appends (stub, hit) for each hit on the target layer that continues a stub inwards. The stubs are the
// workspace's first `count` pairs of stub_inner and stub_outer.
RECO_FN bool triplets_find(Event *event, Windows *windows, const Layer *target, Pointing pointing,
                           uint32_t count, Pairs *found) {
  FOR_TILES (tile, count) {
    uint32_t size = tile_size(tile, count);
    if (target->is_disk)
      triplet_windows(event->memory, windows, target_of(target, true), pointing, tile, size);
    else
      triplet_windows(event->memory, windows, target_of(target, false), pointing, tile, size);
    if (!search(event, windows, false, 0.0f, size, tile, found))
      return false;
  }
  return true;
}

#endif
