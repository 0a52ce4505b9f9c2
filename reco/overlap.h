// Where modules overlap, a particle leaves two hits in one layer. A chain has only one of them, and a rival
// chain the other. The winner takes both, so that the spare hits cannot make a second track, and is fitted
// again.
#ifndef RECO_OVERLAP_H
#define RECO_OVERLAP_H

#include "reco/score.h"

// If `loser` is the winner's chain with one hit exchanged for one on another module of the same layer, offers
// that hit to the winner's track. overlaps[track].hits[k] is the partner of its k-th hit, or NONE.
RECO_FN void overlap_offer(const Event *event, uint32_t loser, uint32_t winner, uint32_t length) {
  const Workspace *memory = event->memory;
  uint32_t track = memory->candidate_tracks[winner], different = 0, place = 0;
  if (track == NONE ||
      memory->fits[loser].score > memory->fits[winner].score + event->detector->tracking.overlap_chi2)
    return;
  const uint32_t *ours = memory->tracks[track].chain.hits, *theirs = memory->chains[memory->list[loser]].hits;
  for (uint32_t k = 0; k < length; k++) {
    different += ours[k] != theirs[k];
    place = ours[k] != theirs[k] ? k : place;
  }
  const Module *modules = detector_modules(event->detector);
  uint32_t our_module = memory->measurements[ours[place]].module,
           their_module = memory->measurements[theirs[place]].module;
  if (different == 1 && our_module != their_module &&
      modules[our_module].frame.layer == modules[their_module].frame.layer) {
    atomic_min32(&memory->overlaps[track].hits[place], theirs[place]);
    memory->used[theirs[place]] = 1;
  }
}

// Merges a track's hits and their partners into overlaps[track], as far as they fit. Returns how many.
RECO_FN uint32_t overlap_merge(const Workspace *memory, uint32_t t) {
  const Track *track = &memory->tracks[t];
  uint32_t *hits = memory->overlaps[t].hits, length = track->length;
  for (uint32_t k = 0; k < track->length; k++) {
    hits[k] = length < MOST_TRACK_HITS ? hits[k] : NONE;
    length += hits[k] != NONE;
  }
  for (uint32_t k = track->length, end = length; k-- > 0;) { // backwards, so that no partner is overwritten
    uint32_t own = track->chain.hits[k], partner = hits[k];
    bool partner_first = partner != NONE && memory->points[partner].r < memory->points[own].r;
    if (partner != NONE)
      hits[--end] = partner_first ? own : partner;
    hits[--end] = partner_first ? partner : own;
  }
  return length;
}

// A track keeps its partners if they cost little enough chi2. Its score stays that of its chain.
RECO_FN void overlaps_refit(const Event *event) {
  const Workspace *memory = event->memory;
  uint32_t tracks = event->progress.summary.tracks, *lengths = memory->sublist;
  FOR_EACH (t, tracks) {
    uint32_t length = overlap_merge(memory, (uint32_t)t);
    lengths[t] = length > memory->tracks[t].length ? length : 0;
  }
  for (uint32_t length = 5; length <= MOST_TRACK_HITS; length++) {
    FOR_EACH (t, tracks)
      memory->flags[t] = lengths[t] == length;
    uint32_t count = block_select(memory->flags, tracks, memory->list);
    score_chains(event, length, memory->overlaps, memory->list, count, memory->fits);
    FOR_EACH (i, count) {
      Track *track = &memory->tracks[memory->list[i]];
      Fit fit = memory->fits[i];
      float allowed =
          track->fit.chi2 + event->detector->tracking.overlap_chi2 * (float)(length - track->length);
      if (fit.score == SCORE_REJECTED || fit.chi2 > allowed)
        continue;
      fit.score = track->fit.score;
      track->fit = fit;
      track->chain = memory->overlaps[memory->list[i]];
      track->length = length;
    }
  }
}

#endif
