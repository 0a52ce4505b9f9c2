// Chains: track candidates of three or more hits. They start as triplets in the outer layers, where hits are
// sparse, and grow inwards one hit at a time. A chain that has grown stays a candidate too.
#ifndef RECO_CHAIN_H
#define RECO_CHAIN_H

#include "reco/triplet.h"

typedef struct {
  Windows windows;
  Aims aims;
} SeedScratch;

// The stubs in the workspace, and how they are to be extended.
typedef struct {
  const Pass *pass;
  Origin origin;
  uint32_t count, layer;   // of their inner hits
  uint32_t length;         // of the chains that they give
  uint32_t doublet_layers; // if that is 3;
  const uint32_t *parents; // otherwise the chains that they are the start of
} Stubs;

// Stores the chains that triplets_find found on a layer, for the tile that starts at `first_stub`.
RECO_FN bool chains_append(Event *event, const Stubs *stubs, uint32_t first_stub, const Pairs *found,
                           uint32_t layer) {
  const Workspace *memory = event->memory;
  uint32_t first = event->progress.chains, count = (uint32_t)found->count, length = stubs->length;
  if (!event_within(event, REASON_TOO_MANY_CHAINS, first + found->count, memory->capacity.chains))
    return false;
  Chain *chains = memory->chains;
  const uint32_t *rests = length > 3 ? stubs->parents : memory->stub_outer;
  FOR_EACH (i, count) {
    uint32_t stub = first_stub + found->labels[i], rest = rests[stub];
    Chain chain = {found->values[i], memory->stub_inner[stub], rest,
                   1U << layer | (length > 3 ? chains[rest].layers : stubs->doublet_layers)};
    chains[first + i] = chain;
  }
  uint8_t *lengths = memory->chain_lengths + first, *layers = memory->chain_layers + first;
  FOR_VECTOR (i, count) {
    lengths[i] = (uint8_t)length;
    layers[i] = (uint8_t)layer;
  }
  block_barrier(); // the next search overwrites the stubs, and growing reads the chains
  event->progress.chains += count;
  event->progress.summary.candidates += count;
  event->progress.longest_chain = max_u32(event->progress.longest_chain, count ? length : 0);
  return true;
}

// Extends an aimed tile to each of `layers`. A triplet that cannot grow has to come from nearer the beam:
// nothing else would tell it from the many that arise by chance.
RECO_FN bool chains_extend_to(Event *event, SeedScratch *scratch, const Stubs *stubs, Pointing pointing,
                              uint32_t first_stub, uint32_t layers, bool marks_continued) {
  const Detector *detector = event->detector;
  uint32_t size = tile_size(first_stub, stubs->count);
  for (uint32_t next = 0; next < stubs->layer; next++) {
    if (!(layers >> next & 1))
      continue;
    bool stays_triplet = stubs->length == 3 && !detector->layers[next].inward && !stubs->pass->finds_vertices;
    pointing.origin.max_tip = stays_triplet
                                  ? min_f(detector->tracking.triplet_window_tip, stubs->origin.max_tip)
                                  : stubs->origin.max_tip;
    Pairs found = pairs_in(event->memory->found_stubs, event->memory->found_hits, event->memory);
    if (!triplets_find(event, &scratch->windows, &scratch->aims, next, pointing, size, &found))
      return false;
    FOR_EACH (i, marks_continued ? (uint32_t)found.count : 0)
      relaxed_store32(&scratch->aims.continued[found.labels[i]], 1);
    if (!chains_append(event, stubs, first_stub, &found, next))
      return false;
  }
  return true;
}

RECO_FN bool chains_extend(Event *event, SeedScratch *scratch, const Stubs *stubs) {
  const Layer *layer = &event->detector->layers[stubs->layer];
  Pointing pointing = pointing_from(event->detector, stubs->pass, stubs->layer, stubs->origin);
  uint32_t skips = stubs->pass->skips ? layer->skips : 0;
  FOR_TILES (tile, stubs->count) {
    triplets_aim(event->memory, &scratch->aims, pointing, tile, tile_size(tile, stubs->count));
    for (uint32_t choice = 0; choice < (skips ? 2U : 1U); choice++)
      if (!chains_extend_to(event, scratch, stubs, pointing, tile, choice ? skips : layer->inward,
                            skips && !choice))
        return false;
  }
  return true;
}

RECO_FN bool chains_start(Event *event, SeedScratch *scratch, Origin origin, SeedPair pair) {
  const Workspace *memory = event->memory;
  uint32_t first_hit = memory->layer_hits[pair.outer], hits = layer_hit_count(event, pair.outer);
  FOR_TILES (tile, hits) {
    Pairs doublets = pairs_in(memory->stub_outer, memory->stub_inner, memory);
    if (!doublets_find(event, &scratch->windows, origin, pair, first_hit + tile, tile_size(tile, hits),
                       &doublets))
      return false;
    event->progress.summary.candidates += doublets.count;
    Stubs stubs = {&event->detector->passes[pair.pass], origin, (uint32_t)doublets.count, pair.inner, 3,
                   1U << pair.inner | 1U << pair.outer, NULL};
    if (!chains_extend(event, scratch, &stubs))
      return false;
  }
  return true;
}

// Grows those of the chains from `first` to `end` that have reached stubs.layer.
RECO_FN bool chains_grow(Event *event, SeedScratch *scratch, Stubs stubs, uint32_t first, uint32_t end) {
  const Workspace *memory = event->memory;
  const uint8_t *layers = memory->chain_layers + first;
  uint8_t *flags = memory->flags, layer = (uint8_t)stubs.layer;
  FOR_VECTOR (i, end - first)
    flags[i] = layers[i] == layer;
  uint32_t count = block_select(flags, end - first, memory->list);
  FOR_TILES (tile, count) {
    uint32_t *parents = memory->list + tile;
    stubs.count = tile_size(tile, count);
    stubs.parents = parents;
    FOR_EACH (i, stubs.count) {
      parents[i] += first;
      memory->stub_inner[i] = memory->chains[parents[i]].inner;
      memory->stub_outer[i] = memory->chains[parents[i]].next;
    }
    block_barrier(); // another thread may make a stub's window
    if (!chains_extend(event, scratch, &stubs))
      return false;
  }
  return true;
}

RECO_FN bool chains_from(Event *event, SeedScratch *scratch, uint32_t pass, Origin origin) {
  const Detector *detector = event->detector;
  uint32_t first = event->progress.chains,
           longest = detector->passes[pass].finds_vertices ? 3 : MOST_TRACK_HITS;
  for (uint32_t p = 0; p < detector->seed_pair_count; p++)
    if (detector->seed_pairs[p].pass == pass &&
        !chains_start(event, scratch, origin, detector->seed_pairs[p]))
      return false;
  for (uint32_t length = 4; length <= longest && first < event->progress.chains; length++) {
    uint32_t end = event->progress.chains;
    for (uint32_t layer = 0; layer < detector->layer_count; layer++) {
      Stubs stubs = {&detector->passes[pass], origin, 0, layer, length, 0, NULL};
      if (detector->layers[layer].inward && !chains_grow(event, scratch, stubs, first, end))
        return false;
    }
    first = end;
  }
  return true;
}

RECO_FN void chains_find(Event *event, uint32_t number) {
  const Pass *pass = &event->detector->passes[number];
  BLOCK_SCRATCH(SeedScratch, scratch);
  event->progress.pass_first_chain = event->progress.chains;
  event->progress.longest_chain = 0;
  float max_tip = pass->tip + pass->sigmas * event->progress.centre_error;
  for (uint32_t v = 0; v < (pass->from_vertices ? event->progress.summary.vertices : 1); v++) {
    Origin origin = {(bool)pass->from_vertices, 0.0f, 0.0f, max_tip};
    if (origin.is_vertex) {
      origin.z = event->memory->vertices[v].z;
      origin.z_error = max_tip + pass->sigmas * sqrtf(event->memory->vertices[v].variance);
    }
    if (!chains_from(event, scratch, number, origin))
      return;
  }
}

#endif
