#include "detector/cms_write.h"

#include "detector/cms_layout.h"

static uint8_t *add_file(Sources *files, const char *name, size_t size) {
  Buffer *file = sources_add(files, name);
  memset(buffer_reserve(file, size), 0, size);
  file->size = size;
  return file->bytes;
}

static void put_word(uint8_t *at, uint32_t word) {
  memcpy(at, &word, sizeof word);
}

static void write_geometry(const Detector *detector, uint8_t *file) {
  const Module *modules = detector_modules(detector);
  float sizes[] = {modules[0].frame.thickness, modules[CMS_MODULES - 1].frame.thickness,
                   detector->axes[0].pitch, detector->axes[1].pitch};
  memcpy(file, sizes, sizeof sizes);
  put_word(file + GEOMETRY_COUNT, CMS_MODULES);
  for (size_t m = 0; m < CMS_MODULES; m++) {
    const Module *module = &modules[m];
    uint8_t *at = file + GEOMETRY_MODULES + m * GEOMETRY_MODULE_BYTES;
    uint32_t layer = module->frame.layer;
    put_word(at, (uint32_t)(layer < 4) | (uint32_t)(module->centre[2] > 0) << 8 |
                     (layer < 4 ? layer + 1 : (layer - 4) % 3 + 1) << 16);
    for (size_t axis = 0; axis < 2; axis++) {
      put_word(at + MODULE_SHIFTS + 4 * axis, float_bits(module->axes[axis].shift));
      put_word(at + MODULE_WIDTHS + 4 * axis, float_bits(module->axes[axis].lorentz_width));
      put_word(at + MODULE_ORIGIN + 4 * axis, float_bits(module->axes[axis].origin));
      memcpy(at + MODULE_ERRORS + 12 * axis, module->axes[axis].errors, 12);
      memcpy(at + MODULE_AXES + 12 * axis, axis ? module->frame.v : module->frame.u, 12);
    }
    put_word(at + MODULE_ORIGIN + 8, float_bits(-module->frame.thickness / module->depth_per_reach));
    memcpy(at + MODULE_CENTRE, module->centre, 12);
  }
}

// With a detector id of 1, only the modules of layer 0 count as turned.
static void write_cabling(const Detector *detector, uint8_t *file) {
  for (size_t slot = 1; slot < CABLING_SLOTS; slot++) {
    uint32_t chip = detector->cms.chips[cms_cabling_chip(slot)];
    put_word(file + CABLING_IDS + 4 * slot, (chip & CHIP_CABLED) != 0);
    put_word(file + CABLING_PLACES + 4 * slot,
             (chip >> CHIP_PLACE_SHIFT & 15) ^ (chip & CHIP_LAYER1 ? 8 : 0));
    put_word(file + CABLING_MODULES + 4 * slot, chip & 0xffff);
    file[CABLING_BAD + slot] = (chip & CHIP_MASKED) != 0;
  }
}

static void write_gains(const Detector *detector, uint8_t *file) {
  const CmsCalibration *codes = &detector->cms.calibration;
  for (uint32_t m = 0; m < CMS_MODULES; m++)
    memcpy(file + GAIN_RANGES + (size_t)m * GAIN_RANGE_BYTES,
           (uint32_t[]){m * 4 * CMS_COLUMNS, (m + 1) * 4 * CMS_COLUMNS, CMS_COLUMNS}, GAIN_RANGE_BYTES);
  float scales[] = {codes->least_pedestal, codes->least_pedestal + 253 * codes->pedestal_step,
                    codes->least_gain,     codes->least_gain + 253 * codes->gain_step,
                    codes->pedestal_step,  codes->gain_step};
  uint32_t counts[] = {CMS_CHIP_ROWS, 253, codes->dead_code, codes->noisy_code,
                       4 * CMS_MODULES * CMS_COLUMNS};
  memcpy(file + GAIN_SCALES, scales, sizeof scales);
  memcpy(file + GAIN_SCALES + sizeof scales, counts, sizeof counts);
  memcpy(file + GAIN_CODES, detector_gains(detector), counts[4]);
}

void cms_write_conditions(const Detector *detector, Sources *files) {
  write_geometry(detector, add_file(files, "cpefast.bin",
                                    GEOMETRY_MODULES + (size_t)CMS_MODULES * GEOMETRY_MODULE_BYTES));
  write_cabling(detector, add_file(files, "cablingMap.bin", CABLING_SKIP));
  write_gains(detector, add_file(files, "gain.bin", GAIN_CODES + (size_t)4 * CMS_MODULES * CMS_COLUMNS));
  uint8_t *beam = add_file(files, "beamspot.bin", BEAM_BYTES);
  memcpy(beam, detector->beam, sizeof detector->beam);
  memcpy(beam + BEAM_SLOPES, detector->beam_slopes, sizeof detector->beam_slopes);
  uint32_t ids[1 + CMS_FEDS] = {0};
  for (uint32_t fed = 0; fed < CMS_FEDS; fed++)
    if (detector->cms.is_pixel_fed[fed])
      ids[++ids[0]] = CMS_FIRST_FED + fed;
  buffer_append(sources_add(files, "fedIds.bin"), ids, 4 * (1 + (size_t)ids[0]));
}
