#include "detector/cms.h"

Detector *cms_allocate(void) {
  size_t modules_at = (sizeof(Detector) + 63) / 64 * 64, gains_at = modules_at + CMS_MODULES * sizeof(Module);
  size_t bytes = gains_at + (size_t)CMS_MODULES * CMS_COLUMNS * sizeof(uint32_t);
  Detector *detector = allocate(bytes, 1);
  detector->bytes = bytes;
  detector->modules_at = modules_at;
  detector->gains_at = gains_at;
  detector->module_count = CMS_MODULES;
  detector->axes[0] = (SensorAxis){CMS_ROWS, CMS_CHIP_ROWS, false, 0.01f, 0.0050f};
  detector->axes[1] = (SensorAxis){CMS_COLUMNS, CMS_CHIP_COLUMNS, true, 0.015f, 0.0085f};
  return detector;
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
