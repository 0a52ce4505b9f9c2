#include "detector/settings.h"

#include "base/settings_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

extern const char cms_ini[];

typedef struct {
  const char *section, *key;
  size_t offset;
  double least, most;
  bool whole;
} Setting;

#define REAL(section, key, member, least, most) \
  { section, key, offsetof(Detector, member), least, most, false }
#define CUTS(name)                                          \
  REAL(#name, "min_pt", tracking.name.min_pt, 0.01, 100),   \
      REAL(#name, "max_tip", tracking.name.max_tip, 0, 10), \
      REAL(#name, "max_chi2_ndof", tracking.name.max_chi2_ndof, 0, 1e6)

static const Setting detector_settings[] = {
    REAL("detector", "field_tesla", tracking.field_tesla, 0, 20),
    REAL("detector", "pipe_radius", tracking.pipe_radius, 0, 100),
    REAL("detector", "pipe_material", tracking.pipe_material, 0, 1),
    REAL("calibration", "factor", cms.calibration.factor, 1e-3, 1e4),
    REAL("calibration", "offset", cms.calibration.offset, -1e5, 1e5),
    REAL("calibration", "layer1_factor", cms.calibration.layer1_factor, 1e-3, 1e4),
    REAL("calibration", "layer1_offset", cms.calibration.layer1_offset, -1e5, 1e5),
    REAL("search", "sigmas", tracking.window_sigmas, 0.5, 20),
    REAL("search", "resolution", tracking.window_resolution, 1e-5, 1),
    REAL("search", "tip", tracking.window_tip, 0, 10),
    REAL("search", "triplet_tip", tracking.triplet_window_tip, 0, 10),
    REAL("score", "alignment_error", tracking.alignment_error, 0, 1),
    REAL("score", "hit_gain", tracking.hit_gain, 0, 1e3),
    REAL("score", "soft_cost", tracking.soft_cost, 0, 1e3),
    REAL("score", "shape_offset", tracking.shape_offset, -100, 100),
    REAL("score", "end_cost", tracking.end_cost, 0, 1e3),
    REAL("score", "hole_cost", tracking.hole_cost, 0, 1e3),
    REAL("score", "displaced_cost", tracking.displaced_cost, 0, 1e3),
    REAL("score", "stray_cost", tracking.stray_cost, 0, 1e3),
    REAL("score", "shape_error", tracking.shape_error, 0.01, 100),
    REAL("score", "shape_cost", tracking.shape_cost, 0, 1e3),
    REAL("score", "loose", tracking.max_scores[QUALITY_LOOSE], -1e6, 1e6),
    REAL("score", "tight", tracking.max_scores[QUALITY_TIGHT], -1e6, 1e6),
    REAL("score", "pure", tracking.max_scores[QUALITY_PURE], -1e6, 1e6),
    REAL("clean", "overlap_chi2", tracking.overlap_chi2, 0, 1e3),
    REAL("clean", "twin_chi2", tracking.twin_chi2, 0, 1e3),
    REAL("tracks", "max_zip", tracking.max_zip, 0.1, 100),
    CUTS(tracks),
    CUTS(triplets),
    REAL("vertices", "min_pt", vertexing.min_pt, 0, 100),
    REAL("vertices", "max_score", vertexing.max_score, -1e6, 1e6),
    REAL("vertices", "max_error", vertexing.max_error, 1e-4, 1),
    REAL("vertices", "max_tip_sigmas", vertexing.max_tip_sigmas, 0, 1e3),
    REAL("vertices", "bin_width", vertexing.bin_width, 5e-4, 0.1),
    REAL("vertices", "min_peak", vertexing.min_peak, 0.01, 1e4),
    REAL("vertices", "max_chi2", vertexing.max_chi2, 1, 15),
    REAL("vertices", "min_tracks", vertexing.min_tracks, 0.5, 1e4),
    REAL("vertices", "tail_share", vertexing.tail_share, 0, 0.4),
    REAL("vertices", "tail_reach", vertexing.tail_reach, 0, 10),
};

static const Setting layer_settings[] = {
    {"layer", "min_charge", offsetof(Layer, min_charge), 0, 1e9, true},
    {"layer", "material", offsetof(Layer, material), 0, 1, false},
    {"layer", "max_dphi", offsetof(Layer, max_dphi), 0.002, 1.5, false},
};

typedef struct {
  Detector *detector;
  bool given[COUNT_OF(detector_settings)];
  bool layer_given[MOST_LAYERS][COUNT_OF(layer_settings)], shape_given[MOST_LAYERS];
  bool started, pairs_from_base;
} Parser;

const char *settings_built_in(const char *name) {
  return strcasecmp(name, "cms") == 0 ? cms_ini : NULL;
}

static bool store(const Setting *table, size_t count, bool *given, void *target, const char *section,
                  const char *key, const char *value, Error *error) {
  for (size_t i = 0; i < count; i++) {
    const Setting *setting = &table[i];
    if (strcmp(setting->section, section) != 0 || strcmp(setting->key, key) != 0)
      continue;
    double number;
    if (!setting_number(key, value, setting->least, setting->most, setting->whole, &number, error))
      return false;
    uint32_t bits = setting->whole ? (uint32_t)number : float_bits((float)number);
    memcpy((char *)target + setting->offset, &bits, sizeof bits);
    return given[i] = true;
  }
  return fail(error, "[%s] has no setting '%s'", section, key);
}

static bool read_layer(const char *text, uint32_t *layer, Error *error) {
  double number;
  if (!setting_number("a layer", text, 0, MOST_LAYERS - 1, true, &number, error))
    return false;
  *layer = (uint32_t)number;
  return true;
}

typedef struct {
  char text[256];
  const char *of[128];
  size_t count;
} Words;

static void split(Words *words, const char *text, const char *separators) {
  snprintf(words->text, sizeof words->text, "%s", text);
  char *rest = NULL;
  words->count = 0;
  for (char *word = strtok_r(words->text, separators, &rest); word && words->count < COUNT_OF(words->of);
       word = strtok_r(NULL, separators, &rest))
    words->of[words->count++] = word;
}

static bool take_layer(Parser *parser, const char *range, const char *key, const char *value, Error *error) {
  Words ends;
  split(&ends, range, " -");
  uint32_t first, last;
  if (ends.count < 1 || ends.count > 2)
    return fail(error, "write [layer N] or [layer FIRST-LAST]");
  if (!read_layer(ends.of[0], &first, error) || !read_layer(ends.of[ends.count - 1], &last, error))
    return false;
  if (last < first)
    return fail(error, "[layer %u-%u] runs backwards", first, last);
  parser->detector->layer_count = max_u32(parser->detector->layer_count, last + 1);
  for (uint32_t l = first; l <= last; l++) {
    Layer *layer = &parser->detector->layers[l];
    if (strcmp(key, "shape") == 0) {
      layer->is_disk = strcasecmp(value, "disk") == 0;
      parser->shape_given[l] = true;
      if (!layer->is_disk && strcasecmp(value, "barrel") != 0)
        return fail(error, "shape must be barrel or disk, not '%s'", value);
    } else if (!store(layer_settings, COUNT_OF(layer_settings), parser->layer_given[l], layer, "layer", key,
                      value, error)) {
      return false;
    }
  }
  return true;
}

static bool take_inward(Detector *detector, const char *key, const char *value, Error *error) {
  uint32_t from, to;
  if (!read_layer(key, &from, error))
    return false;
  Words words;
  split(&words, value, " \t,");
  detector->layers[from].inward = 0;
  for (size_t i = 0; i < words.count; i++) {
    if (!read_layer(words.of[i], &to, error))
      return false;
    if (to >= from)
      return fail(error, "layer %u cannot lie inward of layer %u: number the layers from the beam outwards",
                  to, from);
    detector->layers[from].inward |= 1U << to;
  }
  return true;
}

static bool take_pair(Parser *parser, const char *pass_text, const char *value, Error *error) {
  Detector *detector = parser->detector;
  if (parser->pairs_from_base)
    detector->seed_pair_count = detector->pass_count = 0;
  parser->pairs_from_base = false;
  Words words;
  split(&words, value, " \t,");
  if (words.count != 4)
    return fail(
        error,
        "a pair is four numbers, with decimal points: inner layer, outer layer, least pT, greatest |zip|");
  SeedPair pair;
  double pass, min_pt, max_zip;
  if (!setting_number("a pass", pass_text, 1, MOST_PASSES, true, &pass, error) ||
      !read_layer(words.of[0], &pair.inner, error) || !read_layer(words.of[1], &pair.outer, error) ||
      !setting_number("the least pT", words.of[2], 0.01, 100, false, &min_pt, error) ||
      !setting_number("the greatest |zip|", words.of[3], 0.1, 100, false, &max_zip, error))
    return false;
  if (pair.inner >= pair.outer)
    return fail(error, "a pair's inner layer must have the lower number");
  if (detector->seed_pair_count == MOST_SEED_PAIRS)
    return fail(error, "more than %d pairs", MOST_SEED_PAIRS);
  pair.pass = (uint32_t)pass - 1;
  pair.min_pt = (float)min_pt;
  pair.max_zip = (float)max_zip;
  detector->seed_pairs[detector->seed_pair_count++] = pair;
  detector->pass_count = max_u32(detector->pass_count, pair.pass + 1);
  return true;
}

// Modules and ranges of them, such as "7 96-319". Each line adds to the set.
static bool take_modules(ModuleSet *set, const char *value, Error *error) {
  Words words, ends;
  split(&words, value, " \t,");
  for (size_t i = 0; i < words.count; i++) {
    split(&ends, words.of[i], "-");
    double first, last;
    if (ends.count < 1 || ends.count > 2 || words.of[i][0] == '-')
      return fail(error, "'%s' is not a module, or a range such as 96-319", words.of[i]);
    if (!setting_number("a module", ends.of[0], 0, MOST_MODULES - 1, true, &first, error) ||
        !setting_number("the end of a range", ends.of[ends.count - 1], first, MOST_MODULES - 1, true, &last,
                        error))
      return false;
    for (uint32_t module = (uint32_t)first; module <= (uint32_t)last; module++)
      set->bits[module / 32] |= 1U << module % 32;
  }
  return true;
}

static bool take(void *context, const char *section, const char *key, const char *value, Error *error) {
  Parser *parser = context;
  bool first = !parser->started;
  parser->started = true;
  if (strcmp(section, "detector") == 0 && strcmp(key, "base") == 0) {
    if (!first || !settings_built_in(value))
      return fail(error, "base must be the first setting, and name a built-in detector");
    return parser->pairs_from_base = settings_read_text(value, settings_built_in(value), take, parser, error);
  }
  if (strncmp(section, "layer", 5) == 0)
    return take_layer(parser, section + 5, key, value, error);
  if (strcmp(section, "modules") == 0 && (strcmp(key, "dead") == 0 || strcmp(key, "bridged") == 0))
    return take_modules(*key == 'd' ? &parser->detector->dead_modules : &parser->detector->bridged_modules,
                        value, error);
  if (strcmp(section, "inward") == 0)
    return take_inward(parser->detector, key, value, error);
  if (strncmp(section, "pass", 4) == 0 && strcmp(key, "pair") == 0)
    return take_pair(parser, section + 4, value, error);
  return store(detector_settings, COUNT_OF(detector_settings), parser->given, parser->detector, section, key,
               value, error);
}

static bool check_complete(const Parser *parser, Error *error) {
  const Detector *detector = parser->detector;
  for (size_t i = 0; i < COUNT_OF(detector_settings); i++)
    if (!parser->given[i])
      return fail(error, "[%s] lacks %s; to change only some settings, start with [detector] and base = cms",
                  detector_settings[i].section, detector_settings[i].key);
  for (uint32_t l = 0; l < detector->layer_count; l++) {
    if (!parser->shape_given[l])
      return fail(error, "[layer %u] lacks shape", l);
    for (size_t i = 0; i < COUNT_OF(layer_settings); i++)
      if (!parser->layer_given[l][i])
        return fail(error, "[layer %u] lacks %s", l, layer_settings[i].key);
  }
  for (uint32_t p = 0; p < detector->seed_pair_count; p++)
    if (detector->seed_pairs[p].outer >= detector->layer_count)
      return fail(error, "a pair names layer %u, which has no [layer] section",
                  detector->seed_pairs[p].outer);
  return detector->seed_pair_count > 0 || fail(error, "there is no [pass 1] with a pair of layers");
}

bool settings_load(Detector *detector, const char *name_or_path, Error *error) {
  Parser parser = {.detector = detector};
  const char *text = settings_built_in(name_or_path);
  if (!text && access(name_or_path, F_OK) != 0)
    return fail(error, "'%s' is neither a built-in detector (cms) nor a settings file", name_or_path);
  if (!(text ? settings_read_text(name_or_path, text, take, &parser, error)
             : settings_read_file(name_or_path, take, &parser, error)))
    return false;
  return check_complete(&parser, error) || fail(error, "%s: %s", name_or_path, error->text);
}

static void print_settings(const Setting *table, size_t count, const void *source, const char *section,
                           Buffer *text) {
  for (size_t i = 0; i < count; i++) {
    if (strcmp(table[i].section, section) != 0)
      buffer_print(text, "\n[%s]\n", section = table[i].section);
    uint32_t bits;
    memcpy(&bits, (const char *)source + table[i].offset, sizeof bits);
    buffer_print(text, "%s = %.9g\n", table[i].key, table[i].whole ? (double)bits : (double)bits_float(bits));
  }
}

static void print_modules(const ModuleSet *set, const char *key, Buffer *text) {
  for (uint32_t first = 0, end = 0; first < MOST_MODULES; first = ++end) {
    while (end < MOST_MODULES && module_set_has(set, end))
      end++;
    if (end > first)
      buffer_print(text, "%s = %u-%u\n", key, first, end - 1);
  }
}

void settings_print(const Detector *detector, Buffer *text) {
  buffer_print(text, "[detector]\nbase = cms\n"); // supplies the settings that a later release adds
  print_settings(detector_settings, COUNT_OF(detector_settings), detector, "detector", text);
  for (uint32_t l = 0; l < detector->layer_count; l++) {
    const Layer *layer = &detector->layers[l];
    buffer_print(text, "\n[layer %u]\nshape = %s\n", l, layer->is_disk ? "disk" : "barrel");
    print_settings(layer_settings, COUNT_OF(layer_settings), layer, "layer", text);
    buffer_print(text, "[inward]\n%u =", l);
    for (uint32_t next = 0; next < l; next++)
      if (layer->inward >> next & 1)
        buffer_print(text, " %u", next);
    buffer_print(text, "\n");
  }
  buffer_print(text, "\n[modules]\n");
  print_modules(&detector->dead_modules, "dead", text);
  print_modules(&detector->bridged_modules, "bridged", text);
  for (uint32_t p = 0; p < detector->seed_pair_count; p++) {
    const SeedPair *pair = &detector->seed_pairs[p];
    if (p == 0 || pair->pass != pair[-1].pass)
      buffer_print(text, "\n[pass %u]\n", pair->pass + 1);
    buffer_print(text, "pair = %u %u %.9g %.9g\n", pair->inner, pair->outer, (double)pair->min_pt,
                 (double)pair->max_zip);
  }
}
