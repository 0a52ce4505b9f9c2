// Reads the conditions of a pixeltrack-standalone data directory. Each file's size is checked before its
// contents, and each index before its use.
#include "detector/cms_layout.h"

#include "base/buffer.h"
#include "base/system.h"
#include "detector/module.h"

enum { MOST_FILE_BYTES = 64 << 20 };

static uint32_t word_at(const Buffer *file, size_t at) {
  uint32_t word;
  memcpy(&word, file->bytes + at, sizeof word);
  return word;
}

static float float_at(const Buffer *file, size_t at) {
  return bits_float(word_at(file, at));
}

static bool holds(const Buffer *file, size_t bytes, Error *error) {
  return file->size >= bytes || fail(error, "cut short: it has %zu bytes and needs %zu", file->size, bytes);
}

static bool read_fed_ids(Detector *detector, const Buffer *file, Error *error) {
  if (!holds(file, 4, error) || !holds(file, 4 + 4 * (size_t)word_at(file, 0), error))
    return false;
  for (size_t i = 0; i < word_at(file, 0); i++) {
    uint32_t id = word_at(file, 4 + 4 * i);
    if (id - CMS_FIRST_FED >= CMS_FEDS)
      return fail(error, "FED id %u is outside %d to %d", id, CMS_FIRST_FED, CMS_FIRST_FED + CMS_FEDS - 1);
    detector->cms.is_pixel_fed[id - CMS_FIRST_FED] = true;
  }
  return word_at(file, 0) > 0 || fail(error, "it lists no FED");
}

static bool read_beam_spot(Detector *detector, const Buffer *file, Error *error) {
  if (!holds(file, BEAM_BYTES, error))
    return false;
  const float *at = detector->beam, *slopes = detector->beam_slopes;
  if (at[0] != 0 || at[1] != 0 || at[2] != 0 || slopes[0] != 0 || slopes[1] != 0)
    return true; // the settings' [beam] takes its place
  for (size_t k = 0; k < 3; k++) {
    detector->beam[k] = float_at(file, 4 * k);
    if (!(fabsf(detector->beam[k]) < 50))
      return fail(error, "the beam spot's %c is %g cm", "xyz"[k], (double)detector -> beam[k]);
  }
  for (size_t k = 0; k < 2; k++) {
    detector->beam_slopes[k] = float_at(file, BEAM_SLOPES + 4 * k);
    if (!(fabsf(detector->beam_slopes[k]) <= 0.01f))
      return fail(error, "the beam's d%c/dz is %g", "xy"[k], (double)detector -> beam_slopes[k]);
  }
  return true;
}

static bool read_module(Module *module, const Buffer *file, size_t at, Error *error) {
  bool is_barrel = file->bytes[at], at_positive_z = file->bytes[at + 1];
  uint32_t number = word_at(file, at) >> 16;
  if (number < 1 || number > (is_barrel ? 4U : 3U))
    return fail(error, "there is no %s %u", is_barrel ? "barrel layer" : "disk", number);
  module->frame.layer = number - 1 + (is_barrel ? 0 : at_positive_z ? 4 : 7);
  module->frame.thickness = float_at(file, is_barrel ? 0 : 4);
  module->depth_per_reach = module->frame.thickness / -float_at(file, at + MODULE_ORIGIN + 8);
  for (size_t axis = 0; axis < 2; axis++) {
    module->axes[axis].shift = float_at(file, at + MODULE_SHIFTS + 4 * axis);
    module->axes[axis].lorentz_width = float_at(file, at + MODULE_WIDTHS + 4 * axis);
    module->axes[axis].origin = float_at(file, at + MODULE_ORIGIN + 4 * axis);
    memcpy(module->axes[axis].errors, file->bytes + at + MODULE_ERRORS + 12 * axis,
           sizeof module->axes[axis].errors);
  }
  memcpy(module->centre, file->bytes + at + MODULE_CENTRE, sizeof module->centre);
  memcpy(module->frame.u, file->bytes + at + MODULE_AXES, sizeof module->frame.u);
  memcpy(module->frame.v, file->bytes + at + MODULE_AXES + 12, sizeof module->frame.v);
  return true;
}

static bool read_geometry(Detector *detector, const Buffer *file, Error *error) {
  if (!holds(file, GEOMETRY_MODULES, error))
    return false;
  if (word_at(file, GEOMETRY_COUNT) != CMS_MODULES)
    return fail(error, "it has %u modules, not the %d of the Phase-1 detector", word_at(file, GEOMETRY_COUNT),
                CMS_MODULES);
  if (!holds(file, GEOMETRY_MODULES + (size_t)GEOMETRY_MODULE_BYTES * CMS_MODULES, error))
    return false;
  for (size_t k = 0; k < 4; k++)
    if (!(float_at(file, 4 * k) >= 1e-4f && float_at(file, 4 * k) <= 0.1f))
      return fail(error, "a thickness or pitch of %g cm is out of range", (double)float_at(file, 4 * k));
  cms_set_pitches(detector, float_at(file, 8), float_at(file, 12));
  for (size_t m = 0; m < CMS_MODULES; m++)
    if (!read_module(&block_modules(detector)[m], file, GEOMETRY_MODULES + m * GEOMETRY_MODULE_BYTES,
                     error) ||
        !module_check(&block_modules(detector)[m], error))
      return fail(error, "module %zu: %s", m, error->text);
  return true;
}

static bool read_cabling(Detector *detector, const Buffer *file, Error *error) {
  if (!holds(file, CABLING_SKIP, error) ||
      !holds(file, CABLING_SKIP + (size_t)word_at(file, CABLING_SKIP_COUNT), error))
    return false;
  uint32_t cabled = 0;
  for (size_t slot = 1; slot < CABLING_SLOTS; slot++) {
    uint32_t id = word_at(file, CABLING_IDS + 4 * slot), place = word_at(file, CABLING_PLACES + 4 * slot),
             module = word_at(file, CABLING_MODULES + 4 * slot);
    if (id == 0 || id == 9999)
      continue;
    if (module >= CMS_MODULES || place >= CMS_MODULE_CHIPS)
      return fail(error, "slot %zu names chip %u of module %u, which does not exist", slot, place, module);
    uint32_t layer = block_modules(detector)[module].frame.layer;
    bool turned = layer == 0 || (layer < 4 && (id >> 2 & 0x3ff) >= 5);
    bool masked = file->bytes[CABLING_BAD + slot] ||
                  (slot < word_at(file, CABLING_SKIP_COUNT) && file->bytes[CABLING_SKIP + slot]);
    cms_connect_chip(detector, cms_cabling_chip(slot), module, turned ? place ^ 8 : place, masked);
    cabled++;
  }
  return cabled > 0 || fail(error, "no chip is cabled");
}

static bool read_gains(Detector *detector, const Buffer *file, Error *error) {
  if (!holds(file, GAIN_CODES, error) ||
      !holds(file, GAIN_CODES + (size_t)word_at(file, GAIN_CODE_BYTES), error))
    return false;
  for (size_t k = 0; k < 6; k++)
    if (!(fabsf(float_at(file, GAIN_SCALES + 4 * k)) < 1e6f))
      return fail(error, "a pedestal or gain limit is %g", (double)float_at(file, GAIN_SCALES + 4 * k));
  if (word_at(file, GAIN_SCALES + 24) != CMS_CHIP_ROWS)
    return fail(error, "it has gains for blocks of %u rows, not %d", word_at(file, GAIN_SCALES + 24),
                CMS_CHIP_ROWS);
  CmsCalibration *calibration = &detector->cms.calibration;
  calibration->least_pedestal = float_at(file, GAIN_SCALES);
  calibration->least_gain = float_at(file, GAIN_SCALES + 8);
  calibration->pedestal_step = float_at(file, GAIN_SCALES + 16);
  calibration->gain_step = float_at(file, GAIN_SCALES + 20);
  calibration->dead_code = word_at(file, GAIN_SCALES + 32);
  calibration->noisy_code = word_at(file, GAIN_SCALES + 36);
  for (size_t m = 0; m < CMS_MODULES; m++) {
    size_t at = GAIN_RANGES + m * GAIN_RANGE_BYTES, first = word_at(file, at), end = word_at(file, at + 4);
    if (word_at(file, at + 8) != CMS_COLUMNS || end > word_at(file, GAIN_CODE_BYTES) ||
        first + 4 * (size_t)CMS_COLUMNS > end)
      return fail(error, "module %zu: bytes %zu to %zu cannot hold the gains of its %d columns", m, first,
                  end, CMS_COLUMNS);
    size_t stride = (end - first) / CMS_COLUMNS;
    for (size_t column = 0; column < CMS_COLUMNS; column++)
      cms_gains(detector)[m * CMS_COLUMNS + column] = word_at(file, GAIN_CODES + first + column * stride);
  }
  return true;
}

bool cms_read_conditions(Detector *detector, const char *folder, Sources *sources, Error *error) {
  static const struct {
    const char *name;
    bool (*read)(Detector *, const Buffer *, Error *);
  } files[] = {{"cpefast.bin", read_geometry}, // before the cabling, which needs the layers
               {"beamspot.bin", read_beam_spot},
               {"fedIds.bin", read_fed_ids},
               {"cablingMap.bin", read_cabling},
               {"gain.bin", read_gains}};
  bool ok = true;
  for (size_t i = 0; ok && i < COUNT_OF(files); i++) {
    Path path = path_join(folder, files[i].name);
    Buffer *file = sources_add(sources, files[i].name);
    ok = buffer_read_file(file, path.text, MOST_FILE_BYTES, error) &&
         (files[i].read(detector, file, error) || fail(error, "%s: %s", path.text, error->text));
  }
  return ok;
}
