// Doublets: pairs of hits on two layers that a track from the beam line could have made.
#ifndef RECO_DOUBLET_H
#define RECO_DOUBLET_H

#include "reco/search.h"

// Near the beam a track follows phi(r) = phi0 + turn r + tip / r, where turn is half its curvature.
RECO_FN float greatest_turn(const Tracking *tracking, float min_pt) {
  return 0.5f * tracking->curvature_per_inv_pt / min_pt;
}

RECO_FN void doublet_windows(const Event *event, Windows *windows, Target target, float turn, float max_zip,
                             uint32_t first_hit, uint32_t count) {
  const Point *points = event->memory->points + first_hit;
  const uint8_t *used = event->memory->used + first_hit;
  FOR_VECTOR (i, count) {
    // The wedge from the outer hit to both ends of the luminous region.
    Point outer = points[i];
    Wedge wedge = {{-max_zip, (outer.z + max_zip) * outer.inverse_r},
                   {max_zip, (outer.z - max_zip) * outer.inverse_r}};
    Interval radii = wedge_radii(wedge, target, outer.r);
    window_set(windows, i, target, wedge, radii, outer.phi,
               min_f(turn * outer.r, target.max_dphi + turn * radii.low), !used[i]);
  }
}

// Appends (outer hit, inner hit) for `count` outer hits, at most a tile, from `first_hit` on.
RECO_FN bool doublets_find(Event *event, Windows *windows, SeedPair pair, uint32_t first_hit, uint32_t count,
                           Pairs *doublets) {
  const Layer *inner = &event->detector->layers[pair.inner];
  float turn = greatest_turn(&event->detector->tracking, pair.min_pt);
  if (inner->is_disk)
    doublet_windows(event, windows, target_of(inner, true), turn, pair.max_zip, first_hit, count);
  else
    doublet_windows(event, windows, target_of(inner, false), turn, pair.max_zip, first_hit, count);
  return search(event, windows, true, turn, count, first_hit, doublets);
}

#endif
