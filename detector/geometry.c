#include "detector/geometry.h"

#include "base/settings_file.h"
#include "base/table.h"
#include "detector/its_ideal.h"
#include "detector/module.h"

#include <stdlib.h>

// X(name, least, most, whole)
// clang-format off
#define GEOMETRY_COLUMNS(X)                                                           \
  X(module, 0, INT32_MAX, true) X(layer, 0, MOST_LAYERS - 1, true)                    \
  X(x, -1e4, 1e4, false) X(y, -1e4, 1e4, false) X(z, -1e4, 1e4, false)                \
  X(ux, -1.001, 1.001, false) X(uy, -1.001, 1.001, false) X(uz, -1.001, 1.001, false) \
  X(vx, -1.001, 1.001, false) X(vy, -1.001, 1.001, false) X(vz, -1.001, 1.001, false) \
  X(rows, 1, UINT16_MAX, true) X(cols, 1, UINT16_MAX, true)                           \
  X(pitch_u, 1e-4, 100, false) X(pitch_v, 1e-4, 100, false) X(thickness, 0, 1, false)
// clang-format on

#define ROW_MEMBER(name, least, most, whole) double name;
typedef struct {
  GEOMETRY_COLUMNS(ROW_MEMBER)
} Row;

typedef struct {
  uint32_t number;
  Module module;
} Numbered;

typedef struct {
  const Detector *detector;
  Buffer modules; // of Numbered
} Collector;

static bool collect(Collector *collector, const Row *row, Error *error) {
  const float *errors = collector->detector->position_errors;
  Numbered entry = {(uint32_t)row->module,
                    {.frame = {{(float)row->ux, (float)row->uy, (float)row->uz},
                               {(float)row->vx, (float)row->vy, (float)row->vz},
                               (float)row->thickness * collector->detector->depth_share,
                               (uint32_t)row->layer},
                     .centre = {(float)row->x, (float)row->y, (float)row->z},
                     .pixels = (uint32_t)row->cols << 16 | (uint32_t)row->rows,
                     .pitches = {(float)row->pitch_u, (float)row->pitch_v}}};
  for (int axis = 0; axis < 2; axis++)
    for (int k = 0; k < 3; k++)
      entry.module.axes[axis].errors[k] = entry.module.pitches[axis] * errors[k == 0 ? axis : 2];
  module_locate_origin(&entry.module);
  if (!module_check(&entry.module, error))
    return fail(error, "module %u: %s", entry.number, error->text);
  if (collector->modules.size / sizeof entry == MOST_MODULES)
    return fail(error, "there are more than %d modules", MOST_MODULES);
  buffer_append(&collector->modules, &entry, sizeof entry);
  return true;
}

#define READ_FIELD(name, least, most, whole) \
  &&setting_number(#name, *fields++, least, most, whole, &row.name, error)
static bool take_row(void *context, const char *const *fields, Error *error) {
  Row row;
  return true GEOMETRY_COLUMNS(READ_FIELD) && collect(context, &row, error);
}

static int by_layer_and_number(const void *first, const void *second) {
  const Numbered *a = first, *b = second;
  if (a->module.frame.layer != b->module.frame.layer)
    return a->module.frame.layer < b->module.frame.layer ? -1 : 1;
  return (a->number > b->number) - (a->number < b->number);
}

static bool add_numbers(Detector **block, const Numbered *sorted, uint32_t count, Error *error) {
  uint32_t *numbers = BLOCK_ADD(block, numbers_at, uint32_t, count), bits = bits_for(count) + 1;
  for (uint32_t m = 0; m < count; m++)
    numbers[m] = sorted[m].number;
  uint32_t *places = BLOCK_ADD(block, places_at, uint32_t, 1U << bits);
  memset(places, 0xff, sizeof *places << bits);
  (*block)->places_bits = bits;
  for (uint32_t m = 0; m < count; m++) {
    if (module_numbered(*block, sorted[m].number) != NONE)
      return fail(error, "module %u is listed twice", sorted[m].number);
    uint32_t slot = hash_of(sorted[m].number, bits);
    while (places[slot] != NONE)
      slot = (slot + 1) & ((1U << bits) - 1);
    places[slot] = m;
  }
  return true;
}

static bool add_modules(Detector **block, Buffer *collected, Error *error) {
  Numbered *sorted = (Numbered *)collected->bytes;
  uint32_t count = (uint32_t)(collected->size / sizeof *sorted);
  if (count == 0)
    return fail(error, "it lists no module");
  qsort(sorted, count, sizeof *sorted, by_layer_and_number);
  Module *modules = BLOCK_ADD(block, modules_at, Module, count);
  Detector *detector = *block;
  detector->module_count = count;
  bool renumbered = false;
  for (uint32_t m = 0; m < count; m++) {
    modules[m] = sorted[m].module;
    renumbered |= sorted[m].number != m;
    for (int k = 0; k < 2; k++) {
      // One chip that is longer than any module: there are no wide pixels.
      SensorAxis axis = module_axis((SensorAxis){.chip_pixels = 1 << 20, .edge_error = 0.5f}, &modules[m], k);
      if (axis.pixels > detector->axes[k].pixels)
        detector->axes[k] = axis;
    }
  }
  return !renumbered || add_numbers(block, sorted, count, error);
}

#define COLUMN_NAME(name, least, most, whole) #name,
bool geometry_parse(Detector **detector, const Buffer *modules_csv, Error *error) {
  static const char *const columns[] = {GEOMETRY_COLUMNS(COLUMN_NAME) NULL};
  Collector collector = {.detector = *detector};
  bool ok = table_parse(modules_csv, columns, take_row, &collector, error) &&
            add_modules(detector, &collector.modules, error);
  buffer_free(&collector.modules);
  return ok;
}

bool geometry_ideal_its(Detector **detector, Error *error) {
  Collector collector = {.detector = *detector};
  bool ok = true;
  for (uint32_t chip = 0; ok && chip < ITS_CHIPS; chip++) {
    ItsModule m = its_ideal_module(chip);
    Row row = {chip,   m.layer, m.centre[0], m.centre[1], m.centre[2], m.u[0],    m.u[1],    m.u[2],
               m.v[0], m.v[1],  m.v[2],      m.rows,      m.columns,   m.pitch_u, m.pitch_v, m.thickness};
    ok = collect(&collector, &row, error);
  }
  ok = ok && add_modules(detector, &collector.modules, error);
  buffer_free(&collector.modules);
  return ok;
}

bool geometry_is_its(const Detector *detector) {
  bool same = detector->module_count == ITS_CHIPS && !detector->places_bits;
  for (uint32_t m = 0; same && m < ITS_CHIPS; m++)
    same = detector_modules(detector)[m].pixels == (ITS_COLUMNS << 16 | ITS_ROWS);
  return same;
}
