// Joins pixels that touch by a side or a corner. Pixels are sorted first, so the result cannot depend on the
// order of the words, no module has a cap, and a pixel's earlier neighbours lie just before it in the array.
#ifndef RECO_CLUSTER_H
#define RECO_CLUSTER_H

#include "reco/notes.h"

enum {
  CLUSTER_LOOK_BACK = 8, // how many earlier pixels the vector pass examines
  CLUSTER_FAR = 4095,    // gaps saturate here, so that CLUSTER_LOOK_BACK of them add up in 16 bits
};

typedef struct {
  uint64_t *items, *spare;
  uint32_t count;
  uint16_t *gaps; // each key less the one before; CLUSTER_LOOK_BACK far ones precede the first
} SortedPixels;

// Many readouts give their pixels in order. Where one does not, the first few show it.
RECO_FN bool items_are_sorted(const uint64_t *items, uint32_t count) {
  enum { FIRST_FEW = 64 };
  uint32_t descents = 0;
  block_barrier(); // other threads made the items
  for (uint32_t first = 1, end = FIRST_FEW; first < count && descents == 0; first = end, end *= 8) {
    FOR_VECTOR (i, min_u32(end, count) - first)
      descents +=
          (int64_t)(items[first + i - 1] >> PIXEL_KEY_SHIFT) > (int64_t)(items[first + i] >> PIXEL_KEY_SHIFT);
    descents = block_sum(descents);
  }
  return descents == 0;
}

// Sorts the items, and returns how many pixels equal the one before.
RECO_FN uint32_t cluster_sort(const Event *event, SortedPixels *pixels, uint32_t items) {
  uint64_t *sorted =
      items_are_sorted(pixels->items, items)
          ? pixels->items
          : block_sort(pixels->items, pixels->spare, items, PIXEL_KEY_SHIFT, pixel_key_bits(event->detector));
  pixels->spare = sorted == pixels->items ? pixels->spare : pixels->items;
  pixels->items = sorted;
  pixels->count = items_lower_bound(sorted, 0, items, first_note_item(event->detector));
  uint16_t *gaps = pixels->gaps;
  uint32_t repeats = 0;
  FOR_EACH (i, CLUSTER_LOOK_BACK + 1)
    *(gaps - i) = CLUSTER_FAR;
  FOR_VECTOR (i, max_u32(pixels->count, 1) - 1) {
    uint64_t gap = (sorted[i + 1] >> PIXEL_KEY_SHIFT) - (sorted[i] >> PIXEL_KEY_SHIFT);
    uint32_t near = (int64_t)gap < CLUSTER_FAR ? (uint32_t)gap : (uint32_t)CLUSTER_FAR;
    gaps[i + 1] = (uint16_t)near;
    repeats += near == 0;
  }
  return block_sum(repeats);
}

// Every copy of a repeated pixel becomes a note: no rule for keeping one is both fair and free of order.
RECO_FN void cluster_drop_repeats(const Detector *detector, const SortedPixels *pixels) {
  FOR_EACH (i, pixels->count)
    if (pixels->gaps[i] == 0 || (i + 1 < pixels->count && pixels->gaps[i + 1] == 0))
      pixels->items[i] = first_note_item(detector) |
                         note_payload(REASON_REPEATED_PIXEL, pixel_module(detector, pixels->items[i]));
}

// Points each pixel at one earlier neighbour, or at itself. That is enough unless the pixel joins two
// neighbours that do not touch each other, or its neighbours may lie further back; such pixels are flagged.
RECO_FN void cluster_link(const SortedPixels *pixels, int16_t column_step, uint32_t *parents,
                          uint8_t *flags) {
  const uint16_t *gaps = pixels->gaps;
  int16_t above = (int16_t)(column_step - 1),
          below = (int16_t)(column_step + 1); // key distances to the previous column's rows
  FOR_VECTOR (i, pixels->count) {
    int16_t distance = 0, before_above = 0, up_to_above = 0, up_to_level = 0, up_to_below = 0;
    FOR_UNROLLED (back, CLUSTER_LOOK_BACK) {
      distance = (int16_t)(distance + *(gaps + i - back));
      before_above = (int16_t)(before_above + (distance < above));
      up_to_above = (int16_t)(up_to_above + (distance <= above));
      up_to_level = (int16_t)(up_to_level + (distance <= column_step));
      up_to_below = (int16_t)(up_to_below + (distance <= below));
    }
    bool has_under = gaps[i] == 1;
    uint16_t steps = up_to_below != before_above ? (uint16_t)(before_above + 1) : (uint16_t)has_under;
    bool bridges = (up_to_above != before_above) & (up_to_level == up_to_above) &
                   (has_under | (up_to_below != up_to_level));
    parents[i] = (uint32_t)i - steps;
    flags[i] = bridges | (distance < below);
  }
}

// A parent always comes before its child, so a cluster's root is its first pixel whatever the order of joins.
RECO_FN uint32_t cluster_root(uint32_t *parents, uint32_t pixel) {
  for (uint32_t parent = relaxed_load32(&parents[pixel]); parent != pixel;) {
    uint32_t grandparent = relaxed_load32(&parents[parent]);
    atomic_min32(&parents[pixel], grandparent);
    pixel = grandparent;
    parent = relaxed_load32(&parents[pixel]);
  }
  return pixel;
}

RECO_FN void cluster_join(uint32_t *parents, uint32_t a, uint32_t b) {
  while (a != b) {
    a = cluster_root(parents, a);
    b = cluster_root(parents, b);
    uint32_t first = min_u32(a, b), second = max_u32(a, b);
    // If another thread has given `second` a parent meanwhile, that parent has to be joined instead.
    uint32_t displaced = atomic_min32(&parents[second], first);
    a = first;
    b = displaced == second ? first : displaced;
  }
}

// Joins a pixel with all its neighbours in the column `key_step` earlier, up to `rows` rows away.
RECO_FN void cluster_join_column(const uint64_t *items, uint32_t *parents, uint32_t pixel, uint64_t key_step,
                                 uint32_t rows) {
  uint64_t key = items[pixel] >> PIXEL_KEY_SHIFT;
  if (key + rows < key_step)
    return;
  uint64_t lowest = (key < key_step + rows ? 0 : key - key_step - rows) << PIXEL_KEY_SHIFT;
  uint32_t reach = 4;
  while (reach < pixel && items[pixel - reach] > lowest)
    reach *= 4;
  uint32_t other = items_lower_bound(items, pixel - min_u32(reach, pixel), pixel, lowest);
  for (; items[other] >> PIXEL_KEY_SHIFT <= key + rows - key_step; other++)
    cluster_join(parents, pixel, other);
}

// Radiation damage breaks long clusters. In the modules chosen for it, pixels join across a gap of one.
RECO_FN bool cluster_is_bridged(const Detector *detector, uint64_t item) {
  return module_set_has(&detector->bridged_modules, pixel_module(detector, item));
}

// A tile of pixels, each as the edges of a cluster of its own.
typedef struct {
  uint32_t of[WORK_TILE][4];
} PixelEdges;

RECO_FN void pixel_edges(const uint64_t *items, uint32_t count, uint32_t row_bits, PixelEdges *edges) {
  FOR_VECTOR (i, count) {
    uint32_t row = (uint32_t)(items[i] >> PIXEL_KEY_SHIFT) & ((1U << row_bits) - 1);
    uint32_t column = (uint32_t)(items[i] >> (PIXEL_KEY_SHIFT + row_bits));
    edges->of[i][0] = ~row;
    edges->of[i][1] = row;
    edges->of[i][2] = ~column;
    edges->of[i][3] = column;
  }
}

// Gives each pixel its root's label. Pixels go in rising order, so the parent nearly always has it.
RECO_FN void cluster_label(const uint32_t *parents, uint32_t *labels, uint32_t count) {
  FOR_EACH (i, count) {
    uint32_t ancestor = parents[i], label;
    while ((label = relaxed_load32(&labels[ancestor])) == NONE)
      ancestor = parents[ancestor];
    relaxed_store32(&labels[i], label);
  }
}

RECO_FN void cluster_add_pixel(Cluster *cluster, uint64_t *total, const uint32_t *edges, uint64_t item,
                               int pass, bool is_binary) {
  uint32_t charge = (uint32_t)item & PIXEL_MOST_CHARGE;
  if (pass == 0)
    atomic_add64(total, charge);
  if (is_binary) {
    atomic_max_four(cluster->edges, edges);
    atomic_add_four(cluster->edge_charges, edges);
  } else {
    extremes_add(pass, cluster->edges, cluster->edge_charges, edges, charge);
  }
}

// Finds each cluster's extent and charge, and the charge on each of its four edges. Binary pixels add up
// their own edges instead, which gives their mean. Neighbours would wait for each other's sums, so four runs
// of a tile go abreast.
RECO_FN void cluster_measure(const Event *event, const SortedPixels *pixels, const uint32_t *all_labels,
                             bool is_binary) {
  enum { RUNS = 4, RUN = WORK_TILE / RUNS };
  Cluster *clusters = event->memory->clusters;
  uint64_t *charges = event->memory->cluster_charges;
  BLOCK_SCRATCH(PixelEdges, edges);
  FOR_UNROLLED (pass, 1 + (EXTREMES_PASSES - 1) * !is_binary)
    FOR_TILES (tile, pixels->count) {
      const uint64_t *items = pixels->items + tile;
      const uint32_t *labels = all_labels + tile, size = tile_size(tile, pixels->count);
      block_barrier(); // the labels and the pass before are complete, and the last tile's edges are done with
      pixel_edges(items, size, event->detector->row_bits, edges);
      block_barrier(); // other threads made the edges
      FOR_EACH (i, size == WORK_TILE ? RUN : 0) {
        uint32_t of_run[RUNS];
        FOR_UNROLLED (run, RUNS)
          of_run[run] = *(labels + i + (size_t)run * RUN);
        FOR_UNROLLED (run, RUNS)
          cluster_add_pixel(&clusters[of_run[run]], &charges[of_run[run]], edges->of[i + (size_t)run * RUN],
                            items[i + (size_t)run * RUN], pass, is_binary);
      }
      FOR_EACH (i, size == WORK_TILE ? 0 : size)
        cluster_add_pixel(&clusters[labels[i]], &charges[labels[i]], edges->of[i], items[i], pass, is_binary);
    }
}

// Turns the unpacked items into notes and clusters, the latter in the order of their first pixels. Returns
// how many clusters there are.
RECO_FN uint32_t cluster_pixels(Event *event, uint32_t items) {
  const Workspace *memory = event->memory;
  SortedPixels pixels = {memory->pixels, memory->spare_pixels, 0, memory->gaps + CLUSTER_LOOK_BACK};
  while (cluster_sort(event, &pixels, items) != 0) // at most twice
    cluster_drop_repeats(event->detector, &pixels);
  uint32_t count = pixels.count;
  event->progress.summary.pixels = count;
  notes_collect(event, pixels.items + count, pixels.spare + count, items - count);
  if (event_failed(event))
    return 0;
  block_barrier(); // the notes may lie in the spare items, which become the parents

  uint32_t *parents = (uint32_t *)pixels.spare, *labels = parents + count, *list = memory->pixel_list;
  uint8_t *flags = memory->pixel_flags;
  uint32_t column_step = 1U << event->detector->row_bits;
  if (column_step < CLUSTER_FAR)
    cluster_link(&pixels, (int16_t)column_step, parents, flags);
  FOR_VECTOR (i, column_step < CLUSTER_FAR ? 0 : count) { // gaps cannot span so long a column
    parents[i] = (uint32_t)i;
    flags[i] = 1;
  }
  FOR_EACH (i, event->detector->bridged_ranges.count ? count : 0)
    flags[i] |= cluster_is_bridged(event->detector, pixels.items[i]);
  FOR_EACH (k, block_select(flags, count, list)) {
    uint32_t pixel = list[k];
    uint32_t reach = cluster_is_bridged(event->detector, pixels.items[pixel]) ? 2 : 1;
    if (pixels.gaps[pixel] <= reach)
      cluster_join(parents, pixel, pixel - 1);
    for (uint32_t back = 1; back <= reach; back++)
      cluster_join_column(pixels.items, parents, pixel, (uint64_t)back * column_step, reach);
  }
  block_barrier(); // all joins are made before the roots are counted
  FOR_VECTOR (i, count) {
    flags[i] = parents[i] == (uint32_t)i;
    labels[i] = NONE;
  }
  uint32_t clusters = block_select(flags, count, list);
  if (!event_within(event, REASON_TOO_MANY_CLUSTERS, clusters, memory->capacity.clusters))
    return 0;
  FOR_EACH (c, clusters) {
    labels[list[c]] = (uint32_t)c;
    memset(&memory->clusters[c], 0, sizeof(Cluster));
    memory->cluster_charges[c] = 0;
  }
  block_barrier(); // every root has its label and an empty cluster
  cluster_label(parents, labels, count);
  if (event->detector->is_binary)
    cluster_measure(event, &pixels, labels, true);
  else
    cluster_measure(event, &pixels, labels, false);
  return clusters;
}

#endif
