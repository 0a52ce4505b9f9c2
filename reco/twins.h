// Where modules overlap, one particle can leave two tracks with no hit in common.
#ifndef RECO_TWINS_H
#define RECO_TWINS_H

#include "reco/workspace.h"

enum { TWIN_REACH = 8 }; // how many tracks on each side, in the order of cot theta, may be a track's twin

RECO_FN bool tracks_are_twins(const Fit *a, const Fit *b, float max_chi2) {
  return square(wrap_angle(a->phi - b->phi)) / (a->var_phi + b->var_phi) +
             square(a->inv_pt - b->inv_pt) / (a->var_inv_pt + b->var_inv_pt) +
             square(a->cot_theta - b->cot_theta) / (a->var_cot_theta + b->var_cot_theta) +
             square(a->zip - b->zip) / (a->var_zip + b->var_zip) <
         max_chi2;
}

// Lists in kept_tracks those that have no twin among the tracks chosen before them.
RECO_FN void twins_drop(Event *event) {
  const Workspace *memory = event->memory;
  const Fit *fits = memory->track_fits;
  uint32_t count = event->progress.summary.tracks;
  float max_chi2 = event->detector->tracking.twin_chi2;
  FOR_EACH (t, count) {
    memory->keys[t] = (uint64_t)float_order(fits[t].cot_theta) << 32 | t;
    memory->flags[t] = 1;
  }
  const uint64_t *keys = block_sort(memory->keys, memory->spare_keys, count, 32, 32);
  FOR_EACH (i, count) {
    const Fit *fit = &fits[(uint32_t)keys[i]];
    for (uint32_t j = (uint32_t)i + 1; j < min_u32((uint32_t)i + 1 + TWIN_REACH, count); j++) {
      const Fit *other = &fits[(uint32_t)keys[j]];
      if (square(other->cot_theta - fit->cot_theta) > max_chi2 * 4.0f * fit->var_cot_theta)
        break;
      if (tracks_are_twins(fit, other, max_chi2))
        memory->flags[max_u32((uint32_t)keys[i], (uint32_t)keys[j])] = 0;
    }
  }
  event->progress.summary.tracks = block_select(memory->flags, count, memory->kept_tracks);
}

#endif
