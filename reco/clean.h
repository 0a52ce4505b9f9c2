// Chooses tracks among the chains: longer ones first, then by score. Every decision is taken from a snapshot
// and by a total order, so it cannot depend on which thread comes first.
#ifndef RECO_CLEAN_H
#define RECO_CLEAN_H

#include "reco/overlap.h"
#include "reco/vertex.h"

enum { CLEAN_ROUNDS = 3 }; // a chain that lost only to other losers gets another chance

// Two tracks may share a merged cluster, but each needs three hits of its own.
RECO_FN uint32_t clean_most_shared(uint32_t length) {
  return length > 3 ? 1 : 0;
}

// Most chains are the outer part of a track, which their first two hits show.
RECO_FN bool chain_is_free(const Workspace *memory, uint32_t index, uint32_t length) {
  Chain chain = memory->chains[index];
  uint32_t used = (uint32_t)memory->used[chain.inner] + memory->used[chain.next],
           most = clean_most_shared(length);
  for (; length > 3 && used <= most; length--) {
    chain = memory->chains[chain.rest];
    used += memory->used[chain.next];
  }
  return used <= most && used + memory->used[chain.rest] <= most;
}

RECO_FN bool candidate_is_free(const Workspace *memory, Candidates candidates, uint32_t i) {
  uint32_t used = 0;
  for (uint32_t k = 0; k < candidates.length; k++)
    used += memory->used[*candidate_hit(candidates, i, k)];
  return used <= clean_most_shared(candidates.length);
}

// The chains of this length, from `first` on, that earlier tracks have left enough hits.
RECO_FN Candidates clean_candidates(Event *event, uint32_t first, uint32_t length) {
  const Workspace *memory = event->memory;
  const uint8_t *lengths = memory->chain_lengths + first;
  uint8_t *flags = memory->flags;
  FOR_VECTOR (i, event->progress.chains - first)
    flags[i] = lengths[i] == (uint8_t)length;
  uint32_t count = block_select(flags, event->progress.chains - first, memory->sublist);
  FOR_EACH (i, count)
    flags[i] = chain_is_free(memory, first + memory->sublist[i], length);
  count = block_select(flags, count, memory->list);
  bool fit = event_within(event, REASON_TOO_MANY_CHAINS, blocks_covering(count * length, CANDIDATE_HITS),
                          memory->capacity.chains);
  Candidates candidates = {fit ? count : 0, length, memory->candidate_hits, memory->candidate_layers};
  FOR_EACH (i, candidates.count) {
    Chain chain = memory->chains[first + memory->sublist[memory->list[i]]];
    candidates.layers[i] = chain.layers;
    for (uint32_t k = 0; k + 3 < length; k++, chain = memory->chains[chain.rest])
      *candidate_hit(candidates, (uint32_t)i, k) = chain.inner;
    *candidate_hit(candidates, (uint32_t)i, length - 3) = chain.inner;
    *candidate_hit(candidates, (uint32_t)i, length - 2) = chain.next;
    *candidate_hit(candidates, (uint32_t)i, length - 1) = chain.rest;
  }
  return candidates;
}

// A triplet has one degree of freedom, too little to show that it is real; pointing at a vertex adds one.
RECO_FN void clean_score_by_vertices(const Event *event, uint32_t count) {
  const Workspace *memory = event->memory;
  const Tracking *tracking = &event->detector->tracking;
  FOR_EACH (i, count) {
    Fit *fit = &memory->fits[i];
    if (fit->score == SCORE_REJECTED)
      continue;
    Neighbours near =
        vertex_neighbours(memory->vertices, event->progress.summary.vertices, fit->zip, fit->var_zip, 0.0f);
    float score = fit->score + min_f(min_f(near.chi2[0], near.chi2[1]), tracking->stray_cost);
    fit->score = score <= tracking->max_scores[QUALITY_LOOSE] ? score : SCORE_REJECTED;
  }
}

RECO_FN uint64_t clean_rank(const Workspace *memory, uint32_t candidate) {
  return (uint64_t)float_order(memory->fits[candidate].score) << 32 | candidate;
}

// Each hit goes to the best of the `count` contenders in sublist. Flags those who get enough.
RECO_FN void clean_contest(const Workspace *memory, Candidates candidates, uint32_t count) {
  const uint32_t *contenders = memory->sublist, length = candidates.length;
  uint64_t *claims = memory->claims;
  FOR_EACH (i, count)
    for (uint32_t k = 0; k < length; k++)
      claims[*candidate_hit(candidates, contenders[i], k)] = UINT64_MAX;
  block_barrier(); // claims start from nothing
  FOR_EACH (i, count) {
    uint64_t rank = clean_rank(memory, contenders[i]);
    for (uint32_t k = 0; k < length; k++)
      atomic_min64(&claims[*candidate_hit(candidates, contenders[i], k)], rank);
  }
  block_barrier(); // all claims are in before any is judged
  FOR_EACH (i, count) {
    uint32_t lost = 0;
    for (uint32_t k = 0; k < length; k++) {
      uint32_t hit = *candidate_hit(candidates, contenders[i], k);
      lost += memory->used[hit] | ((uint32_t)claims[hit] != contenders[i]);
    }
    memory->candidate_tracks[contenders[i]] = NONE;
    memory->flags[i] = lost <= clean_most_shared(length);
  }
}

// The winners of a contest become tracks, and the losers offer them their hits.
RECO_FN void clean_round(Event *event, Candidates candidates, uint32_t count) {
  const Workspace *memory = event->memory;
  uint32_t length = candidates.length;
  clean_contest(memory, candidates, count);
  uint32_t winners = block_select(memory->flags, count, memory->winners);
  FOR_EACH (w, winners) {
    uint32_t candidate = memory->sublist[memory->winners[w]],
             t = event->progress.summary.tracks + (uint32_t)w;
    Track *track = &memory->tracks[t];
    memory->track_fits[t] = memory->fits[candidate];
    memory->candidate_tracks[candidate] = t;
    memset(&memory->overlaps[t], 0xff, sizeof(HitList));
    track->length = length;
    track->layers = candidates.layers[candidate];
    for (uint32_t k = 0; k < length; k++)
      memory->used[track->hits.of[k] = *candidate_hit(candidates, candidate, k)] = 1;
  }
  block_barrier(); // the losers look up the winners
  FOR_EACH (i, length > 3 ? count : 0) {
    uint32_t candidate = memory->sublist[i],
             rival = (uint32_t)memory->claims[*candidate_hit(candidates, candidate, length - 1)];
    // A chain that differs from a winner in its last hit shares the one before.
    if (memory->candidate_tracks[rival] == NONE)
      rival = (uint32_t)memory->claims[*candidate_hit(candidates, candidate, length - 2)];
    if (rival != candidate)
      overlap_offer(event, candidates, candidate, rival);
  }
  block_barrier(); // the next round sees the used hits
  event->progress.summary.tracks += winners;
}

// Fits the chains of one length, from `first` on, and adds the winners to the tracks.
RECO_FN void clean_choose(Event *event, uint32_t first, uint32_t length) {
  const Workspace *memory = event->memory;
  Candidates candidates = clean_candidates(event, first, length);
  score_candidates(event, candidates);
  if (length == 3)
    clean_score_by_vertices(event, candidates.count);
  for (uint32_t round = 0, count = candidates.count; round < CLEAN_ROUNDS && count > 0; round++) {
    FOR_EACH (i, candidates.count)
      memory->flags[i] = memory->fits[i].score != SCORE_REJECTED &&
                         (round == 0 || candidate_is_free(memory, candidates, (uint32_t)i));
    count = block_select(memory->flags, candidates.count, memory->sublist);
    clean_round(event, candidates, count);
  }
}

#endif
