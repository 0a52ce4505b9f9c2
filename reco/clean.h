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

// Most chains are the outer part of a track, which their first two hits show. Of a triplet, this says all.
RECO_FN bool chain_may_be_free(const uint8_t *used, Chain chain, uint32_t length) {
  uint32_t third = length == 3 ? used[chain.rest] : 0U;
  return third + used[chain.inner] + used[chain.next] <= clean_most_shared(length);
}

RECO_FN bool chain_is_free(const Workspace *memory, Chain chain, uint32_t length) {
  uint32_t used = memory->used[chain.inner];
  for (uint32_t k = 3; k < length; k++) {
    chain = memory->chains[chain.rest];
    used += memory->used[chain.inner];
  }
  return used + memory->used[chain.next] + memory->used[chain.rest] <= clean_most_shared(length);
}

// Keeps the flagged ones of `count` entries of memory->sublist. Returns how many.
RECO_FN uint32_t sublist_keep(const Workspace *memory, uint32_t count) {
  uint32_t *list = memory->list, *sublist = memory->sublist;
  count = block_select(memory->flags, count, list);
  FOR_EACH (i, count)
    list[i] = sublist[list[i]];
  block_barrier(); // every entry is read before any is overwritten
  FOR_VECTOR (i, count)
    sublist[i] = list[i];
  return count;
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
  const Chain *chains = memory->chains + first;
  const uint32_t *listed = memory->sublist;
  FOR_EACH (i, count)
    flags[i] = chain_may_be_free(memory->used, chains[listed[i]], length);
  count = sublist_keep(memory, count);
  if (length > 3) {
    FOR_EACH (i, count)
      flags[i] = chain_is_free(memory, chains[listed[i]], length);
    count = sublist_keep(memory, count);
  }
  bool fit = event_within(event, REASON_TOO_MANY_CHAINS, blocks_covering(count * length, CANDIDATE_HITS),
                          memory->capacity.chains);
  Candidates candidates = {fit ? count : 0, length, memory->candidate_hits, memory->candidate_layers};
  FOR_EACH (i, candidates.count) {
    Chain chain = chains[listed[i]];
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
// Flags those of the `count` in sublist that stay.
RECO_FN void clean_score_by_vertices(const Event *event, uint32_t count) {
  const Workspace *memory = event->memory;
  const Tracking *tracking = &event->detector->tracking;
  FOR_TILES (tile, count) {
    const uint32_t *listed = memory->sublist + tile, size = tile_size(tile, count);
    FOR_EACH (i, size)
      memory->rays[i] = ray_along(&memory->fits[listed[i]]);
    vertex_neighbours(memory, size, event->progress.summary.vertices, 0.0f);
    FOR_EACH (i, size) {
      const float *chi2 = memory->neighbours[i].chi2;
      float *score = &memory->fits[listed[i]].score;
      *score += min_f(min_f(chi2[0], chi2[1]), tracking->stray_cost);
      memory->flags[tile + i] = *score <= tracking->max_scores[QUALITY_LOOSE];
    }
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
  FOR_EACH (i, candidates.count)
    memory->flags[i] = memory->fits[i].score != SCORE_REJECTED;
  uint32_t count = block_select(memory->flags, candidates.count, memory->sublist);
  if (length == 3) {
    clean_score_by_vertices(event, count);
    count = sublist_keep(memory, count);
  }
  for (uint32_t round = 0; round < CLEAN_ROUNDS && count > 0; round++) {
    clean_round(event, candidates, count);
    FOR_EACH (i, count)
      memory->flags[i] = candidate_is_free(memory, candidates, memory->sublist[i]);
    count = sublist_keep(memory, count);
  }
}

#endif
