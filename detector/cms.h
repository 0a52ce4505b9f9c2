// The geometry, cabling and gains of the CMS Phase-1 pixel detector, from files or made up.
#ifndef DETECTOR_CMS_H
#define DETECTOR_CMS_H

#include "detector/block.h"
#include "detector/sources.h"

enum { CMS_MODULES = 1856, CMS_MODULE_CHIPS = 16, CMS_USED_LINKS = 48 };

// Adds the tables of modules and gains, and sets the sensors' layout.
void cms_prepare(Detector **detector);
void cms_set_pitches(Detector *detector, float of_rows, float of_columns);

static inline uint32_t *cms_gains(Detector *detector) {
  return (uint32_t *)detector_gains(detector);
}

// Connects the chip in a cms_chip_slot to a place on a module, whose layer must be set.
void cms_connect_chip(Detector *detector, uint32_t slot, uint32_t module, uint32_t place, bool masked);

// Masks the chips of dead modules, and counts as dead the modules that have no chip left.
void cms_mask_dead_modules(Detector *detector);

// Reads a pixeltrack-standalone data directory.
bool cms_read_conditions(Detector *detector, const char *folder, Sources *sources, Error *error);

void cms_make_ideal(Detector *detector);

#endif
