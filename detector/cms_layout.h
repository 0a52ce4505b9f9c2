// Where things lie in the files of a pixeltrack-standalone data directory, in bytes.
#ifndef DETECTOR_CMS_LAYOUT_H
#define DETECTOR_CMS_LAYOUT_H

#include "detector/cms.h"

// cpefast.bin: two thicknesses, two pitches and the count; then the modules.
enum { GEOMETRY_COUNT = 16, GEOMETRY_MODULES = 20, GEOMETRY_MODULE_BYTES = 112 };
enum {
  MODULE_SHIFTS = 12,
  MODULE_WIDTHS = 20,
  MODULE_ORIGIN = 28,
  MODULE_ERRORS = 40,
  MODULE_CENTRE = 64,
  MODULE_AXES = 76
};

// beamspot.bin
enum { BEAM_SLOPES = 24, BEAM_BYTES = 44 };

// cablingMap.bin: six arrays of words and two of flags, with an entry for each slot. Slot 0 is no chip's.
enum {
  CABLING_SLOTS = CMS_FEDS * CMS_USED_LINKS * CMS_LINK_CHIPS,
  CABLING_IDS = 3 * 4 * CABLING_SLOTS,
  CABLING_PLACES = 4 * 4 * CABLING_SLOTS,
  CABLING_MODULES = 5 * 4 * CABLING_SLOTS,
  CABLING_BAD = 6 * 4 * CABLING_SLOTS,
  CABLING_SKIP_COUNT = CABLING_BAD + CABLING_SLOTS + 128,
  CABLING_SKIP = CABLING_SKIP_COUNT + 4,
};

// The place in CmsReadout.chips of the chip in a slot.
static inline uint32_t cms_cabling_chip(size_t slot) {
  uint32_t index = (uint32_t)slot - 1, link = index / CMS_LINK_CHIPS;
  return cms_chip_slot(link / CMS_USED_LINKS, link % CMS_USED_LINKS + 1, index % CMS_LINK_CHIPS + 1);
}

// gain.bin: each module's range of codes; the scales; the codes.
enum {
  GAIN_RANGES = 8,
  GAIN_RANGE_BYTES = 12,
  GAIN_SCALES = GAIN_RANGES + 2000 * GAIN_RANGE_BYTES,
  GAIN_CODE_BYTES = GAIN_SCALES + 40,
  GAIN_CODES = GAIN_CODE_BYTES + 4,
};

#endif
