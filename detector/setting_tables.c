#include "detector/setting_tables.h"

#include "base/settings_file.h"
#include "reco/conditions.h"

#include <strings.h>

#define NOT_GIVEN UINT32_MAX

#define REAL(section, key, member, initial, least, most) \
  { section, key, offsetof(Detector, member), initial, least, most, false, NULL }
#define WHOLE(section, key, member, initial, least, most) \
  { section, key, offsetof(Detector, member), initial, least, most, true, NULL }
#define WORD(section, key, member, initial, words) \
  { section, key, offsetof(Detector, member), initial, 0, 0, true, words }

static const char *const no_yes[] = {"no", "yes", NULL};
static const char *const readouts[] = {"cms", "its", "none", NULL};
static const char *const findings[] = {"tracks", "vertices", NULL};
static const char *const origins[] = {"beam", "vertices", NULL};
static const char *const shapes[] = {"barrel", "disk", NULL};

static const Setting of_detector[] = {
    WORD("detector", "readout", readout, READOUT_NONE, readouts),
    REAL("detector", "field_tesla", tracking.field_tesla, NAN, -20, 20),
    REAL("detector", "pipe_radius", tracking.pipe_radius, 2, 0, 100),
    REAL("detector", "pipe_material", tracking.pipe_material, 0.0023, 0, 1),
    REAL("beam", "x", beam[0], 0, -10, 10),
    REAL("beam", "y", beam[1], 0, -10, 10),
    REAL("beam", "z", beam[2], 0, -50, 50),
    REAL("beam", "dxdz", beam_slopes[0], 0, -0.01, 0.01),
    REAL("beam", "dydz", beam_slopes[1], 0, -0.01, 0.01),
    WHOLE("workspace", "pixels", usual_pixels, 192 << 10, 1024, 4 << 20),
    WHOLE("workspace", "clusters", usual_clusters, 48 << 10, 1024, 1 << 20),
    WHOLE("frames", "length", frame_length, 0, 0, 3564),
    WORD("frames", "mask_lingering", mask_lingering, 1, no_yes),
    REAL("calibration", "factor", cms.calibration.factor, 1, 1e-3, 1e4),
    REAL("calibration", "offset", cms.calibration.offset, 0, -1e5, 1e5),
    REAL("calibration", "layer1_factor", cms.calibration.layer1_factor, 1, 1e-3, 1e4),
    REAL("calibration", "layer1_offset", cms.calibration.layer1_offset, 0, -1e5, 1e5),
    WORD("clusters", "binary", is_binary, 0, no_yes),
    REAL("clusters", "depth_share", depth_share, 1, 0.01, 1),
    REAL("clusters", "error_rows", position_errors[0], 0.2, 0.01, 2),
    REAL("clusters", "error_columns", position_errors[1], 0.2, 0.01, 2),
    REAL("clusters", "error_single", position_errors[2], 0.29, 0.01, 2),
    REAL("search", "sigmas", tracking.window_sigmas, 3.5, 0.5, 20),
    REAL("search", "resolution", tracking.window_resolution, 0.0025, 1e-5, 1),
    REAL("search", "tip", tracking.window_tip, 0.1, 0, 10),
    REAL("search", "triplet_tip", tracking.triplet_window_tip, 0.06, 0, 10),
    REAL("score", "alignment_error", tracking.alignment_error, 0.001, 0, 1),
    REAL("score", "hit_gain", tracking.hit_gain, 15, 0, 1e3),
    REAL("score", "soft_cost", tracking.soft_cost, 1, 0, 1e3),
    REAL("score", "shape_offset", tracking.shape_offset, 0.5, -100, 100),
    REAL("score", "end_cost", tracking.end_cost, 2, 0, 1e3),
    REAL("score", "hole_cost", tracking.hole_cost, 4, 0, 1e3),
    REAL("score", "displaced_cost", tracking.displaced_cost, 8, 0, 1e3),
    REAL("score", "stray_cost", tracking.stray_cost, 6, 0, 1e3),
    REAL("score", "shape_error", tracking.shape_error, 1.5, 0.01, 100),
    REAL("score", "shape_cost", tracking.shape_cost, 4, 0, 1e3),
    REAL("score", "usual_hits", tracking.usual_hits, 1e7, 1, 1e7),
    REAL("score", "crowd_cost", tracking.crowd_cost, 2, 0, 1e3),
    REAL("score", "loose", tracking.max_scores[QUALITY_LOOSE], 14, -1e6, 1e6),
    REAL("score", "tight", tracking.max_scores[QUALITY_TIGHT], 8, -1e6, 1e6),
    REAL("score", "pure", tracking.max_scores[QUALITY_PURE], 3, -1e6, 1e6),
    REAL("clean", "overlap_chi2", tracking.overlap_chi2, 15, 0, 1e3),
    REAL("clean", "twin_chi2", tracking.twin_chi2, 9, 0, 1e3),
    REAL("tracks", "max_zip", tracking.max_zip, 20, 0.1, 100),
    REAL("tracks", "min_pt", tracking.tracks.min_pt, 0.05, 0.01, 100),
    REAL("tracks", "max_tip", tracking.tracks.max_tip, 0.35, 0, 10),
    REAL("tracks", "max_chi2_ndof", tracking.tracks.max_chi2_ndof, 10, 0, 1e6),
    REAL("triplets", "min_pt", tracking.triplets.min_pt, 0.5, 0.01, 100),
    REAL("triplets", "max_tip", tracking.triplets.max_tip, 0.3, 0, 10),
    REAL("triplets", "max_chi2_ndof", tracking.triplets.max_chi2_ndof, 12, 0, 1e6),
    REAL("vertices", "min_pt", vertexing.min_pt, 0.3, 0, 100),
    REAL("vertices", "max_score", vertexing.max_score, 10, -1e6, 1e6),
    REAL("vertices", "max_error", vertexing.max_error, 0.1, 1e-4, 1),
    REAL("vertices", "max_tip_sigmas", vertexing.max_tip_sigmas, 4, 0, 1e3),
    REAL("vertices", "bin_width", vertexing.bin_width, 0.005, 5e-4, 0.1),
    REAL("vertices", "min_peak", vertexing.min_peak, 0.2, 0.01, 1e4),
    REAL("vertices", "max_chi2", vertexing.max_chi2, 9, 1, 15),
    REAL("vertices", "min_tracks", vertexing.min_tracks, 1.3, 0.5, 1e4),
    REAL("vertices", "min_share", vertexing.min_share, 0, 0, 1),
    REAL("vertices", "tail_share", vertexing.tail_share, 0.02, 0, 0.4),
    REAL("vertices", "tail_reach", vertexing.tail_reach, 0.2, 0, 10),
    REAL("vertices", "spread", vertexing.spread, 0, 0, 1),
    REAL("vertices", "seed_error", vertexing.seed_error, 0.006, 1e-4, 1),
    REAL("vertices", "seed_tracks", vertexing.seed_tracks, 2.5, 0.5, 1e4),
    REAL("vertices", "seed_share", vertexing.seed_share, 0.003, 0, 1),
};

static const Setting of_layer[] = {
    {"layer", "shape", offsetof(Layer, is_disk), NAN, 0, 0, true, shapes},
    {"layer", "material", offsetof(Layer, material), NAN, 0, 1, false, NULL},
    {"layer", "min_charge", offsetof(Layer, min_charge), 0, 0, 1e9, true, NULL},
    {"layer", "max_dphi", offsetof(Layer, max_dphi), 0.1, 0.002, 1.5, false, NULL},
    {"layer", "pair_overlaps", offsetof(Layer, pairs_overlaps), 0, 0, 0, true, no_yes},
    {"layer", "bins", offsetof(Layer, own_bins), 0, 0, 4096, true, NULL},
};

static const Setting of_pass[] = {
    {"pass", "finds", offsetof(Pass, finds_vertices), 0, 0, 0, true, findings},
    {"pass", "from", offsetof(Pass, from_vertices), 0, 0, 0, true, origins},
    {"pass", "skips", offsetof(Pass, skips), 0, 0, 0, true, no_yes},
    {"pass", "least_hits", offsetof(Pass, least_hits), 3, 3, MOST_TRACK_HITS, true, NULL},
    {"pass", "tip", offsetof(Pass, own_tip), 0, 0, 10, false, NULL},
    {"pass", "sigmas", offsetof(Pass, own_sigmas), 0, 0, 20, false, NULL},
};

const SettingTable detector_settings = {of_detector, COUNT_OF(of_detector)},
                   layer_settings = {of_layer, COUNT_OF(of_layer)},
                   pass_settings = {of_pass, COUNT_OF(of_pass)};

#define FOR_SETTINGS(setting, table)                                                               \
  for (const Setting *setting = (table)->settings; (setting) < (table)->settings + (table)->count; \
       (setting)++)

static void put(const Setting *setting, void *target, double number) {
  uint32_t bits = isnan(number) ? NOT_GIVEN : setting->whole ? (uint32_t)number : float_bits((float)number);
  memcpy((char *)target + setting->offset, &bits, sizeof bits);
}

static uint32_t get(const Setting *setting, const void *source) {
  uint32_t bits;
  memcpy(&bits, (const char *)source + setting->offset, sizeof bits);
  return bits;
}

void settings_start(const SettingTable *table, void *target) {
  FOR_SETTINGS (setting, table)
    put(setting, target, setting->initial);
}

static bool read_word(const Setting *setting, const char *value, double *number, Error *error) {
  error_set(error, "%s must be ", setting->key);
  for (const char *const *word = setting->words; *word; word++) {
    *number = (double)(word - setting->words);
    if (strcasecmp(value, *word) == 0)
      return true;
    error_set(error, "%s%s%s", error->text, *word, word[1] && !word[2] ? " or " : ", ");
  }
  return fail(error, "%snot '%s'", error->text, value);
}

bool setting_store(const SettingTable *table, void *target, const char *section, const char *key,
                   const char *value, Error *error) {
  FOR_SETTINGS (setting, table) {
    if (strcmp(setting->section, section) != 0 || strcmp(setting->key, key) != 0)
      continue;
    double number = 0;
    Error why;
    if (!(setting->words
              ? read_word(setting, value, &number, &why)
              : setting_number(key, value, setting->least, setting->most, setting->whole, &number, &why)))
      return fail(error, "%s", why.text);
    put(setting, target, number);
    return true;
  }
  return fail(error, "[%s] has no setting '%s'", section, key);
}

const Setting *setting_lacking(const SettingTable *table, const void *source) {
  FOR_SETTINGS (setting, table)
    if (get(setting, source) == NOT_GIVEN)
      return setting;
  return NULL;
}

void settings_list(const SettingTable *table, const void *source, const char *section, Buffer *text) {
  FOR_SETTINGS (setting, table) {
    if (strcmp(setting->section, section) != 0)
      buffer_print(text, "\n[%s]\n", section = setting->section);
    uint32_t bits = get(setting, source);
    if (bits == NOT_GIVEN)
      continue;
    if (setting->words)
      buffer_print(text, "%s = %s\n", setting->key, setting->words[bits]);
    else
      buffer_print(text, "%s = %.9g\n", setting->key,
                   setting->whole ? (double)bits : (double)bits_float(bits));
  }
}
