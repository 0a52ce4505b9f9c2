// The index through which hits are searched. A layer is cut into strips of azimuth, and each strip into bins
// of z (of r on a disk). A strip also holds the nearer half of each neighbour's hits, so a window no wider
// than a strip lies within one strip, and its hits are one run of entries.
#ifndef RECO_INDEX_H
#define RECO_INDEX_H

#include "reco/workspace.h"

// Where an entry's hit is on a track: no window reaches this azimuth.
#define INDEX_HIDDEN 1000.0f

// Entries hold azimuths from 0 to 2 pi, and past both ends in the first and the last strip.
typedef struct {
  float strips_per_radian, last_strip;
  float bin_origin, bins_per_cm, last_bin;
  int32_t bins, first_cell;
} Grid;

// A layer with few hits gets few bins, so that its index costs no more than they do.
RECO_FN Grid grid_of(const Layer *layer, uint32_t hits) {
  enum { CELLS_PER_HIT = 3 };
  float low = layer->is_disk ? layer->r_min : layer->z_min,
        high = layer->is_disk ? layer->r_max : layer->z_max;
  uint32_t bins = min_u32(layer->bins, 1 + CELLS_PER_HIT * hits / layer->strips);
  Grid grid = {(float)layer->strips / TWO_PI_F, (float)(layer->strips - 1), low,
               (float)bins / (high - low),      (float)(bins - 1),          (int32_t)bins,
               (int32_t)layer->first_cell};
  return grid;
}

RECO_FN uint32_t layer_hit_count(const Event *event, uint32_t layer) {
  return event->memory->layer_hits[layer + 1] - event->memory->layer_hits[layer];
}

RECO_FN int32_t grid_bin(Grid grid, float along) {
  return (int32_t)clamp_f((along - grid.bin_origin) * grid.bins_per_cm, 0.0f, grid.last_bin);
}

RECO_FN int32_t grid_strip(Grid grid, float azimuth) {
  return (int32_t)clamp_f(azimuth * grid.strips_per_radian, 0.0f, grid.last_strip);
}

// Searches see the hits from the line that the collisions are on; the fit sees them as they are.
RECO_FN void index_make_points(const Event *event) {
  Hits hits = event->memory->tables.hits;
  Point *points = event->memory->points;
  float slope_x = event->detector->beam_slopes[0], slope_y = event->detector->beam_slopes[1];
  float centre_x = event->progress.centre[0], centre_y = event->progress.centre[1];
  FOR_VECTOR (h, event->progress.summary.hits) {
    float x = hits.x[h] - (centre_x + slope_x * hits.z[h]), y = hits.y[h] - (centre_y + slope_y * hits.z[h]);
    points[h].r = sqrtf(x * x + y * y);
    points[h].z = hits.z[h];
    points[h].phi = angle_of(y, x);
    points[h].inverse_r = 1.0f / sqrtf(x * x + y * y);
  }
}

// A layer's entries start at twice its first hit. A key is: cell, turns + 1 (2 bits), hit (30 bits).
RECO_FN void index_layer(const Event *event, const Layer *layer, uint32_t first_hit, uint32_t hits) {
  const Workspace *memory = event->memory;
  Grid grid = grid_of(layer, hits);
  const Point *points = memory->points;
  uint64_t *keys = memory->keys;
  int32_t strips = (int32_t)layer->strips;
  bool is_disk = layer->is_disk;
  uint32_t cells = layer->strips * (uint32_t)grid.bins, *starts = memory->cell_starts + layer->first_cell;
  FOR_VECTOR (i, hits) {
    Point point = points[first_hit + i];
    float azimuth = point.phi + PI_F;
    int32_t strip = grid_strip(grid, azimuth), bin = grid_bin(grid, is_disk ? point.r : point.z);
    int32_t neighbour = azimuth * grid.strips_per_radian - (float)strip < 0.5f ? strip - 1 : strip + 1;
    int32_t turns = (neighbour < 0) - (neighbour >= strips);
    uint32_t hit = first_hit + (uint32_t)i;
    keys[i] = (uint64_t)(uint32_t)(strip * grid.bins + bin) << 32 | (1U << 30 | hit);
    keys[hits + i] = (uint64_t)(uint32_t)((neighbour + turns * strips) * grid.bins + bin) << 32 |
                     ((uint32_t)(turns + 1) << 30 | hit);
  }
  keys = block_group(keys, memory->spare_keys, 2 * hits, cells, starts, 2 * first_hit);
  size_t first_entry = 2 * (size_t)first_hit;
  FOR_EACH (i, hits + hits) {
    uint32_t hit = (uint32_t)keys[i] & ((1U << 30) - 1);
    memory->entry_hits[first_entry + i] = hit;
    memory->entry_r[first_entry + i] = points[hit].r;
    memory->entry_z[first_entry + i] = points[hit].z;
    memory->entry_phi[first_entry + i] =
        points[hit].phi + (float)(2 * (int32_t)((uint32_t)keys[i] >> 30) - 1) * PI_F;
  }
  block_barrier(); // the next layer reuses the keys
}

// Indexes those of `layers` that are ever searched.
RECO_FN void index_build(const Event *event, uint32_t layers) {
  const Workspace *memory = event->memory;
  index_make_points(event);
  block_barrier(); // a layer's hits are shared out anew
  for (uint32_t l = 0; l < event->detector->layer_count; l++)
    if (event->detector->layers[l].strips != 0 && layers >> l & 1)
      index_layer(event, &event->detector->layers[l], memory->layer_hits[l], layer_hit_count(event, l));
  uint8_t *used = memory->used;
  FOR_VECTOR (hit, event->progress.summary.hits)
    used[hit] = 0;
}

// Takes the hits of the tracks found so far out of later searches.
RECO_FN void index_hide_used(const Event *event) {
  const Workspace *memory = event->memory;
  const uint8_t *used = memory->used;
  for (uint32_t l = 0; l < event->detector->layer_count; l++) {
    size_t first = 2 * (size_t)memory->layer_hits[l];
    const uint32_t *hits = memory->entry_hits + first;
    float *azimuths = memory->entry_phi + first;
    uint32_t entries = event->detector->layers[l].strips ? 2 * layer_hit_count(event, l) : 0;
    FOR_EACH (i, entries)
      azimuths[i] += (float)used[hits[i]] * INDEX_HIDDEN;
  }
}

#endif
