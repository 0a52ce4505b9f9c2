// Detector settings files.
#include "detector/settings.h"
#include "tests/unit/rig.h"

#include <stdlib.h>

#define BASE "[detector]\nbase = cms\n"

static void check_same(const char *text, const char *other_text) {
  Error error = {""};
  Detector *one = rig_load(text, &error), *other = rig_load(other_text, &error);
  assert_string_equal(error.text, "");
  assert_memory_equal(one, other, sizeof *one);
  free(one);
  free(other);
}

TEST(a_file_reads_the_same_however_it_was_saved) {
  const char *clean =
      BASE "[tracks]\nmin_pt = 0.9\n[layer 1-2]\nmaterial = 0.02\n[pass 1]\npair = 2 3 0.9 10\n";
  check_same(
      clean,
      "\xef\xbb\xbf[Detector]\r\nBase = CMS\r\n\r\n[TRACKS]\r\n  Min_pT=0.9 # harder\r\n[Layer 1 - 2]\r\n"
      "\tmaterial : 2e-2 ; thicker\r\n[pass 1]\r\npair = 2, 3, 0.9, 10");
  check_same(clean, "# mine\r[detector]\rbase = cms\r[tracks]\rmin_pt = .9\r[layer 1-2]\rmaterial = "
                    "0.02\r[pass 1]\rpair = 2\t3\t0.9\t10\r");
  Buffer whole = {0};
  buffer_print(&whole, BASE "%s", settings_built_in("cms"));
  check_same(BASE, (const char *)whole.bytes);
  buffer_free(&whole);
}

static void check_printed(const char *text) {
  Error error;
  Detector *detector = rig_load(text, &error);
  Buffer printed = {0};
  settings_print(detector, &printed);
  check_same(text, (const char *)printed.bytes);
  buffer_free(&printed);
  free(detector);
}

TEST(a_files_own_pairs_replace_its_bases_passes) {
  Error error;
  Detector *detector = rig_load("[detector]\nbase = its\n[pass 1]\nleast_hits = 6\npair = 5 6 1 20", &error);
  assert_true(detector->pass_count == 1 && detector->seed_pair_count == 1);
  assert_true(detector->passes[0].least_hits == 6 && !detector->passes[0].finds_vertices);
  free(detector);
}

TEST(printed_settings_give_the_same_detector) {
  check_printed("[detector]\nbase = its\n[pass 4]\nleast_hits = 6\n");
  check_printed(BASE "field_tesla = 2.1\n[modules]\ndead = 0 5-9 1855\nbridged = 0-95\n[inward]\n3 = "
                     "2\n[pass 2]\npair = 1 2 0.7 9\n");
}

TEST(a_fault_is_named_with_its_line) {
  static const char *const cases[][2] = {
      {BASE "[tracks]\nmin_pd = 1", ":4: [tracks] has no setting 'min_pd'"},
      {BASE "[tracks]\nmin_pt = 0,5", ":4: min_pt must be a number from 0.01 to 100, not '0,5'"},
      {BASE "[tracks]\nmin_pt = nan", ":4: min_pt must be a number"},
      {BASE "My settings\n[tracks]\nmin_pd = 1", ":3: expected [section] or key = value"},
      {BASE "[layer 32]\nshape = disk", ":4: a layer must be a whole number from 0 to 31"},
      {BASE "[layer 3]\nshape = cone", ":4: shape must be barrel or disk"},
      {BASE "[inward]\n2 = 3", ":4: layer 3 cannot lie inward of layer 2"},
      {BASE "[pass 1]\npair = 2 3 0,5 15", ":4: a pair is four numbers, with decimal points"},
      {BASE "[pass 1]\npair = 2 12 0.5 15", "a pair names layer 12"},
      {BASE "[inward]\n3 = else 1", ":4: a layer has to come before 'else'"},
      {BASE "[pass 2]\nfrom = vertices", "[pass 2] starts from vertices, which an earlier pass has to find"},
      {BASE "[pass 2]\nfinds = vertices", "only [pass 1] can find vertices"},
      {BASE "[pass 2]\nskips = perhaps", ":4: skips must be no or yes, not 'perhaps'"},
      {BASE "[layer 0]\npair_overlaps = yes", "only if it is a disk"},
      {"[detector]\nbase = trackml", "give --conditions, a folder that holds modules.csv"},
      {BASE "[modules]\ndead = 9-5", ":4: the end of a range must be"},
      {BASE "[modules]\ndead = 1856", "names module 1856, which the detector lacks"},
      {BASE "[layer 10]\nshape = disk", "[layer 10] lacks material"},
      {"[tracks]\nmin_pt = 1\n" BASE, ":4: base must be the first setting"},
      {"[tracks]\nmin_pt = 1", "lacks field_tesla; to change only some settings, start with"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Error error;
    assert_null(rig_load(cases[i][0], &error));
    if (!strstr(error.text, cases[i][1]))
      assert_string_equal(error.text, cases[i][1]);
  }
}

RUN_TESTS(T(a_file_reads_the_same_however_it_was_saved), T(printed_settings_give_the_same_detector),
          T(a_files_own_pairs_replace_its_bases_passes), T(a_fault_is_named_with_its_line))
