#include "sim/pack.h"

#include "detector/cms.h"
#include "reco/unpack_cms.h"

#include <stdlib.h>

void packer_start(Packer *packer, const Detector *detector) {
  size_t chips = (size_t)detector->module_count * CMS_MODULE_CHIPS;
  *packer = (Packer){.detector = detector, .slots = allocate(chips, sizeof(uint32_t))};
  memset(packer->slots, 0xff, chips * sizeof(uint32_t));
  for (uint32_t slot = 0; slot < COUNT_OF(detector->cms.chips); slot++) {
    uint32_t chip = detector->cms.chips[slot];
    if (chip & CHIP_CABLED)
      packer->slots[(chip & 0xffff) * CMS_MODULE_CHIPS + (chip >> CHIP_PLACE_SHIFT & 15)] = slot;
  }
}

void packer_free(Packer *packer) {
  for (size_t fed = 0; fed < CMS_FEDS; fed++)
    buffer_free(&packer->words[fed]);
  free(packer->slots);
}

bool packer_add(Packer *packer, uint32_t module, uint32_t row, uint32_t column, float electrons) {
  const Detector *detector = packer->detector;
  bool lower = row < CMS_CHIP_ROWS;
  uint32_t along = lower ? CMS_COLUMNS - 1 - column : column, chip_row = lower ? row : CMS_ROWS - 1 - row;
  uint32_t slot = packer->slots[module * CMS_MODULE_CHIPS + along / CMS_CHIP_COLUMNS + (lower ? 0 : 8)],
           chip_column = along % CMS_CHIP_COLUMNS;
  if (slot == NONE)
    return false;
  bool layer1 = detector->cms.chips[slot] & CHIP_LAYER1;
  uint32_t codes = calibration_codes(detector_gains(detector)[module * CMS_COLUMNS + column], row);
  Response response = calibration_response(detector->cms.calibration, codes, layer1);
  float adc = (electrons - response.offset) / (response.factor * response.gain) + response.pedestal;
  uint32_t address = layer1 ? chip_column << 7 | chip_row
                            : chip_column / 2 << 8 | (2 * (CMS_CHIP_ROWS - chip_row) + chip_column % 2);
  uint32_t word = slot / CMS_LINK_CHIPS % CMS_LINKS << 26 | (slot % CMS_LINK_CHIPS + 1) << 21 | address << 8 |
                  (uint32_t)clamp_f(adc + 0.5f, 0, 255);
  buffer_append(&packer->words[slot / CMS_LINK_CHIPS / CMS_LINKS], &word, sizeof word);
  return true;
}

void packer_finish(Packer *packer, uint32_t event_number, Buffer *raw) {
  const uint8_t *is_pixel_fed = packer->detector->cms.is_pixel_fed;
  uint32_t fragments = 0, padding = 0;
  for (size_t fed = 0; fed < CMS_FEDS; fed++)
    fragments += is_pixel_fed[fed];
  buffer_append(raw, &fragments, sizeof fragments);
  for (uint32_t fed = 0; fed < CMS_FEDS; fed++) {
    Buffer *words = &packer->words[fed];
    buffer_append(words, &padding, words->size % 8);
    uint32_t id = CMS_FIRST_FED + fed, bytes = (uint32_t)words->size + 16;
    uint32_t head[] = {id, bytes, id << 8, (uint32_t)CMS_HEADER_MARKER << 28 | (event_number & 0xffffff)};
    uint32_t tail[] = {0, (uint32_t)CMS_TRAILER_MARKER << 28 | bytes / 8};
    if (is_pixel_fed[fed]) {
      buffer_append(raw, head, sizeof head);
      buffer_append(raw, words->bytes, words->size);
      buffer_append(raw, tail, sizeof tail);
    }
    words->size = 0;
  }
}
