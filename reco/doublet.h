// Doublets: pairs of hits on two layers that a track from the beam line, or from a vertex, could have made.
#ifndef RECO_DOUBLET_H
#define RECO_DOUBLET_H

#include "reco/search.h"

// Near the beam a track follows phi(r) = phi0 + turn r + tip / r, where turn is half its curvature.
RECO_FN float greatest_turn(const Tracking *tracking, float min_pt) {
  return 0.5f * fabsf(tracking->curvature_per_inv_pt) / min_pt;
}

// Seen from a vertex, pair.max_zip allows for scattering, which grows with the slope.
RECO_FN void doublet_windows(const Event *event, Windows *windows, Target target, Origin origin,
                             SeedPair pair, uint32_t first_hit, uint32_t count) {
  const Detector *detector = event->detector;
  const Point *points = event->memory->points + first_hit;
  const uint8_t *used = event->memory->used + first_hit;
  float turn = greatest_turn(&detector->tracking, pair.min_pt), growth = origin.is_vertex ? 0.6f : 0.0f;
  // Until the collisions are found, the beam may be elsewhere than it is said to be.
  float off_beam = detector->passes[pair.pass].finds_vertices ? origin.max_tip : 0.0f;
  float inverse_r = 2.0f / (target.r_min + target.r_max);
  FOR_VECTOR (i, count) {
    Point outer = points[i];
    float dz = outer.z - origin.z, reach = pair.max_zip * (1.0f + growth * square(dz * outer.inverse_r));
    Wedge wedge = {{origin.z - reach, (dz + reach) * outer.inverse_r},
                   {origin.z + reach, (dz - reach) * outer.inverse_r}};
    Interval radii = wedge_radii(wedge, target, outer.r);
    float half_width = turn * outer.r + off_beam * fabsf(inverse_r - outer.inverse_r);
    window_set(windows, i, target, wedge, radii, outer.phi,
               min_f(half_width, target.max_dphi + turn * radii.low), !used[i]);
  }
}

// Appends (outer hit, inner hit) for `count` outer hits, at most a tile, from `first_hit` on.
RECO_FN bool doublets_find(Event *event, Windows *windows, Origin origin, SeedPair pair, uint32_t first_hit,
                           uint32_t count, Pairs *doublets) {
  if (event->detector->layers[pair.inner].is_disk)
    doublet_windows(event, windows, target_of(event, pair.inner, true), origin, pair, first_hit, count);
  else
    doublet_windows(event, windows, target_of(event, pair.inner, false), origin, pair, first_hit, count);
  return search(event, windows, true, greatest_turn(&event->detector->tracking, pair.min_pt), count,
                first_hit, doublets);
}

#endif
