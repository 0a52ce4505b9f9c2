// Chains: track candidates of three or more hits. They start as triplets in the outer layers, where hits are
// sparse, and grow inwards one hit at a time. A chain that has grown stays a candidate too.
#ifndef RECO_CHAIN_H
#define RECO_CHAIN_H

#include "reco/triplet.h"

// Stores the chains of `length` hits that triplets_find found on a layer.
RECO_FN bool chains_append(Event *event, const Pairs *found, uint32_t layer, uint32_t length,
                           const uint32_t *parents) {
  const Workspace *memory = event->memory;
  uint32_t first = event->progress.chains, count = (uint32_t)found->count;
  if (!event_within(event, REASON_TOO_MANY_CHAINS, first + found->count, memory->capacity.chains))
    return false;
  Chain *chains = memory->chains;
  const uint32_t *stubs = found->labels, *new_hits = found->values, *inner = memory->stub_inner,
                 *outer = memory->stub_outer;
  FOR_EACH (i, count) {
    uint32_t *hits = chains[first + i].hits;
    hits[0] = new_hits[i];
    if (parents) {
      memcpy(hits + 1, chains[parents[stubs[i]]].hits, sizeof(Chain) - sizeof *hits);
    } else {
      hits[1] = inner[stubs[i]];
      hits[2] = outer[stubs[i]];
    }
  }
  uint8_t *lengths = memory->chain_lengths + first, *layers = memory->chain_layers + first;
  FOR_VECTOR (i, count) {
    lengths[i] = (uint8_t)length;
    layers[i] = (uint8_t)layer;
  }
  block_barrier(); // the next search overwrites the stubs, and growing reads the chains
  event->progress.chains += count;
  return true;
}

// Extends `count` stubs, whose inner hits lie on `layer`, to chains of `length` hits. Past three hits, stub i
// is the start of the chain parents[i]. A triplet that cannot grow has to come from nearer the beam: nothing
// else would tell it from the many that arise by chance.
RECO_FN bool chains_extend(Event *event, Windows *windows, uint32_t layer, uint32_t count, uint32_t length,
                           const uint32_t *parents) {
  const Detector *detector = event->detector;
  for (uint32_t next = 0; next < layer; next++) {
    if (!(detector->layers[layer].inward >> next & 1))
      continue;
    bool stays_triplet = length == 3 && !detector->layers[next].inward;
    Pointing pointing =
        pointing_from(detector, layer,
                      stays_triplet ? detector->tracking.triplet_window_tip : detector->tracking.window_tip);
    Pairs found = pairs_in(event->memory->found_stubs, event->memory->found_hits, event->memory);
    if (!triplets_find(event, windows, &detector->layers[next], pointing, count, &found) ||
        !chains_append(event, &found, next, length, parents))
      return false;
  }
  return true;
}

RECO_FN bool chains_start(Event *event, Windows *windows, SeedPair pair) {
  const Workspace *memory = event->memory;
  uint32_t first_hit = memory->layer_hits[pair.outer], hits = memory->layer_hits[pair.outer + 1] - first_hit;
  FOR_TILES (tile, hits) {
    Pairs doublets = pairs_in(memory->stub_outer, memory->stub_inner, memory);
    if (!doublets_find(event, windows, pair, first_hit + tile, tile_size(tile, hits), &doublets) ||
        !chains_extend(event, windows, pair.inner, (uint32_t)doublets.count, 3, NULL))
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
    if (!chains_extend(event, windows, layer, size, length + 1, parents))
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
