// Everything that reconstruction knows about a detector: geometry, calibration and cuts. A Detector and its
// tables form one block without pointers, so that it can be shared between processes and copied to a GPU.
// Lengths are in cm, momenta in GeV and angles in radians.
#ifndef RECO_CONDITIONS_H
#define RECO_CONDITIONS_H

#include "reco/maths.h"

enum {
  MOST_MODULES = 1 << 16,
  MOST_LAYERS = 32,
  MOST_SEED_PAIRS = 128,
  MOST_PASSES = 16,
  MOST_MODULE_RANGES = 1 << 13,
  MOST_TRACK_HITS = 16
};

#define LEAST_FIELD_TESLA 0.01f

enum { QUALITY_LOOSE, QUALITY_TIGHT, QUALITY_PURE, QUALITIES };

// What turns a cluster's extent and charges into a position along one side of a module.
typedef struct {
  float shift;         // by the Lorentz drift
  float lorentz_width; // the extent that the drift adds to a cluster
  float origin;        // where the detector's origin lies, in local coordinates
  float errors[3];     // for several pixels, one pixel and one wide pixel
} ModuleAxis;

typedef struct {
  float u[3], v[3]; // the directions of rising rows and columns
  float thickness;
  uint32_t layer;
} ModuleFrame;

typedef struct {
  ModuleFrame frame;
  float centre[3];
  float depth_per_reach; // thickness / distance of the origin from the module's plane, signed
  ModuleAxis axes[2];
  float material;  // its layer's
  uint32_t pixels; // its columns in the upper half, and its rows in the lower
  float pitches[2];
} Module;

// The pixels along one side of a module. Those at the border between two chips are twice as wide.
typedef struct {
  int32_t pixels, chip_pixels;
  int32_t wide_at_module_edge;
  float pitch;
  float edge_error; // in pitches
} SensorAxis;

// `common` is the detector's; axis 0 is along the rows, and 1 along the columns.
RECO_FN SensorAxis module_axis(SensorAxis common, const Module *module, int axis) {
  common.pixels = (int32_t)(module->pixels >> 16 * axis & 0xffff);
  common.pitch = module->pitches[axis];
  return common;
}

typedef struct {
  uint32_t first_module;
  uint32_t is_disk;
  uint32_t inward;         // bit l: a track's next hit towards the beam may lie on layer l
  uint32_t skips;          // or, in a pass that skips and failing those, on layer l
  uint32_t pairs_overlaps; // before tracks are sought (shadow.h)
  uint32_t min_charge;
  float material;                   // radiation lengths at normal incidence
  float inner_lever2;               // radiation lengths x r^2, summed over what a track crosses before it
  float max_dphi;                   // the widest half-window that a search on this layer may use
  float r_min, r_max, z_min, z_max; // the box around its sensors, relative to the beam
  // The search index (index.h): cells of `strips` in azimuth by up to `bins` in z, or in r on a disk.
  uint32_t strips, bins, first_cell;
  uint32_t own_bins; // 0 for as many as suit its length
} Layer;

// Two layers whose doublets start tracks.
typedef struct {
  uint32_t inner, outer, pass;
  float min_pt, max_zip;
} SeedPair;

// One round of seeding and fitting, on the hits that earlier ones have left.
typedef struct {
  uint32_t finds_vertices; // its triplets only show where the collisions are (seed_vertex.h)
  uint32_t from_vertices;  // its tracks come from those, rather than from anywhere along the beam
  uint32_t skips, least_hits;
  float own_tip, own_sigmas; // 0 for those of Tracking
  float tip, sigmas;         // that its windows allow for
  float min_pt;              // the least of its pairs'
} Pass;

typedef struct {
  float min_pt, max_tip, max_chi2_ndof;
} TrackCuts;

typedef struct {
  float field_tesla, curvature_per_inv_pt;
  float pipe_radius, pipe_material;
  float max_zip;
  float window_sigmas, window_resolution, window_tip, triplet_window_tip;
  float alignment_error;
  float hit_gain, hole_cost, end_cost, displaced_cost, stray_cost, soft_cost, shape_offset, shape_error,
      shape_cost;
  float usual_hits, crowd_cost;
  float max_scores[QUALITIES];
  float overlap_chi2, twin_chi2;
  TrackCuts tracks, triplets;
} Tracking;

typedef struct {
  float min_pt, max_score, max_error, max_tip_sigmas, bin_width, min_peak, max_chi2, min_tracks, tail_share,
      tail_reach;
  float min_share; // of all tracks, that a vertex needs beyond min_tracks
  float spread;    // of collisions across the beam; with 0 they are on its line
  float seed_error, seed_tracks, seed_share;
  uint32_t bins;
} Vertexing;

typedef struct {
  uint32_t bits[MOST_MODULES / 32];
} ModuleSet;

// Modules as the settings name them: by their numbers.
typedef struct {
  uint32_t count;
  uint32_t ends[MOST_MODULE_RANGES][2];
} ModuleRanges;

RECO_FN bool module_set_has(const ModuleSet *set, uint32_t module) {
  return set->bits[module / 32] >> module % 32 & 1;
}

enum { DEAD_MAP_SECTORS = 256 };

// The CMS readout. A chip's entry holds its module in the low 16 bits, its place there, and these flags.
enum {
  CMS_FIRST_FED = 1200,
  CMS_FEDS = 150,
  CMS_LINKS = 64, // all that a word can name
  CMS_LINK_CHIPS = 8,
  CMS_CHIP_ROWS = 80,
  CMS_CHIP_COLUMNS = 52,
  CMS_ROWS = 160,
  CMS_COLUMNS = 416,
  CHIP_PLACE_SHIFT = 16, // four bits; a module that is turned by 180 degrees has place ^ 8
  CHIP_LAYER1 = 1 << 20,
  CHIP_MASKED = 1 << 21,
  CHIP_CABLED = 1 << 22,
  CHIP_LINK_CABLED = 1 << 23,
};

typedef struct {
  float gain_step, least_gain, pedestal_step, least_pedestal;
  uint32_t dead_code, noisy_code;
  float factor, offset, layer1_factor, layer1_offset;
} CmsCalibration;

typedef struct {
  CmsCalibration calibration;
  uint8_t is_pixel_fed[CMS_FEDS];
  uint32_t chips[CMS_FEDS * CMS_LINKS * CMS_LINK_CHIPS];
} CmsReadout;

typedef enum {
  READOUT_CMS,
  READOUT_ITS,
  READOUT_NONE
} Readout; // whose raw data it takes, besides pixel lists

// Modules lie in the order of their layers, and then of their numbers. Inside the chain, a module is its
// place in that order; inputs, results and settings give its number.
typedef struct {
  uint64_t id;    // a checksum of what it was built from
  uint64_t bytes; // of the whole block
  uint64_t modules_at, gains_at, noise_at, noise_filter_at, numbers_at, places_at; // where its tables start
  uint32_t base; // the built-in detector that its settings start from, counted from 1
  uint32_t readout;
  uint32_t frame_length, mask_lingering; // of readout frames; the length is in bunch crossings
  uint32_t noisy_pixels, noise_filter_bits;
  uint32_t places_bits;                  // 0 where every module's number is its place
  uint32_t usual_pixels, usual_clusters; // what the regular workspace holds
  uint32_t module_count, layer_count, seed_pair_count, pass_count, cell_count;
  uint32_t shadow_layers;                      // bit l: layer l pairs its overlaps
  uint32_t seeding_layers;                     // bit l: a pass that finds vertices searches layer l
  uint32_t row_bits, column_bits, module_bits; // of a pixel's key (pixel.h)
  float beam[3], beam_slopes[2];               // the spot; and dx/dz and dy/dz of the line through it
  SensorAxis axes[2];                          // with the most pixels that any module has
  uint32_t is_binary;                          // pixels have no charge
  float depth_share;                           // of a module's thickness, in which charge is collected
  float position_errors[3]; // in pitches: of several rows, of several columns, and of a single one
  Layer layers[MOST_LAYERS];
  SeedPair seed_pairs[MOST_SEED_PAIRS];
  Pass passes[MOST_PASSES];
  Tracking tracking;
  Vertexing vertexing;
  ModuleSet dead_modules, bridged_modules;
  uint32_t dead_layers; // bit l: layer l has dead modules
  // Where those lie: for each layer and sector of azimuth, a bit for each 32nd of its length.
  uint32_t dead_map[MOST_LAYERS][DEAD_MAP_SECTORS];
  CmsReadout cms;
  ModuleRanges dead_ranges, bridged_ranges;
} Detector;

#define DETECTOR_TABLE(Type, detector, at) ((const Type *)((const char *)(detector) + (detector)->at))

RECO_FN const Module *detector_modules(const Detector *detector) {
  return DETECTOR_TABLE(Module, detector, modules_at);
}

RECO_FN uint32_t module_number(const Detector *detector, uint32_t module) {
  return detector->places_bits ? DETECTOR_TABLE(uint32_t, detector, numbers_at)[module] : module;
}

// The top `bits` bits of a multiplicative hash.
RECO_FN uint32_t hash_of(uint64_t key, uint32_t bits) {
  return (uint32_t)(key * 0x9e3779b97f4a7c15U >> (64 - bits));
}

// The module that has a number, or NONE. Places are kept in a half-empty table, with linear probing.
RECO_FN uint32_t module_numbered(const Detector *detector, uint32_t number) {
  if (!detector->places_bits)
    return number < detector->module_count ? number : NONE;
  const uint32_t *places = DETECTOR_TABLE(uint32_t, detector, places_at);
  uint32_t slot = hash_of(number, detector->places_bits);
  while (places[slot] != NONE && module_number(detector, places[slot]) != number)
    slot = (slot + 1) & ((1U << detector->places_bits) - 1);
  return places[slot];
}

// One word for each column of each module: the gain and pedestal codes of its lower and its upper half.
RECO_FN const uint32_t *detector_gains(const Detector *detector) {
  return DETECTOR_TABLE(uint32_t, detector, gains_at);
}

// The items (pixel.h) of the masked pixels, with no charge, rising.
RECO_FN const uint64_t *detector_noise(const Detector *detector) {
  return DETECTOR_TABLE(uint64_t, detector, noise_at);
}

RECO_FN uint32_t cms_chip_slot(uint32_t fed_index, uint32_t link, uint32_t chip) {
  return (fed_index * CMS_LINKS + link) * CMS_LINK_CHIPS + (chip - 1) % CMS_LINK_CHIPS;
}

#endif
