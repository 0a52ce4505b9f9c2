// ALICE's own raw files and geometry, where a folder `shared` beside the checkout has them.
#include "base/table.h"
#include "detector/its_ideal.h"
#include "detector/its_raw.h"
#include "tests/unit/rig.h"

#include <stdlib.h>

enum { SKIPPED = 77 };

static Path shared_path(const char *name) {
  Path source = {__FILE__};
  *strrchr(source.text, '/') = 0;
  return path_join(path_join(source.text, "../../../shared/data/its").text, name);
}

static bool compare_module(void *context, const char *const *fields, Error *error) {
  (void)error;
  ItsModule ours = its_ideal_module((uint32_t)strtoul(fields[0], NULL, 10));
  const double values[] = {ours.layer, ours.centre[0], ours.centre[1], ours.centre[2],
                           ours.u[0],  ours.u[1],      ours.u[2],      ours.v[0],
                           ours.v[1],  ours.v[2],      ours.rows,      ours.columns};
  for (size_t i = 0; i < COUNT_OF(values); i++)
    assert_near(values[i], strtod(fields[i + 1], NULL), 0.0005);
  ++*(size_t *)context;
  return true;
}

TEST(the_ideal_geometry_is_the_real_one) {
  const char *const columns[] = {"module", "layer", "x",  "y",  "z",    "ux",   "uy",
                                 "uz",     "vx",    "vy", "vz", "rows", "cols", NULL};
  size_t modules = 0;
  assert_true(table_read(shared_path(".").text, "modules", columns, compare_module, &modules, &(Error){""}));
  assert_int_equal(modules, ITS_CHIPS);
}

// Data of a stave that does not exist is not decoded, so its pages go to the layer's last.
static void move_to_real_staves(Buffer *raw) {
  for (size_t at = 0; at < raw->size;) {
    ItsPage page = its_page_read(raw->bytes + at, raw->size - at);
    assert_true(page.sound);
    if (its_link_absence(page.link))
      raw->bytes[at + offsetof(Rdh, fee_id)] = (uint8_t)(its_staves(its_link_layer(page.link)) - 1);
    at += page.bytes;
  }
}

typedef struct {
  uint64_t link_frames, pixels, clusters;
} Counts;

static void count_frame(void *context, size_t index, const Result *result) {
  (void)index;
  Counts *counts = context;
  counts->pixels += result->summary.pixels;
  counts->clusters += result->summary.hits;
  for (uint32_t i = 0; i < result->summary.notes; i++)
    counts->pixels +=
        result->tables.notes.reason[i] == REASON_REPEATED_WORD ? result->tables.notes.count[i] : 0;
}

static bool compare_file(void *context, const char *const *fields, Error *error) {
  Backend *backend = context;
  Buffer raw = {0}, items = {0};
  assert_true(
      buffer_read_file(&raw, path_join(shared_path("raw").text, fields[0]).text, MOST_INPUT_BYTES, error));
  move_to_real_staves(&raw);
  ItsDecoder decoder = {0};
  Counts counts = {0};
  assert_true(its_decoder_start(&decoder, backend->detector, raw.bytes, raw.size, &(Summary){0}));
  for (uint32_t left = decoder.index.frame_count; left > 0; left--, items.size = 0) {
    counts.link_frames += its_decoder_next(&decoder, &items).links;
    assert_true(backend->run(backend, &(Input){items.bytes, items.size, .format = FORMAT_ITEMS}, 1,
                             count_frame, &counts, error));
  }
  its_decoder_free(&decoder);
  buffer_free(&raw);
  buffer_free(&items);
  print_message("%s: %lu link frames, %lu pixels, %lu clusters\n", fields[0], counts.link_frames,
                counts.pixels, counts.clusters);
  assert_int_equal(counts.link_frames, strtoul(fields[1], NULL, 10));
  assert_int_equal(counts.pixels, strtoul(fields[2], NULL, 10));
  assert_int_equal(counts.clusters, strtoul(fields[3], NULL, 10));
  return true;
}

TEST(real_files_hold_what_a_plain_decoder_counts) {
  const char *const columns[] = {"file", "link_frames", "pixels_with_repeats", "clusters", NULL};
  Error error;
  Detector *detector = rig_load("[detector]\nbase = its\n", &error);
  assert_non_null(detector);
  detector->mask_lingering = 0;
  Backend *backend = cpu_open(detector, ISA_AUTO, &error);
  assert_true(table_read(shared_path("raw").text, "expected", columns, compare_file, backend, &error));
  backend->close(backend);
  free(detector);
}

int main(void) {
  const struct CMUnitTest tests[] = {T(the_ideal_geometry_is_the_real_one),
                                     T(real_files_hold_what_a_plain_decoder_counts)};
  if (table_exists(shared_path(".").text, "modules"))
    return cmocka_run_group_tests(tests, NULL, NULL);
  print_message("skipped: %s is absent\n", shared_path("").text);
  return SKIPPED;
}
