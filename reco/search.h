// Finds the hits of one layer that lie in each of a tile of windows.
#ifndef RECO_SEARCH_H
#define RECO_SEARCH_H

#include "reco/index.h"

// A straight line in the r-z plane.
typedef struct {
  float z0, slope;
} Line;

RECO_FN float line_z(Line line, float r) {
  return line.z0 + line.slope * r;
}

// The part of the r-z plane between two lines.
typedef struct {
  Line low, high;
} Wedge;

typedef struct {
  float low, high;
} Interval;

// A layer's box and grid, by value, so that a vector loop holds them in registers.
typedef struct {
  Grid grid;
  float r_min, r_max, z_min, z_max, max_dphi;
  bool is_disk;
} Target;

// Callers pass the layer's is_disk as a constant, once for each shape: a loop that tests it stays scalar.
RECO_FN Target target_of(const Event *event, uint32_t l, bool is_disk) {
  const Layer *layer = &event->detector->layers[l];
  float shift = fabsf(event->progress.centre[0]) + fabsf(event->progress.centre[1]);
  Target target = {grid_of(layer, layer_hit_count(event, l)),
                   max_f(layer->r_min - shift, 0.1f),
                   layer->r_max + shift,
                   layer->z_min,
                   layer->z_max,
                   layer->max_dphi,
                   is_disk};
  return target;
}

// Where the tracks of a search come from: one vertex, or anywhere along the beam.
typedef struct {
  bool is_vertex;
  float z, z_error; // of the vertex; the error is times the window's sigmas
  float max_tip;
} Origin;

// The radii, up to `greatest`, at which a wedge may meet the layer.
RECO_FN Interval wedge_radii(Wedge wedge, Target target, float greatest) {
  Interval radii = {target.r_min, min_f(target.r_max, greatest)};
  if (target.is_disk) {
    float a = (target.z_min - wedge.high.z0) / wedge.high.slope,
          b = (target.z_max - wedge.low.z0) / wedge.low.slope;
    bool bounded = wedge.low.slope * wedge.high.slope > 0.0f;
    radii.low = bounded ? max_f(min_f(a, b), radii.low) : radii.low;
    radii.high = bounded ? min_f(max_f(a, b), radii.high) : radii.high;
  }
  return radii;
}

typedef struct {
  float low_z0[WORK_TILE], low_slope[WORK_TILE], high_z0[WORK_TILE], high_slope[WORK_TILE];
  float azimuth[WORK_TILE], half_width[WORK_TILE]; // at r = 0, for a search whose windows narrow
  uint32_t begin[WORK_TILE], end[WORK_TILE]; // cells of the index, until search() looks up their entries
} Windows;

// Sets window `slot`: the wedge, at azimuth phi +- half_width. Unless it is `wanted`, it stays empty.
RECO_FN void window_set(Windows *windows, size_t slot, Target target, Wedge wedge, Interval radii, float phi,
                        float half_width, bool wanted) {
  Interval heights = {min_f(line_z(wedge.low, radii.low), line_z(wedge.low, radii.high)),
                      max_f(line_z(wedge.high, radii.low), line_z(wedge.high, radii.high))};
  Interval along = target.is_disk ? radii : heights;
  bool meets = wanted & (radii.low <= radii.high) & (heights.low <= target.z_max) &
               (heights.high >= target.z_min) & (heights.low <= heights.high);
  float azimuth = wrap_angle(phi) + PI_F;
  int32_t strip_cell = target.grid.first_cell + grid_strip(target.grid, azimuth) * target.grid.bins;
  int32_t first = strip_cell + grid_bin(target.grid, along.low),
          end = strip_cell + grid_bin(target.grid, along.high) + 1;
  windows->low_z0[slot] = wedge.low.z0;
  windows->low_slope[slot] = wedge.low.slope;
  windows->high_z0[slot] = wedge.high.z0;
  windows->high_slope[slot] = wedge.high.slope;
  windows->azimuth[slot] = azimuth;
  windows->half_width[slot] = half_width;
  windows->begin[slot] = (uint32_t)first;
  windows->end[slot] = (uint32_t)(meets ? end : first);
}

RECO_FN bool window_holds(const Windows *windows, size_t slot, bool narrows, float narrowing, float r,
                          float z, float azimuth) {
  Line low = {windows->low_z0[slot], windows->low_slope[slot]},
       high = {windows->high_z0[slot], windows->high_slope[slot]};
  float half_width = narrows ? windows->half_width[slot] - narrowing * r : windows->half_width[slot];
  return (z >= line_z(low, r)) & (z <= line_z(high, r)) &
         (fabsf(azimuth - windows->azimuth[slot]) <= half_width);
}

RECO_FN Pairs pairs_in(uint32_t *labels, uint32_t *values, const Workspace *memory) {
  Pairs pairs = {labels, values, memory->capacity.pairs, 0, 0};
  return pairs;
}

// Appends (first_label + slot, hit) for every hit in each of `count` windows. If they narrow, they do so by
// `narrowing` radians per cm of r. False if the event has failed.
RECO_FN bool search(Event *event, Windows *windows, bool narrows, float narrowing, uint32_t count,
                    uint32_t first_label, Pairs *pairs) {
  const Workspace *memory = event->memory;
  const uint32_t *starts = memory->cell_starts, *hits = memory->entry_hits;
  const float *r = memory->entry_r, *z = memory->entry_z, *azimuths = memory->entry_phi;
  FOR_VECTOR (slot, count) {
    windows->begin[slot] = starts[(int32_t)windows->begin[slot]];
    windows->end[slot] = starts[(int32_t)windows->end[slot]];
  }
  pairs->tested = 0;
  SELECT_PAIRS(pairs, slot, count, first_label, entry, windows->begin, windows->end,
               window_holds(windows, slot, narrows, narrowing, r[entry], z[entry], azimuths[entry]), hits);
  event->progress.work += count + pairs->tested;
  return event_within(event, REASON_TOO_MUCH_WORK, event->progress.work, memory->capacity.work) &&
         event_within(event, REASON_TOO_MANY_PAIRS, pairs->count, pairs->capacity);
}

#endif
