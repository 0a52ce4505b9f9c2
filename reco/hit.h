// From clusters to hits: the charge cut, the position on the module with its errors, and the global position.
#ifndef RECO_HIT_H
#define RECO_HIT_H

#include "reco/pixel.h"

typedef struct {
  int32_t lower_edge; // in pitches from the module's edge; a wide pixel takes two
  int32_t is_wide;
} PixelSpan;

RECO_FN PixelSpan pixel_span(SensorAxis axis, int32_t pixel) {
  int32_t chip = (int32_t)(((float)pixel + 0.5f) * (1.0f / (float)axis.chip_pixels));
  int32_t on_chip = pixel - chip * axis.chip_pixels, narrow_ends = !axis.wide_at_module_edge;
  int32_t at_border = (on_chip == 0) | (on_chip == axis.chip_pixels - 1);
  int32_t at_end = (pixel == 0) | (pixel == axis.pixels - 1);
  PixelSpan span = {pixel + 2 * chip + (on_chip > 0) - (narrow_ends & (pixel > 0)),
                    at_border & ~(narrow_ends & at_end)};
  return span;
}

// The length of a module's side, in pitches.
RECO_FN int32_t axis_pitches(SensorAxis axis) {
  PixelSpan last = pixel_span(axis, axis.pixels - 1);
  return last.lower_edge + 1 + last.is_wide;
}

typedef struct {
  float position, variance;
  int32_t size; // in eighths of a pitch; negative at the module's edge
} AxisHit;

RECO_FN AxisHit hit_with_error(SensorAxis axis, ModuleAxis module, int32_t first, int32_t last,
                               bool first_is_wide, float position, int32_t size) {
  bool at_edge = (first == 0) | (last == axis.pixels - 1);
  float single_error = first_is_wide ? module.errors[2] : module.errors[1];
  float error = last > first ? module.errors[0] : single_error;
  size = size < 1023 ? size : 1023;
  AxisHit hit = {position, square(at_edge ? axis.edge_error * axis.pitch : error), at_edge ? -size : size};
  return hit;
}

// The mean of binary pixels, whose distances from the first add up to `beyond_first`.
RECO_FN AxisHit hit_at_mean(SensorAxis axis, ModuleAxis module, int32_t first, int32_t last,
                            uint32_t beyond_first, uint32_t pixels) {
  float mean = clamp_f((float)(int32_t)beyond_first / (float)(int32_t)pixels, 0.0f, (float)(last - first));
  float position = axis.pitch * (0.5f * (float)(2 * first + 1 - axis.pixels) + mean);
  return hit_with_error(axis, module, first, last, false, position, 8 * (last - first + 1));
}

// The track entered in the first pixel and left in the last; their charges say how far into each it went.
RECO_FN AxisHit hit_on_axis(SensorAxis axis, ModuleAxis module, float depth_per_reach, int32_t first,
                            int32_t last, uint32_t first_charge, uint32_t last_charge) {
  PixelSpan low = pixel_span(axis, first), high = pixel_span(axis, last);
  int32_t inner_begin = low.lower_edge + 1 + low.is_wide, wide_ends = low.is_wide + high.is_wide;
  float centre =
      module.shift + axis.pitch * 0.5f * (float)(inner_begin + high.lower_edge - axis_pitches(axis));
  float expected = fabsf((centre - module.origin) * depth_per_reach - module.lorentz_width);
  float width = ((last - first == 1) & (expected <= axis.pitch)) ? expected
                                                                 : axis.pitch * 0.5f * (float)(2 + wide_ends);
  float balance = (float)((int32_t)last_charge - (int32_t)first_charge) /
                  max_f((float)(int32_t)(last_charge + first_charge), 1.0f);
  int32_t size = 8 * (high.lower_edge + 2 - inner_begin + wide_ends) - (int32_t)(8.0f * fabsf(balance));
  return hit_with_error(axis, module, first, last, low.is_wide, centre + 0.5f * balance * width, size);
}

RECO_FN AxisHit hit_along(int k, SensorAxis common, const Module *module, const Cluster *cluster,
                          uint32_t charge, uint32_t mask, bool is_binary) {
  SensorAxis axis = module_axis(common, module, k);
  int low = 2 * k, high = 2 * k + 1;
  uint32_t first = ~cluster->edges[low];
  int32_t last = (int32_t)(cluster->edges[high] & mask);
  return is_binary ? hit_at_mean(axis, module->axes[k], (int32_t)(first & mask), last,
                                 cluster->edge_charges[high] - charge * first, charge)
                   : hit_on_axis(axis, module->axes[k], module->depth_per_reach, (int32_t)(first & mask),
                                 last, cluster->edge_charges[low], cluster->edge_charges[high]);
}

// Lists the clusters that pass the charge cut, and fills their hits' module and charge, and where each
// layer's start.
RECO_FN uint32_t hit_select(const Event *event, uint32_t clusters) {
  const Workspace *memory = event->memory;
  const Detector *detector = event->detector;
  const Cluster *all = memory->clusters;
  const uint64_t *charges = memory->cluster_charges;
  uint8_t *flags = memory->pixel_flags;
  uint32_t column_bits = detector->column_bits;
  uint32_t hits = 0;
  // Clusters come layer by layer.
  for (uint32_t l = 0, first = 0, end = 0; l < detector->layer_count; l++, first = end) {
    uint32_t last_module =
        (l + 1 < detector->layer_count ? detector->layers[l + 1].first_module : detector->module_count) - 1;
    for (uint32_t beyond = clusters; end < beyond;) {
      uint32_t middle = (end + beyond) / 2;
      if (all[middle].edges[3] >> column_bits <= last_module)
        end = middle + 1;
      else
        beyond = middle;
    }
    int64_t least = detector->layers[l].min_charge;
    uint32_t passed = 0;
    FOR_VECTOR (c, end - first)
      passed += flags[first + c] = (int64_t)charges[first + c] > least;
    if (once_per_block())
      memory->layer_hits[l] = hits;
    hits += block_sum(passed);
  }
  if (once_per_block())
    memory->layer_hits[detector->layer_count] = hits;
  uint32_t count = block_select(flags, clusters, memory->pixel_list);
  FOR_EACH (h, count) {
    uint32_t c = memory->pixel_list[h];
    memory->tables.hits.module[h] = all[c].edges[3] >> column_bits;
    memory->tables.hits.charge[h] = charges[c] < UINT32_MAX ? (uint32_t)charges[c] : UINT32_MAX;
  }
  return count;
}

RECO_FN void hits_make(Event *event, uint32_t clusters, bool is_binary) {
  const Workspace *memory = event->memory;
  const Detector *detector = event->detector;
  uint32_t count = hit_select(event, clusters), column_mask = (1U << detector->column_bits) - 1;
  Hits hits = memory->tables.hits;
  SensorAxis rows = detector->axes[0], columns = detector->axes[1];
  float beam_x = detector->beam[0], beam_y = detector->beam[1], beam_z = detector->beam[2];
  FOR_GROUPS (first, count) {
    LANES_ROWS(Cluster, cluster_rows);
    LANES_ROWS(Module, module_rows);
    LANES_ROWS(Measurement, measurement_rows);
    LANES_GATHER(cluster_rows, memory->clusters, memory->pixel_list + first, count - (uint32_t)first);
    LANES_GATHER(module_rows, detector_modules(detector), hits.module + first, count - (uint32_t)first);
    FOR_LANES (lane) {
      LANE_RECORD(Cluster, cluster, cluster_rows, lane);
      LANE_RECORD(Module, module, module_rows, lane);
      size_t h = first + lane;
      AxisHit x = hit_along(0, rows, &module, &cluster, hits.charge[h], UINT32_MAX, is_binary);
      AxisHit y = hit_along(1, columns, &module, &cluster, hits.charge[h], column_mask, is_binary);
      hits.size_x[h] = x.size;
      hits.size_y[h] = y.size;
      hits.local_x[h] = x.position;
      hits.local_y[h] = y.position;
      hits.var_x[h] = x.variance;
      hits.var_y[h] = y.variance;
      hits.x[h] = module.centre[0] + x.position * module.frame.u[0] + y.position * module.frame.v[0] - beam_x;
      hits.y[h] = module.centre[1] + x.position * module.frame.u[1] + y.position * module.frame.v[1] - beam_y;
      hits.z[h] = module.centre[2] + x.position * module.frame.u[2] + y.position * module.frame.v[2] - beam_z;
      Measurement measurement = {
          hits.x[h],         hits.y[h],
          hits.z[h],         x.variance,
          y.variance,        0.125f * (float)y.size,
          module.pitches[1], (float_bits(module.material) & 0xffff0000) | hits.module[h]};
      LANE_STORE(measurement_rows, lane, measurement);
    }
    LANES_SCATTER(measurement_rows, memory->measurements + first);
  }
  event->progress.summary.hits = count;
}

#endif
