// Chains: track candidates of three or more hits. They start as triplets in the outer layers, where hits are
// sparse, and grow inwards one hit at a time. A chain that has grown stays a candidate too.
#ifndef RECO_CHAIN_H
#define RECO_CHAIN_H

#include "reco/triplet.h"

// Stores the chains of `length` hits that triplets_find found. Past three hits, stub i is from chain
// parents[i].
RECO_FN bool chains_append(Event *event, const Pairs *found, uint32_t length, const uint32_t *parents) {
  const Workspace *memory = event->memory;
  const Module *modules = detector_modules(event->detector);
  uint32_t first = event->progress.chains;
  if (!event_within(event, REASON_TOO_MANY_CHAINS, first + found->count, memory->capacity.chains))
    return false;
  FOR_EACH (i, (uint32_t)found->count) {
    uint32_t stub = found->labels[i], hit = found->values[i];
    Chain chain = {{hit, memory->stub_inner[stub], memory->stub_outer[stub]}};
    if (length > 3)
      FOR_UNROLLED (k, MOST_TRACK_HITS - 3)
        chain.hits[k + 3] = memory->chains[parents[stub]].hits[k + 2];
    memory->chains[first + i] = chain;
    memory->chain_lengths[first + i] = (uint8_t)length;
    memory->chain_layers[first + i] = (uint8_t)modules[memory->tables.hits.module[hit]].frame.layer;
  }
  block_barrier(); // the next search overwrites the stubs, and growing reads the chains
  event->progress.chains += (uint32_t)found->count;
  return true;
}

RECO_FN bool chains_start(Event *event, Windows *windows, SeedPair pair) {
  const Workspace *memory = event->memory;
  uint32_t first_hit = memory->layer_hits[pair.outer], hits = memory->layer_hits[pair.outer + 1] - first_hit;
  FOR_TILES (tile, hits) {
    Pairs doublets = pairs_in(memory->stub_outer, memory->stub_inner, memory);
    Pairs found = pairs_in(memory->found_stubs, memory->found_hits, memory);
    if (!doublets_find(event, windows, pair, first_hit + tile, tile_size(tile, hits), &doublets) ||
        !triplets_find(event, windows, pair.inner, pair.max_tip, (uint32_t)doublets.count, &found) ||
        !chains_append(event, &found, 3, NULL))
      return false;
  }
  return true;
}

// Grows those of the chains from `first` to `end`, all `length` hits long, that have reached `layer`.
RECO_FN bool chains_grow(Event *event, Windows *windows, uint32_t first, uint32_t end, uint32_t length,
                         uint32_t layer) {
  const Workspace *memory = event->memory;
  const uint8_t *layers = memory->chain_layers + first;
  uint8_t *flags = memory->flags;
  FOR_VECTOR (i, end - first)
    flags[i] = layers[i] == layer;
  uint32_t count = block_select(flags, end - first, memory->list);
  FOR_TILES (tile, count) {
    uint32_t size = tile_size(tile, count), *parents = memory->list + tile;
    FOR_EACH (i, size) {
      parents[i] += first;
      memory->stub_inner[i] = memory->chains[parents[i]].hits[0];
      memory->stub_outer[i] = memory->chains[parents[i]].hits[1];
    }
    block_barrier(); // another thread may make a stub's window
    Pairs found = pairs_in(memory->found_stubs, memory->found_hits, memory);
    if (!triplets_find(event, windows, layer, event->detector->tracking.tracks.max_tip, size, &found) ||
        !chains_append(event, &found, length + 1, parents))
      return false;
  }
  return true;
}

RECO_FN void chains_find(Event *event, uint32_t pass) {
  const Detector *detector = event->detector;
  BLOCK_SCRATCH(Windows, windows);
  uint32_t first = event->progress.pass_first_chain = event->progress.chains;
  for (uint32_t p = 0; p < detector->seed_pair_count; p++)
    if (detector->seed_pairs[p].pass == pass && !chains_start(event, windows, detector->seed_pairs[p]))
      return;
  for (uint32_t length = 3; length < MOST_TRACK_HITS && first < event->progress.chains; length++) {
    uint32_t end = event->progress.chains;
    for (uint32_t layer = 0; layer < detector->layer_count; layer++)
      if (detector->layers[layer].inward && !chains_grow(event, windows, first, end, length, layer))
        return;
    first = end;
  }
}

#endif
