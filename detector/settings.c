#include "detector/settings.h"

#include "base/settings_file.h"
#include "detector/setting_tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
  Detector *detector;
  bool started, pairs_from_base;
  Pass own_passes[MOST_PASSES]; // without what the base has set
} Parser;

extern const char cms_ini[], its_ini[], trackml_ini[];

static const char *const built_in_names[] = {"cms", "its", "trackml"};
static const char *const built_in_texts[] = {cms_ini, its_ini, trackml_ini};

// Counted from 1; 0 for any other name.
static uint32_t built_in_number(const char *name) {
  for (uint32_t i = 0; i < COUNT_OF(built_in_names); i++)
    if (strcasecmp(name, built_in_names[i]) == 0)
      return i + 1;
  return 0;
}

const char *settings_built_in(const char *name) {
  uint32_t number = built_in_number(name);
  return number ? built_in_texts[number - 1] : NULL;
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
  for (uint32_t l = first; l <= last; l++)
    if (!setting_store(&layer_settings, &parser->detector->layers[l], "layer", key, value, error))
      return false;
  return true;
}

static bool take_inward(Detector *detector, const char *key, const char *value, Error *error) {
  uint32_t from, to;
  if (!read_layer(key, &from, error))
    return false;
  Layer *layer = &detector->layers[from];
  Words words;
  split(&words, value, " \t,");
  layer->inward = layer->skips = 0;
  uint32_t *set = &layer->inward;
  for (size_t i = 0; i < words.count; i++) {
    if (strcasecmp(words.of[i], "else") == 0) {
      set = &layer->skips;
      continue;
    }
    if (!read_layer(words.of[i], &to, error))
      return false;
    if (to >= from)
      return fail(error, "layer %u cannot lie inward of layer %u: number the layers from the beam outwards",
                  to, from);
    *set |= 1U << to;
  }
  layer->skips &= ~layer->inward;
  return layer->inward || !layer->skips || fail(error, "a layer has to come before 'else'");
}

static bool take_pair(Parser *parser, uint32_t pass, const char *value, Error *error) {
  Detector *detector = parser->detector;
  if (parser->pairs_from_base) { // a file's own passes replace its base's
    detector->seed_pair_count = detector->pass_count = 0;
    memcpy(detector->passes, parser->own_passes, sizeof detector->passes);
  }
  parser->pairs_from_base = false;
  Words words;
  split(&words, value, " \t,");
  if (words.count != 4)
    return fail(
        error,
        "a pair is four numbers, with decimal points: inner layer, outer layer, least pT, greatest |zip|");
  SeedPair pair;
  double min_pt, max_zip;
  if (!read_layer(words.of[0], &pair.inner, error) || !read_layer(words.of[1], &pair.outer, error) ||
      !setting_number("the least pT", words.of[2], 0.01, 100, false, &min_pt, error) ||
      !setting_number("the greatest |zip|", words.of[3], 0.1, 100, false, &max_zip, error))
    return false;
  if (pair.inner >= pair.outer)
    return fail(error, "a pair's inner layer must have the lower number");
  if (detector->seed_pair_count == MOST_SEED_PAIRS)
    return fail(error, "more than %d pairs", MOST_SEED_PAIRS);
  pair.pass = pass;
  pair.min_pt = (float)min_pt;
  pair.max_zip = (float)max_zip;
  detector->seed_pairs[detector->seed_pair_count++] = pair;
  detector->pass_count = max_u32(detector->pass_count, pair.pass + 1);
  return true;
}

static bool take_pass(Parser *parser, const char *number, const char *key, const char *value, Error *error) {
  double counted;
  if (!setting_number("a pass", number, 1, MOST_PASSES, true, &counted, error))
    return false;
  uint32_t pass = (uint32_t)counted - 1;
  if (strcmp(key, "pair") == 0)
    return take_pair(parser, pass, value, error);
  return setting_store(&pass_settings, &parser->detector->passes[pass], "pass", key, value, error) &&
         (!parser->pairs_from_base ||
          setting_store(&pass_settings, &parser->own_passes[pass], "pass", key, value, error));
}

// Modules and ranges of them, such as "7 96-319". Each line adds to the set.
static bool take_modules(ModuleRanges *ranges, const char *value, Error *error) {
  Words words, ends;
  split(&words, value, " \t,");
  for (size_t i = 0; i < words.count; i++) {
    split(&ends, words.of[i], "-");
    double first, last;
    if (ends.count < 1 || ends.count > 2 || words.of[i][0] == '-')
      return fail(error, "'%s' is not a module, or a range such as 96-319", words.of[i]);
    if (!setting_number("a module", ends.of[0], 0, INT32_MAX, true, &first, error) ||
        !setting_number("the end of a range", ends.of[ends.count - 1], first, INT32_MAX, true, &last, error))
      return false;
    if (ranges->count == MOST_MODULE_RANGES)
      return fail(error, "more than %d modules and ranges", MOST_MODULE_RANGES);
    ranges->ends[ranges->count][0] = (uint32_t)first;
    ranges->ends[ranges->count++][1] = (uint32_t)last;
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
    parser->detector->base = built_in_number(value);
    return parser->pairs_from_base = settings_read_text(value, settings_built_in(value), take, parser, error);
  }
  if (strncmp(section, "layer", 5) == 0)
    return take_layer(parser, section + 5, key, value, error);
  if (strcmp(section, "modules") == 0 && (strcmp(key, "dead") == 0 || strcmp(key, "bridged") == 0))
    return take_modules(*key == 'd' ? &parser->detector->dead_ranges : &parser->detector->bridged_ranges,
                        value, error);
  if (strcmp(section, "inward") == 0)
    return take_inward(parser->detector, key, value, error);
  if (strncmp(section, "pass", 4) == 0)
    return take_pass(parser, section + 4, key, value, error);
  return setting_store(&detector_settings, parser->detector, section, key, value, error);
}

static bool check_complete(const Detector *detector, Error *error) {
  const Setting *lacking = setting_lacking(&detector_settings, detector);
  if (lacking)
    return fail(error, "[%s] lacks %s; to change only some settings, start with [detector] and base = cms",
                lacking->section, lacking->key);
  for (uint32_t l = 0; l < detector->layer_count; l++) {
    if ((lacking = setting_lacking(&layer_settings, &detector->layers[l])))
      return fail(error, "[layer %u] lacks %s", l, lacking->key);
    if (detector->layers[l].pairs_overlaps && !detector->layers[l].is_disk)
      return fail(error, "[layer %u] can pair its overlaps only if it is a disk", l);
  }
  for (uint32_t p = 0; p < detector->seed_pair_count; p++)
    if (detector->seed_pairs[p].outer >= detector->layer_count)
      return fail(error, "a pair names layer %u, which has no [layer] section",
                  detector->seed_pairs[p].outer);
  for (uint32_t p = 0; p < detector->pass_count; p++) {
    if (detector->passes[p].finds_vertices && (p > 0 || detector->pass_count == 1))
      return fail(error, "only [pass 1] can find vertices, and another has to follow it");
    if (detector->passes[p].from_vertices && (p == 0 || !detector->passes[0].finds_vertices))
      return fail(error, "[pass %u] starts from vertices, which an earlier pass has to find", p + 1);
  }
  return detector->seed_pair_count > 0 || fail(error, "there is no [pass 1] with a pair of layers");
}

bool settings_load(Detector *detector, const char *name_or_path, Error *error) {
  Parser parser = {.detector = detector};
  settings_start(&detector_settings, detector);
  for (uint32_t l = 0; l < MOST_LAYERS; l++)
    settings_start(&layer_settings, &detector->layers[l]);
  for (uint32_t p = 0; p < MOST_PASSES; p++) {
    settings_start(&pass_settings, &detector->passes[p]);
    parser.own_passes[p] = detector->passes[p];
  }
  detector->base = built_in_number(name_or_path);
  const char *text = settings_built_in(name_or_path);
  if (!text && access(name_or_path, F_OK) != 0)
    return fail(error, "'%s' is neither a built-in detector (cms, its, trackml) nor a settings file",
                name_or_path);
  if (!(text ? settings_read_text(name_or_path, text, take, &parser, error)
             : settings_read_file(name_or_path, take, &parser, error)))
    return false;
  return check_complete(detector, error) || fail(error, "%s: %s", name_or_path, error->text);
}

static void print_modules(const ModuleRanges *ranges, const char *key, Buffer *text) {
  for (uint32_t r = 0; r < ranges->count; r++)
    buffer_print(text, "%s = %u-%u\n", key, ranges->ends[r][0], ranges->ends[r][1]);
}

static void print_layers(uint32_t layers, const char *before, Buffer *text) {
  for (; layers; layers &= layers - 1, before = "")
    buffer_print(text, "%s %d", before, __builtin_ctz(layers));
}

void settings_print(const Detector *detector, Buffer *text) {
  buffer_print(text, "[detector]\n");
  if (detector->base) // it supplies the settings that a later release adds
    buffer_print(text, "base = %s\n", built_in_names[detector->base - 1]);
  settings_list(&detector_settings, detector, "detector", text);
  for (uint32_t l = 0; l < detector->layer_count; l++) {
    const Layer *layer = &detector->layers[l];
    buffer_print(text, "\n[layer %u]\n", l);
    settings_list(&layer_settings, layer, "layer", text);
    buffer_print(text, "[inward]\n%u =", l);
    print_layers(layer->inward, "", text);
    print_layers(layer->skips, " else", text);
    buffer_print(text, "\n");
  }
  buffer_print(text, "\n[modules]\n");
  print_modules(&detector->dead_ranges, "dead", text);
  print_modules(&detector->bridged_ranges, "bridged", text);
  for (uint32_t p = 0; p < detector->seed_pair_count; p++) {
    const SeedPair *pair = &detector->seed_pairs[p];
    if (p == 0 || pair->pass != pair[-1].pass) {
      buffer_print(text, "\n[pass %u]\n", pair->pass + 1);
      settings_list(&pass_settings, &detector->passes[pair->pass], "pass", text);
    }
    buffer_print(text, "pair = %u %u %.9g %.9g\n", pair->inner, pair->outer, (double)pair->min_pt,
                 (double)pair->max_zip);
  }
}
