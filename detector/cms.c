#include "detector/cms.h"

void cms_prepare(Detector **detector) {
  BLOCK_ADD(detector, modules_at, Module, CMS_MODULES);
  BLOCK_ADD(detector, gains_at, uint32_t, CMS_MODULES * CMS_COLUMNS);
  (*detector)->module_count = CMS_MODULES;
  cms_set_pitches(*detector, 0.01f, 0.015f);
}

void cms_set_pitches(Detector *detector, float of_rows, float of_columns) {
  detector->axes[0] = (SensorAxis){CMS_ROWS, CMS_CHIP_ROWS, false, of_rows, 0.0050f / of_rows};
  detector->axes[1] = (SensorAxis){CMS_COLUMNS, CMS_CHIP_COLUMNS, true, of_columns, 0.0085f / of_columns};
  for (Module *module = block_modules(detector); module < block_modules(detector) + CMS_MODULES; module++) {
    module->pixels = CMS_COLUMNS << 16 | CMS_ROWS;
    module->pitches[0] = of_rows;
    module->pitches[1] = of_columns;
  }
}

void cms_connect_chip(Detector *detector, uint32_t slot, uint32_t module, uint32_t place, bool masked) {
  uint32_t *chips = detector->cms.chips;
  chips[slot] = module | place << CHIP_PLACE_SHIFT | CHIP_CABLED | (masked ? CHIP_MASKED : 0) |
                (detector_modules(detector)[module].frame.layer == 0 ? CHIP_LAYER1 : 0);
  for (uint32_t other = 0; other < CMS_LINK_CHIPS; other++)
    chips[slot - slot % CMS_LINK_CHIPS + other] |= CHIP_LINK_CABLED;
}

void cms_mask_dead_modules(Detector *detector) {
  bool alive[CMS_MODULES] = {false};
  for (uint32_t *chip = detector->cms.chips; chip < detector->cms.chips + COUNT_OF(detector->cms.chips);
       chip++) {
    if (!(*chip & CHIP_CABLED))
      continue;
    *chip |= module_set_has(&detector->dead_modules, *chip & 0xffff) ? CHIP_MASKED : 0;
    alive[*chip & 0xffff] |= !(*chip & CHIP_MASKED);
  }
  for (uint32_t m = 0; m < CMS_MODULES; m++)
    detector->dead_modules.bits[m / 32] |= (uint32_t)!alive[m] << m % 32;
}
