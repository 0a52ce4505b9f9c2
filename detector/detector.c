#include "detector/detector.h"

#include "detector/cms.h"
#include "detector/module.h"
#include "detector/settings.h"
#include "reco/passage.h"
#include "reco/vertex.h"

#include <stdlib.h>

#define CURVATURE_PER_TESLA 0.00299792458f // per cm, at 1 GeV

// Finer bins than this gain nothing: a window on a layer is at least as long as the layer is thick.
#define INDEX_BIN_CM 0.4f
enum { INDEX_MOST_BINS = 512 };

// The point of a module at fractions from -1 to 1 along its sides, as the searches see it.
static Point module_point(const Detector *detector, const Module *module, float along_u, float along_v) {
  float at[3];
  for (int k = 0; k < 3; k++)
    at[k] = module->centre[k] - detector->beam[k] +
            along_u * module_half_length(detector, 0) * module->frame.u[k] +
            along_v * module_half_length(detector, 1) * module->frame.v[k];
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

static bool take_module_sets(Detector *detector, Error *error) {
  cms_mask_dead_modules(detector);
  for (uint32_t m = 0; m < MOST_MODULES; m++) {
    bool dead = module_set_has(&detector->dead_modules, m),
         bridged = module_set_has(&detector->bridged_modules, m);
    if ((dead || bridged) && m >= detector->module_count)
      return fail(error, "[modules] names module %u, and the last is %u", m, detector->module_count - 1);
    detector->any_bridged |= bridged;
    if (dead)
      map_dead_module(detector, &detector_modules(detector)[m]);
  }
  return true;
}

static bool measure_layers(Detector *detector, Error *error) {
  Module *modules = cms_modules(detector);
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
      return fail(
          error,
          "layer %u of the settings has no modules, or the modules are not in the order of their layers", l);
    if (layer->r_min < 0.1f)
      return fail(error, "layer %u comes within 1 mm of the beam", l);
  }
  return m == detector->module_count ||
         fail(error, "module %u is on layer %u, which the settings lack", m, modules[m].frame.layer);
}

// Only the layers that some search looks into get an index.
static void plan_index(Detector *detector) {
  uint32_t searched = 0;
  for (uint32_t l = 0; l < detector->layer_count; l++)
    searched |= detector->layers[l].inward;
  for (uint32_t p = 0; p < detector->seed_pair_count; p++)
    searched |= 1U << detector->seed_pairs[p].inner;
  for (uint32_t l = 0; l < detector->layer_count; l++) {
    Layer *layer = &detector->layers[l];
    if (!(searched >> l & 1))
      continue;
    float length = layer->is_disk ? layer->r_max - layer->r_min : layer->z_max - layer->z_min;
    layer->strips = (uint32_t)(PI_F / layer->max_dphi);
    layer->bins = min_u32((uint32_t)(length / INDEX_BIN_CM) + 1, INDEX_MOST_BINS);
    layer->first_cell = detector->cell_count;
    detector->cell_count += layer->strips * layer->bins + 1; // and where the last cell ends
  }
}

static bool finish(Detector *detector, Error *error) {
  // Two spare rows and columns after the last keep neighbours from wrapping into the next column or module.
  detector->row_bits = bits_for((uint32_t)detector->axes[0].pixels + 1);
  detector->column_bits = bits_for((uint32_t)detector->axes[1].pixels + 1);
  detector->module_bits = bits_for(detector->module_count);
  detector->tracking.curvature_per_inv_pt = CURVATURE_PER_TESLA * detector->tracking.field_tesla;
  detector->vertexing.bins =
      2 * ((uint32_t)(detector->tracking.max_zip / detector->vertexing.bin_width) + VERTEX_KERNEL_BINS);
  if (!measure_layers(detector, error) || !take_module_sets(detector, error))
    return false;
  plan_index(detector);
  return true;
}

Detector *detector_load(const char *settings, const char *conditions, Sources *sources, Error *error) {
  Sources read = {0};
  Detector *detector = cms_allocate();
  detector->usual_pixels = 192 << 10;
  detector->usual_clusters = 48 << 10;
  bool ok = settings_load(detector, settings, error);
  settings_print(detector, sources_add(&read, SOURCES_SETTINGS));
  if (ok && conditions)
    ok = cms_read_conditions(detector, conditions, &read, error);
  else if (ok)
    cms_make_ideal(detector);
  ok = ok &&
       (finish(detector, error) || fail(error, "%s: %s", conditions ? conditions : settings, error->text));
  detector->id = sources_id(&read);
  if (ok && sources)
    *sources = read;
  else
    sources_free(&read);
  if (!ok) {
    free(detector);
    return NULL;
  }
  return detector;
}
