// Where modules overlap, a particle leaves two hits in one layer. A chain has only one of them, and a rival
// chain the other. The winner takes both, so that the spare hits cannot make a second track, and is fitted
// again.
#ifndef RECO_OVERLAP_H
#define RECO_OVERLAP_H

#include "reco/score.h"

// If `loser` is the winner's chain with one hit exchanged for one on another module of the same layer, offers
// that hit to the winner's track. overlaps[track].of[k] is the partner of its k-th hit, or NONE.
RECO_FN void overlap_offer(const Event *event, Candidates candidates, uint32_t loser, uint32_t winner) {
  const Workspace *memory = event->memory;
  uint32_t track = memory->candidate_tracks[winner], different = 0, place = 0;
  if (track == NONE || candidates.layers[loser] != candidates.layers[winner] ||
      memory->fits[loser].score > memory->fits[winner].score + event->detector->tracking.overlap_chi2)
    return;
  for (uint32_t k = 0; k < candidates.length; k++) {
    bool differs = *candidate_hit(candidates, winner, k) != *candidate_hit(candidates, loser, k);
    different += differs;
    place = differs ? k : place;
  }
  uint32_t ours = *candidate_hit(candidates, winner, place),
           theirs = *candidate_hit(candidates, loser, place);
  if (different == 1 &&
      measurement_module(memory->measurements[ours]) != measurement_module(memory->measurements[theirs])) {
    atomic_min32(&memory->overlaps[track].of[place], theirs);
    memory->used[theirs] = 1;
  }
}

// Merges a track's hits, their partners and their shadows into overlaps[track], as far as they fit. Returns
// how many there are, or 0 if there is none to add.
RECO_FN uint32_t overlap_merge(const Event *event, uint32_t t) {
  const Workspace *memory = event->memory;
  const Track *track = &memory->tracks[t];
  const uint32_t *shadows = memory->shadows, most_shadows = event->detector->shadow_layers ? 2 : 0;
  uint32_t *hits = memory->overlaps[t].of, length = track->length;
  uint64_t added = 0; // two bits for each hit: how many go with it
  for (uint32_t k = 0; k < track->length; k++) {
    uint32_t more = hits[k] != NONE;
    for (uint32_t hit = track->hits.of[k];
         more < most_shadows && hits[k] == NONE && (hit = shadows[hit]) != NONE;)
      more++;
    more = min_u32(more, MOST_TRACK_HITS - length);
    added |= (uint64_t)more << 2 * k;
    length += more;
  }
  if (length == track->length)
    return 0;
  for (uint32_t k = track->length, end = length; k-- > 0;) { // backwards, so that no partner is overwritten
    uint32_t own = track->hits.of[k], partner = hits[k], more = added >> 2 * k & 3;
    bool partner_first = more && partner != NONE && memory->points[partner].r < memory->points[own].r;
    end -= 1 + more;
    hits[end] = partner_first ? partner : own;
    for (uint32_t j = 1; j <= more; j++)
      hits[end + j] = partner_first ? own : partner != NONE ? partner : shadows[hits[end + j - 1]];
  }
  return length;
}

// Fits the listed tracks with their partners. A track keeps them if they cost little enough chi2; its score
// stays that of its chain.
RECO_FN void overlaps_fit(const Event *event, Candidates candidates) {
  const Workspace *memory = event->memory;
  FOR_EACH (i, candidates.count) {
    candidates.layers[i] = memory->tracks[memory->list[i]].layers;
    for (uint32_t k = 0; k < candidates.length; k++)
      *candidate_hit(candidates, (uint32_t)i, k) = memory->overlaps[memory->list[i]].of[k];
  }
  score_candidates(event, candidates);
  FOR_EACH (i, candidates.count) {
    uint32_t t = memory->list[i];
    Fit fit = memory->fits[i], *before = &memory->track_fits[t];
    float allowed = before->chi2 + event->detector->tracking.overlap_chi2 *
                                       (float)(candidates.length - memory->tracks[t].length);
    if (fit.score == SCORE_REJECTED || fit.chi2 > allowed)
      continue;
    fit.score = before->score;
    *before = fit;
    memory->tracks[t].hits = memory->overlaps[t];
    memory->tracks[t].length = candidates.length;
  }
}

// A track has at most four times the hits that are its alone, so the candidates have room.
RECO_FN void overlaps_refit(const Event *event) {
  const Workspace *memory = event->memory;
  uint32_t tracks = event->progress.summary.tracks, *lengths = memory->sublist, left = 0;
  FOR_EACH (t, tracks) {
    lengths[t] = overlap_merge(event, (uint32_t)t);
    left += lengths[t] != 0;
  }
  left = block_sum(left);
  for (uint32_t length = 5; left > 0; length++) {
    uint8_t *flags = memory->flags;
    FOR_VECTOR (t, tracks)
      flags[t] = lengths[t] == length;
    Candidates candidates = {block_select(flags, tracks, memory->list), length, memory->candidate_hits,
                             memory->candidate_layers};
    overlaps_fit(event, candidates);
    left -= candidates.count;
  }
}

#endif
