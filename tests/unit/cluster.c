// From pixels to hits.
#include "detector/cms.h"
#include "tests/unit/rig.h"

#include <stdlib.h>

// The ideal gains give exactly this charge for a whole number of ADC counts, outside layer 0.
#define CHARGE 14040
enum { OUTER = 96, CELL = 10 };

typedef struct {
  uint32_t module, pixels;
  uint32_t first_row, last_row, first_column, last_column;
} Known;

// Grows a random connected shape within one cell of a grid, whose last row and column stay empty.
static Known grow_cluster(Rig *rig, Random *random, uint32_t module, uint32_t cell, uint32_t pixels) {
  bool fired[CELL][CELL] = {{false}};
  uint32_t row = random_below(random, CELL - 1), column = random_below(random, CELL - 1);
  Known known = {module, 0, UINT32_MAX, 0, UINT32_MAX, 0};
  while (known.pixels < pixels) {
    uint32_t on_row = cell % (CMS_ROWS / CELL) * CELL + row,
             on_column = cell / (CMS_ROWS / CELL) * CELL + column;
    if (!fired[row][column]) {
      rig_pixel(rig, module, on_row, on_column, CHARGE);
      known = (Known){module,
                      known.pixels + 1,
                      min_u32(known.first_row, on_row),
                      max_u32(known.last_row, on_row),
                      min_u32(known.first_column, on_column),
                      max_u32(known.last_column, on_column)};
    }
    fired[row][column] = true;
    row = min_u32(max_u32(row + random_below(random, 3), 1) - 1, CELL - 2);
    column = min_u32(max_u32(column + random_below(random, 3), 1) - 1, CELL - 2);
  }
  return known;
}

// A hit lies within its cluster, give or take the drift and the wide pixels.
static bool hit_is(const Hits *hits, uint32_t h, Known known) {
  float row = (hits->local_x[h] + 0.81f) * (CMS_ROWS / 1.62f),
        column = (hits->local_y[h] + 3.24f) * (CMS_COLUMNS / 6.48f);
  return hits->module[h] == known.module && hits->charge[h] == known.pixels * CHARGE &&
         row > (float)known.first_row - 1.5f && row < (float)known.last_row + 2.5f &&
         column > (float)known.first_column - 1.5f && column < (float)known.last_column + 2.5f;
}

TEST(one_workspace_finds_the_known_clusters_in_event_after_event) {
  enum { CLUSTERS = 10000, FULLEST = 6000 };
  Rig *rig = rig_open("");
  Known *known = allocate(CLUSTERS, sizeof *known);
  for (uint32_t event = 0; event < 6; event++) {
    Random random = {event};
    uint32_t count = 0, pixels = 0;
    for (uint32_t module = OUTER + event; count < CLUSTERS; module++) {
      assert_true(module < CMS_MODULES);
      uint32_t left = module % 200 == 100 ? FULLEST : module % 7 == 0 ? 0 : random_below(&random, 200);
      for (uint32_t cell = random_below(&random, 200); left > 0 && count < CLUSTERS; cell++) {
        known[count] = grow_cluster(rig, &random, module, cell, min_u32(1 + random_below(&random, 38), left));
        left -= known[count].pixels;
        pixels += known[count++].pixels;
      }
    }
    assert_in_range(pixels, 172000, 182000);
    const Summary *summary = rig_run(rig, rig_pack(rig));
    assert_int_equal(summary->status, STATUS_OK);
    assert_int_equal(summary->pixels, pixels);
    assert_int_equal(summary->hits, CLUSTERS);
    for (uint32_t c = 0, first = 0; c < CLUSTERS; c++) {
      first = known[c].module == known[first].module ? first : c;
      uint32_t h = first;
      while (h < CLUSTERS && !hit_is(&rig->result.tables.hits, h, known[c]))
        h++;
      assert_true(h < CLUSTERS);
    }
  }
  free(known);
  rig_close(rig);
}

typedef struct {
  bool fired[CMS_COLUMNS][CMS_ROWS];
  int stack[CMS_COLUMNS * CMS_ROWS];
} Grid;

static uint32_t flood(Grid *grid, int start, int reach) {
  uint32_t size = 0;
  grid->fired[start / CMS_ROWS][start % CMS_ROWS] = false;
  grid->stack[0] = start;
  for (int depth = 1; depth > 0; size++) {
    int at = grid->stack[--depth];
    for (int column = at / CMS_ROWS - reach; column <= at / CMS_ROWS + reach; column++)
      for (int row = at % CMS_ROWS - reach; row <= at % CMS_ROWS + reach; row++)
        if (column >= 0 && column < CMS_COLUMNS && row >= 0 && row < CMS_ROWS && grid->fired[column][row]) {
          grid->fired[column][row] = false;
          grid->stack[depth++] = column * CMS_ROWS + row;
        }
  }
  return size;
}

// Every other module bridges gaps. Around 40% the clusters branch across the whole module.
TEST(labels_agree_with_a_flood_fill_at_every_density) {
  static const uint32_t percents[] = {1, 1, 5, 5, 15, 15, 40, 40, 70, 70, 100, 100};
  Rig *rig = rig_open("[modules]\nbridged = 97 99 101 103 105 107");
  Grid *grid = allocate(1, sizeof *grid);
  Buffer sizes = {0};
  Random random = {5};
  for (uint32_t m = 0; m < COUNT_OF(percents); m++) {
    for (uint32_t at = 0; at < CMS_COLUMNS * CMS_ROWS; at++)
      if ((grid->fired[at / CMS_ROWS][at % CMS_ROWS] = random_below(&random, 100) < percents[m]))
        rig_pixel(rig, OUTER + m, at % CMS_ROWS, at / CMS_ROWS, CHARGE);
    for (int at = 0; at < CMS_COLUMNS * CMS_ROWS; at++)
      if (grid->fired[at / CMS_ROWS][at % CMS_ROWS])
        buffer_append(&sizes, &(uint32_t){CHARGE * flood(grid, at, m % 2 ? 2 : 1)}, sizeof(uint32_t));
  }
  assert_int_equal(rig_run(rig, rig_pack(rig))->hits, sizes.size / sizeof(uint32_t));
  assert_memory_equal(rig->result.tables.hits.charge, sizes.bytes, sizes.size);
  buffer_free(&sizes);
  free(grid);
  rig_close(rig);
}

TEST(every_copy_of_a_repeated_pixel_is_dropped) {
  Rig *rig = rig_open("");
  for (int copy = 0; copy < 12; copy++)
    rig_pixel(rig, 500, 10, 11, copy ? 22019 : 100);
  rig_pixel(rig, 500, 10, 10, CHARGE);
  rig_pixel(rig, 500, 10, 12, CHARGE);
  rig_pixel(rig, CMS_MODULES - 1, 159, 415, CHARGE);
  rig_pixel(rig, CMS_MODULES - 1, 159, 415, CHARGE);
  const Summary *summary = rig_run(rig, rig_pack(rig));
  assert_int_equal(summary->status, STATUS_DEGRADED);
  assert_int_equal(summary->reason, REASON_REPEATED_PIXEL);
  assert_int_equal(summary->hits, 2);
  assert_int_equal(summary->notes, 2);
  assert_memory_equal(rig->result.tables.notes.module, ((int32_t[]){500, CMS_MODULES - 1}), 8);
  assert_memory_equal(rig->result.tables.notes.count, ((int32_t[]){12, 2}), 8);
  rig_close(rig);
}

TEST(charges_saturate_and_never_wrap) {
  Rig *rig = rig_open("[calibration]\nfactor = 1000");
  for (uint32_t at = 0; at < CMS_COLUMNS * CMS_ROWS; at++)
    rig_pixel(rig, OUTER, at % CMS_ROWS, at / CMS_ROWS, 1e6f);
  rig_pixel(rig, OUTER + 1, 5, 5, 1e6f);
  assert_int_equal(rig_run(rig, rig_pack(rig))->hits, 2);
  assert_memory_equal(rig->result.tables.hits.charge, ((uint32_t[]){UINT32_MAX, 65535}), 8);
  rig_close(rig);
}

TEST(run_3_gains_and_each_layers_threshold_are_settings) {
  Rig *rig = rig_open(
      "[calibration]\nfactor = 1\noffset = 0\n[layer 1]\nmin_charge = 599\n[layer 2]\nmin_charge = 600");
  rig_pixel(rig, 96, 5, 5, 600);
  rig_pixel(rig, 320, 5, 5, 600);
  assert_int_equal(rig_run(rig, rig_pack(rig))->hits, 1);
  assert_int_equal(rig->result.tables.hits.module[0], 96);
  assert_int_equal(rig->result.tables.hits.charge[0], 600);
  rig_close(rig);
}

// In a disk module, which has no drift. The expected values are worked out by hand from the pixels' edges.
TEST(positions_follow_the_edges_and_their_charges) {
  Rig *rig = rig_open("");
  rig_pixel(rig, 1200, 0, 0, CHARGE);
  for (uint32_t column = 50; column <= 52; column++)
    rig_pixel(rig, 1200, 79, column, column == 50 ? 6990 : 21090);
  assert_int_equal(rig_run(rig, rig_pack(rig))->hits, 2);
  const Hits *hits = &rig->result.tables.hits;
  assert_near(hits->local_x[0], -0.805, 1e-6);
  assert_near(hits->local_y[0], -3.225, 1e-6);
  assert_near(hits->var_x[0], 0.0050 * 0.0050, 1e-10);
  assert_int_equal(hits->size_x[0], -8);
  assert_near(hits->local_x[1], -0.01, 1e-6);
  assert_near(hits->var_x[1], 0.0040 * 0.0040, 1e-10);
  assert_near(hits->local_y[1], 0.015 * (53 - 216) + 0.0225 * 14100 / (2 * 28080.0), 1e-6);
  assert_int_equal(hits->size_y[1], 8 * 5 - 4);
  rig_close(rig);
}

RUN_TESTS(T(one_workspace_finds_the_known_clusters_in_event_after_event),
          T(labels_agree_with_a_flood_fill_at_every_density), T(every_copy_of_a_repeated_pixel_is_dropped),
          T(charges_saturate_and_never_wrap), T(run_3_gains_and_each_layers_threshold_are_settings),
          T(positions_follow_the_edges_and_their_charges))
