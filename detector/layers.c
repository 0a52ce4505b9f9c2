#include "detector/layers.h"

#include "detector/cms.h"
#include "detector/module.h"
#include "reco/passage.h"

// Finer bins than this gain nothing: a window on a layer is at least as long as the layer is thick.
#define INDEX_BIN_CM 0.4f
enum { INDEX_MOST_BINS = 512 };

// The point of a module at fractions from -1 to 1 along its sides, as the searches see it.
static Point module_point(const Detector *detector, const Module *module, float along_u, float along_v) {
  float at[3];
  for (int k = 0; k < 3; k++)
    at[k] = module->centre[k] - detector->beam[k] +
            along_u * module_half_length(detector, module, 0) * module->frame.u[k] +
            along_v * module_half_length(detector, module, 1) * module->frame.v[k];
  float x = at[0] - detector->beam_slopes[0] * at[2], y = at[1] - detector->beam_slopes[1] * at[2];
  return (Point){.r = sqrtf(x * x + y * y), .z = at[2], .phi = angle_of(y, x)};
}

// Widens the layer's box to hold a module, sampled on a grid, since the least radius may lie inside it.
static void enclose_module(const Detector *detector, const Module *module, Layer *layer) {
  enum { STEPS = 2 };
  for (int i = -STEPS; i <= STEPS; i++)
    for (int j = -STEPS; j <= STEPS; j++) {
      Point point = module_point(detector, module, (float)i / STEPS, (float)j / STEPS);
      layer->r_min = min_f(layer->r_min, point.r * 0.997f);
      layer->r_max = max_f(layer->r_max, point.r * 1.003f);
      layer->z_min = min_f(layer->z_min, point.z - 0.01f);
      layer->z_max = max_f(layer->z_max, point.z + 0.01f);
    }
}

// Marks the module's shadow, cast from the beam spot onto its layer's middle surface.
static void map_dead_module(Detector *detector, const Module *module) {
  enum { STEPS = 32 };
  uint32_t l = module->frame.layer;
  Surface surface = surface_of(&detector->layers[l]);
  detector->dead_layers |= 1U << l;
  for (int i = -STEPS; i <= STEPS; i++)
    for (int j = -STEPS; j <= STEPS; j++) {
      Point point = module_point(detector, module, (float)i / STEPS, (float)j / STEPS);
      float off_centre = detector->layers[l].is_disk
                             ? point.r * surface.middle_z / point.z - surface.middle_r
                             : point.z * surface.middle_r / point.r - surface.middle_z;
      detector->dead_map[l][dead_map_sector(point.phi)] |= dead_map_bit(surface, off_centre);
    }
}

static bool fill_module_set(const Detector *detector, const ModuleRanges *ranges, ModuleSet *set,
                            Error *error) {
  for (uint32_t r = 0; r < ranges->count; r++) {
    const uint32_t *ends = ranges->ends[r];
    for (int k = 0; k < 2; k++)
      if (module_numbered(detector, ends[k]) == NONE)
        return fail(error, "[modules] names module %u, which the detector lacks", ends[k]);
    bool scan = ends[1] - ends[0] >= detector->module_count; // the numbers are sparse
    for (uint32_t i = 0; i < (scan ? detector->module_count : ends[1] - ends[0] + 1); i++) {
      uint32_t m = scan ? i : module_numbered(detector, ends[0] + i);
      if (m != NONE && module_number(detector, m) - ends[0] <= ends[1] - ends[0])
        set->bits[m / 32] |= 1U << m % 32;
    }
  }
  return true;
}

static bool take_module_sets(Detector *detector, Error *error) {
  if (!fill_module_set(detector, &detector->dead_ranges, &detector->dead_modules, error) ||
      !fill_module_set(detector, &detector->bridged_ranges, &detector->bridged_modules, error))
    return false;
  if (detector->readout == READOUT_CMS)
    cms_mask_dead_modules(detector);
  for (uint32_t m = 0; m < detector->module_count; m++)
    if (module_set_has(&detector->dead_modules, m))
      map_dead_module(detector, &detector_modules(detector)[m]);
  return true;
}

static bool measure_layers(Detector *detector, Error *error) {
  Module *modules = block_modules(detector);
  uint32_t m = 0;
  for (uint32_t l = 0; l < detector->layer_count; l++) {
    Layer *layer = &detector->layers[l];
    layer->r_min = layer->z_min = INFINITY;
    layer->r_max = layer->z_max = -INFINITY;
    for (layer->first_module = m; m < detector->module_count && modules[m].frame.layer == l; m++) {
      modules[m].material = layer->material;
      enclose_module(detector, &modules[m], layer);
    }
    if (layer->first_module == m)
      return fail(error, "layer %u of the settings has no modules", l);
    if (layer->r_min < 0.1f)
      return fail(error, "layer %u comes within 1 mm of the beam", l);
  }
  return m == detector->module_count || fail(error, "module %u is on layer %u, which the settings lack",
                                             module_number(detector, m), modules[m].frame.layer);
}

// Along the way in that has the most.
static void sum_inner_material(Detector *detector) {
  for (Layer *layer = detector->layers; layer < detector->layers + detector->layer_count; layer++) {
    layer->inner_lever2 = detector->tracking.pipe_material * square(detector->tracking.pipe_radius);
    for (const Layer *inner = detector->layers; inner < layer; inner++)
      if (layer->inward >> (inner - detector->layers) & 1)
        layer->inner_lever2 =
            max_f(layer->inner_lever2, inner->inner_lever2 + inner->material * square(inner->r_min));
  }
}

// Only the layers that some search looks into get an index.
static void plan_index(Detector *detector) {
  uint32_t searched = 0;
  for (uint32_t l = 0; l < detector->layer_count; l++) {
    detector->shadow_layers |= detector->layers[l].pairs_overlaps << l;
    searched |= detector->layers[l].inward | detector->layers[l].skips | detector->shadow_layers;
  }
  for (const SeedPair *pair = detector->seed_pairs; pair < detector->seed_pairs + detector->seed_pair_count;
       pair++) {
    searched |= 1U << pair->inner;
    if (detector->passes[pair->pass].finds_vertices)
      detector->seeding_layers |=
          1U << pair->inner | detector->layers[pair->inner].inward | detector->layers[pair->inner].skips;
  }
  for (uint32_t l = 0; l < detector->layer_count; l++) {
    Layer *layer = &detector->layers[l];
    if (!(searched >> l & 1))
      continue;
    float length = layer->is_disk ? layer->r_max - layer->r_min : layer->z_max - layer->z_min;
    layer->strips = (uint32_t)(PI_F / layer->max_dphi);
    layer->bins =
        layer->own_bins ? layer->own_bins : min_u32((uint32_t)(length / INDEX_BIN_CM) + 1, INDEX_MOST_BINS);
    layer->first_cell = detector->cell_count;
    detector->cell_count += layer->strips * layer->bins + 1; // and where the last cell ends
  }
}

bool layers_plan(Detector *detector, Error *error) {
  if (!measure_layers(detector, error) || !take_module_sets(detector, error))
    return false;
  sum_inner_material(detector);
  plan_index(detector);
  return true;
}
