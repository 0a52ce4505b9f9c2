// Chooses tracks among the chains: longer ones first, then by score. Every decision is taken from a snapshot
// and by a total order, so it cannot depend on which thread comes first.
#ifndef RECO_CLEAN_H
#define RECO_CLEAN_H

#include "reco/overlap.h"
#include "reco/vertex.h"

enum {
  CLEAN_ROUNDS = 3,     // a chain that lost only to other losers gets another chance
  CLEAN_TWIN_REACH = 8, // how many tracks on each side, in the order of cot theta, may be a track's twin
};

// Two tracks may share a merged cluster, but each needs three hits of its own.
RECO_FN uint32_t clean_most_shared(uint32_t length) {
  return length > 3 ? 1 : 0;
}

RECO_FN bool clean_is_free(const Workspace *memory, uint32_t chain, uint32_t length) {
  uint32_t used = 0;
  for (uint32_t k = 0; k < length; k++)
    used += memory->used[memory->chains[chain].hits[k]];
  return used <= clean_most_shared(length);
}

// Lists the chains of this length, from `first` on, that earlier tracks have left enough hits.
RECO_FN uint32_t clean_candidates(const Event *event, uint32_t first, uint32_t length) {
  const Workspace *memory = event->memory;
  const uint8_t *lengths = memory->chain_lengths + first;
  uint8_t *flags = memory->flags;
  FOR_VECTOR (i, event->progress.chains - first)
    flags[i] = lengths[i] == length;
  uint32_t count = block_select(flags, event->progress.chains - first, memory->sublist);
  FOR_EACH (i, count)
    flags[i] = clean_is_free(memory, first + memory->sublist[i], length);
  count = block_select(flags, count, memory->list);
  FOR_EACH (i, count)
    memory->list[i] = first + memory->sublist[memory->list[i]];
  block_barrier(); // another thread may fit a candidate
  return count;
}

// A triplet has one degree of freedom, too little to show that it is real; pointing at a vertex adds one.
RECO_FN void clean_score_by_vertices(const Event *event, uint32_t count) {
  const Workspace *memory = event->memory;
  const Tracking *tracking = &event->detector->tracking;
  FOR_EACH (i, count) {
    Fit *fit = &memory->fits[i];
    if (fit->score == SCORE_REJECTED)
      continue;
    Neighbours near = vertex_neighbours(memory->vertices, event->progress.summary.vertices, fit, 0.0f);
    float score = fit->score + min_f(min_f(near.chi2[0], near.chi2[1]), tracking->stray_cost);
    fit->score = score <= tracking->max_scores[QUALITY_LOOSE] ? score : SCORE_REJECTED;
  }
}

RECO_FN uint64_t clean_rank(const Workspace *memory, uint32_t candidate) {
  return (uint64_t)float_order(memory->fits[candidate].score) << 32 | candidate;
}

// Each hit goes to the best of the `count` contenders in sublist. Those who get enough become tracks.
RECO_FN void clean_round(Event *event, uint32_t length, uint32_t count) {
  const Workspace *memory = event->memory;
  FOR_EACH (i, count)
    for (uint32_t k = 0; k < length; k++)
      memory->claims[memory->chains[memory->list[memory->sublist[i]]].hits[k]] = UINT64_MAX;
  block_barrier(); // claims start from nothing
  FOR_EACH (i, count)
    for (uint32_t k = 0; k < length; k++)
      atomic_min64(&memory->claims[memory->chains[memory->list[memory->sublist[i]]].hits[k]],
                   clean_rank(memory, memory->sublist[i]));
  block_barrier(); // all claims are in before any is judged
  FOR_EACH (i, count) {
    const uint32_t *hits = memory->chains[memory->list[memory->sublist[i]]].hits;
    uint32_t lost = 0;
    for (uint32_t k = 0; k < length; k++)
      lost += memory->used[hits[k]] | (memory->claims[hits[k]] != clean_rank(memory, memory->sublist[i]));
    memory->candidate_tracks[memory->sublist[i]] = NONE;
    memory->flags[i] = lost <= clean_most_shared(length);
  }
  uint32_t winners = block_select(memory->flags, count, memory->winners);
  FOR_EACH (w, winners) {
    uint32_t candidate = memory->sublist[memory->winners[w]];
    Track track = {memory->fits[candidate], memory->chains[memory->list[candidate]], length};
    uint32_t t = event->progress.summary.tracks + (uint32_t)w;
    memory->tracks[t] = track;
    memory->candidate_tracks[candidate] = t;
    memset(&memory->overlaps[t], 0xff, sizeof(Chain));
    for (uint32_t k = 0; k < length; k++)
      memory->used[memory->chains[memory->list[candidate]].hits[k]] = 1;
  }
  block_barrier(); // the losers look up the winners
  FOR_EACH (i, length > 3 ? count : 0) {
    uint32_t candidate = memory->sublist[i];
    const uint32_t *hits = memory->chains[memory->list[candidate]].hits;
    uint32_t rival = (uint32_t)memory->claims[hits[length - 1]];
    // A chain that differs from a winner in its last hit shares the one before.
    rival = memory->candidate_tracks[rival] != NONE ? rival : (uint32_t)memory->claims[hits[length - 2]];
    if (rival != candidate)
      overlap_offer(event, candidate, rival, length);
  }
  block_barrier(); // the next round sees the used hits
  event->progress.summary.tracks += winners;
}

// Fits the chains of one length, from `first` on, and adds the winners to the tracks.
RECO_FN void clean_choose(Event *event, uint32_t first, uint32_t length) {
  const Workspace *memory = event->memory;
  uint32_t count = clean_candidates(event, first, length);
  score_chains(event, length, memory->chains, memory->list, count, memory->fits);
  if (length == 3)
    clean_score_by_vertices(event, count);
  for (uint32_t round = 0; round < CLEAN_ROUNDS && count > 0; round++) {
    FOR_EACH (i, count)
      memory->flags[i] = (memory->fits[i].score != SCORE_REJECTED) &
                         (round == 0 || clean_is_free(memory, memory->list[i], length));
    clean_round(event, length, block_select(memory->flags, count, memory->sublist));
  }
}

RECO_FN bool tracks_are_twins(const Fit *a, const Fit *b, float max_chi2) {
  return square(wrap_angle(a->phi - b->phi)) / (a->var_phi + b->var_phi) +
             square(a->inv_pt - b->inv_pt) / (a->var_inv_pt + b->var_inv_pt) +
             square(a->cot_theta - b->cot_theta) / (a->var_cot_theta + b->var_cot_theta) +
             square(a->zip - b->zip) / (a->var_zip + b->var_zip) <
         max_chi2;
}

// Where modules overlap, one particle can leave two tracks with no hit in common. Flags the tracks that have
// no twin among those chosen before them.
RECO_FN void clean_flag_unique(const Event *event) {
  const Workspace *memory = event->memory;
  const Track *tracks = memory->tracks;
  uint32_t count = event->progress.summary.tracks;
  float max_chi2 = event->detector->tracking.twin_chi2;
  FOR_EACH (t, count) {
    memory->keys[t] = (uint64_t)float_order(tracks[t].fit.cot_theta) << 32 | t;
    memory->flags[t] = 1;
  }
  const uint64_t *keys = block_sort(memory->keys, memory->spare_keys, count, 32, 32);
  FOR_EACH (i, count) {
    const Fit *fit = &tracks[(uint32_t)keys[i]].fit;
    for (uint32_t j = (uint32_t)i + 1; j < min_u32((uint32_t)i + 1 + CLEAN_TWIN_REACH, count); j++) {
      const Fit *other = &tracks[(uint32_t)keys[j]].fit;
      if (square(other->cot_theta - fit->cot_theta) > max_chi2 * 4.0f * fit->var_cot_theta)
        break;
      if (tracks_are_twins(fit, other, max_chi2))
        memory->flags[max_u32((uint32_t)keys[i], (uint32_t)keys[j])] = 0;
    }
  }
}

// Drops twins, keeping the order.
RECO_FN void clean_twins(Event *event) {
  const Workspace *memory = event->memory;
  clean_flag_unique(event);
  uint32_t count = block_select(memory->flags, event->progress.summary.tracks, memory->list);
  FOR_EACH (t, count)
    memory->spare_tracks[t] = memory->tracks[memory->list[t]];
  block_barrier(); // every track is read before any is overwritten
  FOR_EACH (t, count)
    memory->tracks[t] = memory->spare_tracks[t];
  block_barrier(); // other threads read the tracks
  event->progress.summary.tracks = count;
}

#endif
