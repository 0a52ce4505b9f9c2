// Where a disk's modules overlap, a particle leaves a hit on each, and every choice among them would be a
// chain of its own: 2^n chains for n disks. So a hit that lies just behind another, as seen from the beam,
// becomes that one's shadow. Searches pass it by, and it joins the other's track at the end (overlap.h).
#ifndef RECO_SHADOW_H
#define RECO_SHADOW_H

#include "reco/doublet.h"

RECO_FN void shadow_windows(const Event *event, Windows *windows, Target target, uint32_t first_hit,
                            uint32_t count) {
  const Tracking *tracking = &event->detector->tracking;
  const Point *points = event->memory->points + first_hit;
  float max_zip = tracking->max_zip, error = tracking->window_sigmas * tracking->window_resolution;
  float turn = greatest_turn(tracking, event->detector->passes[0].min_pt),
        depth = target.z_max - target.z_min;
  FOR_VECTOR (i, count) {
    // In front of the hit, between the lines to both ends of the luminous region.
    Point hit = points[i];
    float cot = fabsf(hit.z) * hit.inverse_r, margin = 1.5f * error * cot;
    Wedge wedge = {{-max_zip - margin, (hit.z + max_zip) * hit.inverse_r},
                   {max_zip + margin, (hit.z - max_zip) * hit.inverse_r}};
    float reach = depth * hit.r / max_f(fabsf(hit.z) - max_zip, depth);
    Interval radii = {hit.r - reach - error, hit.r + error};
    window_set(windows, i, target, wedge, radii, hit.phi,
               min_f(1.5f * error * hit.inverse_r + turn * reach, target.max_dphi), true);
  }
}

// Whether `behind` follows `front` on another module. Equal depths are ordered by the hits' numbers.
RECO_FN bool shadow_follows(const Workspace *memory, uint32_t behind, uint32_t front) {
  float gap = fabsf(memory->points[behind].z) - fabsf(memory->points[front].z);
  return (gap > 0.0f || (gap == 0.0f && behind > front)) &&
         measurement_module(memory->measurements[behind]) != measurement_module(memory->measurements[front]);
}

// Fills memory->shadows with the nearest hit behind each, or NONE; and marks those as used.
RECO_FN void shadows_find(Event *event) {
  const Workspace *memory = event->memory;
  BLOCK_SCRATCH(Windows, windows);
  uint64_t *nearest = memory->claims;
  FOR_VECTOR (hit, event->progress.summary.hits)
    nearest[hit] = UINT64_MAX;
  for (uint32_t l = 0; l < event->detector->layer_count; l++) {
    uint32_t hits = event->detector->shadow_layers >> l & 1 ? layer_hit_count(event, l) : 0;
    FOR_TILES (tile, hits) {
      uint32_t first_hit = memory->layer_hits[l] + tile;
      Pairs pairs = pairs_in(memory->stub_outer, memory->stub_inner, memory);
      shadow_windows(event, windows, target_of(event, l, true), first_hit, tile_size(tile, hits));
      if (!search(event, windows, false, 0.0f, tile_size(tile, hits), first_hit, &pairs))
        return;
      FOR_EACH (i, (uint32_t)pairs.count) {
        uint32_t behind = pairs.labels[i], front = pairs.values[i];
        if (shadow_follows(memory, behind, front))
          atomic_min64(&nearest[front], (uint64_t)float_bits(fabsf(memory->points[behind].z)) << 32 | behind);
      }
    }
  }
  block_barrier(); // every pair has been weighed
  FOR_EACH (hit, event->progress.summary.hits)
    if ((memory->shadows[hit] = (uint32_t)nearest[hit]) != NONE)
      memory->used[(uint32_t)nearest[hit]] = 1;
  block_barrier(); // the index reads the marks
}

#endif
