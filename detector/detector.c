#include "detector/detector.h"

#include "base/table.h"
#include "detector/cms.h"
#include "detector/geometry.h"
#include "detector/layers.h"
#include "detector/noise.h"
#include "detector/settings.h"
#include "reco/pixel.h"
#include "reco/vertex.h"

#include <stdlib.h>

#define CURVATURE_PER_TESLA 0.00299792458f // per cm, at 1 GeV

enum { MOST_TABLE_FILE_BYTES = 512 << 20 };

typedef bool (*TableParser)(Detector **detector, const Buffer *text, Error *error);

static bool read_table(Detector **detector, const char *folder, const char *name, const char *stored_name,
                       TableParser parse, Sources *sources, Error *error) {
  Path path = table_path(folder, name);
  Buffer *text = sources_add(sources, stored_name);
  return buffer_read_file(text, path.text, MOST_TABLE_FILE_BYTES, error) &&
         (parse(detector, text, error) || fail(error, "%s: %s", path.text, error->text));
}

static bool load_modules(Detector **detector, const char *folder, Sources *sources, Error *error) {
  if (folder && table_exists(folder, "modules")) {
    if (!read_table(detector, folder, "modules", "modules.csv", geometry_parse, sources, error))
      return false;
    if ((*detector)->readout == READOUT_CMS || !geometry_is_its(*detector))
      (*detector)->readout = READOUT_NONE; // no raw data can be laid on these modules
    return true;
  }
  if ((*detector)->readout == READOUT_CMS) {
    cms_prepare(detector);
    if (!folder)
      cms_make_ideal(*detector);
    return !folder || cms_read_conditions(*detector, folder, sources, error);
  }
  if ((*detector)->readout == READOUT_ITS && (!folder || table_exists(folder, "noise")))
    return geometry_ideal_its(detector, error);
  return folder ? fail(error, "%s holds no modules.csv or modules.csv.gz", folder)
                : fail(error, "this detector has no built-in geometry: give --conditions, a folder that "
                              "holds modules.csv");
}

static bool derive(Detector *detector, Error *error) {
  // Two spare rows and columns after the last keep neighbours from wrapping into the next column or module.
  detector->row_bits = bits_for((uint32_t)detector->axes[0].pixels + 1);
  detector->column_bits = bits_for((uint32_t)detector->axes[1].pixels + 1);
  detector->module_bits = bits_for(detector->module_count);
  if (pixel_key_bits(detector) > 64 - PIXEL_KEY_SHIFT || detector->module_bits + detector->column_bits > 32)
    return fail(
        error, "%u modules of up to %d x %d pixels are more than a pixel's key of %d bits can tell apart",
        detector->module_count, detector->axes[0].pixels, detector->axes[1].pixels, 64 - PIXEL_KEY_SHIFT);
  if (detector->is_binary && detector->readout == READOUT_CMS)
    return fail(error, "CMS raw data has charges, so [clusters] cannot be binary");
  detector->tracking.curvature_per_inv_pt = CURVATURE_PER_TESLA * detector->tracking.field_tesla;
  detector->vertexing.bins =
      2 * ((uint32_t)(detector->tracking.max_zip / detector->vertexing.bin_width) + VERTEX_KERNEL_BINS);
  for (Pass *pass = detector->passes; pass < detector->passes + detector->pass_count; pass++) {
    pass->tip = pass->own_tip > 0 ? pass->own_tip : detector->tracking.window_tip;
    pass->sigmas = pass->own_sigmas > 0 ? pass->own_sigmas : detector->tracking.window_sigmas;
    pass->min_pt = INFINITY;
  }
  for (const SeedPair *pair = detector->seed_pairs; pair < detector->seed_pairs + detector->seed_pair_count;
       pair++)
    detector->passes[pair->pass].min_pt = min_f(detector->passes[pair->pass].min_pt, pair->min_pt);
  return layers_plan(detector, error);
}

Detector *detector_load(const char *settings, const char *conditions, Sources *sources, Error *error) {
  Sources read = {0};
  Detector *detector = block_start();
  bool ok = settings_load(detector, settings, error);
  settings_print(detector, sources_add(&read, SOURCES_SETTINGS));
  ok = ok && load_modules(&detector, conditions, &read, error) &&
       (derive(detector, error) || fail(error, "%s: %s", conditions ? conditions : settings, error->text)) &&
       (!conditions || !table_exists(conditions, "noise") ||
        read_table(&detector, conditions, "noise", "noise.csv", noise_parse, &read, error));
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
