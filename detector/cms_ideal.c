// An ideal detector like that of CMS: the same layers, module counts and sensors, in perfect positions, with
// equal gains everywhere and a regular cabling.
#include "detector/cms.h"
#include "detector/module.h"

enum { LADDER_MODULES = 8, PIXEL_FEDS = 108 };

static Module *place(Module *module, uint32_t layer, float r, float phi, float z) {
  *module =
      (Module){.frame = {.thickness = 0.0285f, .layer = layer},
               .centre = {r * cosf(phi), r * sinf(phi), z},
               .axes = {{.errors = {0.0005f, 0.0014f, 0.0040f}}, {.errors = {0.0012f, 0.0030f, 0.0070f}}}};
  return module;
}

// Ladders lie in turn inside and outside the layer's radius, so that they overlap.
static Module *make_barrel(Module *module, uint32_t layer, uint32_t ladders, float radius) {
  for (uint32_t ladder = 0; ladder < ladders; ladder++) {
    float phi = TWO_PI_F * ((float)ladder + 0.5f) / (float)ladders;
    for (int k = 0; k < LADDER_MODULES; k++, module++) {
      place(module, layer, radius + (ladder % 2 ? -0.17f : 0.17f), phi, 6.7f * ((float)k - 3.5f));
      module->frame.u[0] = sinf(phi);
      module->frame.u[1] = -cosf(phi);
      module->frame.v[2] = -1;
      module->axes[0].lorentz_width = -0.009f;
      module->axes[0].shift = 0.5f * module->axes[0].lorentz_width;
    }
  }
  return module;
}

// Blades are turned like a turbine's, which shares charge between rows, and lean towards the collisions.
static Module *make_ring(Module *module, uint32_t layer, uint32_t count, float radius, float z, float lean) {
  const float turn = 0.35f, side = z > 0 ? 1 : -1;
  for (uint32_t k = 0; k < count; k++, module++) {
    float phi = TWO_PI_F * ((float)k + 0.25f) / (float)count, c = cosf(phi), s = sinf(phi);
    place(module, layer, radius, phi, z + (k % 2 ? 0.6f : -0.6f) * side);
    float v[3] = {c * cosf(lean), s * cosf(lean), -side * sinf(lean)};
    float normal[3] = {c * sinf(lean), s * sinf(lean), side * cosf(lean)}, tangent[3] = {-s, c, 0};
    for (int i = 0; i < 3; i++) {
      module->frame.u[i] = tangent[i] * cosf(turn) + normal[i] * sinf(turn);
      module->frame.v[i] = v[i];
    }
  }
  return module;
}

// Modules are dealt out to the FEDs in turn. Inner layers, with more hits, have fewer chips on a link.
static void make_cabling(Detector *detector) {
  uint32_t links_used[PIXEL_FEDS] = {0};
  for (uint32_t m = 0; m < CMS_MODULES; m++) {
    uint32_t fed = m % PIXEL_FEDS, layer = block_modules(detector)[m].frame.layer;
    uint32_t link_chips = layer == 0 ? 2 : layer == 1 ? 4 : 8;
    detector->cms.is_pixel_fed[fed] = true;
    for (uint32_t chip = 0; chip < CMS_MODULE_CHIPS; chip++) {
      links_used[fed] += chip % link_chips == 0;
      cms_connect_chip(detector, cms_chip_slot(fed, links_used[fed], chip % link_chips + 1), m, chip, false);
    }
  }
}

void cms_make_ideal(Detector *detector) {
  static const uint32_t ladders[] = {12, 28, 44, 64};
  static const float radii[] = {2.9f, 6.8f, 10.9f, 16.0f}, disks[] = {32.0f, 39.5f, 49.0f};
  Module *module = block_modules(detector);
  for (uint32_t l = 0; l < 4; l++)
    module = make_barrel(module, l, ladders[l], radii[l]);
  for (uint32_t l = 4; l < 10; l++) {
    float side = l < 7 ? 1 : -1, z = disks[(l - 4) % 3];
    module = make_ring(module, l, 44, 7.8f, side * (z + 0.9f), 0.2f);
    module = make_ring(module, l, 68, 12.8f, side * (z - 0.9f), 0);
  }
  for (uint32_t m = 0; m < CMS_MODULES; m++)
    module_locate_origin(&block_modules(detector)[m]);
  cms_set_pitches(detector, detector->axes[0].pitch, detector->axes[1].pitch);
  make_cabling(detector);

  CmsCalibration *calibration = &detector->cms.calibration;
  calibration->pedestal_step = 1;
  calibration->gain_step = 0.04f;
  calibration->dead_code = 255;
  calibration->noisy_code = 254;
  for (size_t i = 0; i < (size_t)CMS_MODULES * CMS_COLUMNS; i++)
    cms_gains(detector)[i] = (16 << 8 | 75) * 0x10001; // a pedestal of 16 and a gain of 3, in both halves
}
