// The readers of files. The first byte chooses one.
#include "cli/feed.h"
#include "cli/saved.h"
#include "client/keys.h"
#include "cpu_fallback/cpu.h"
#include "detector/cms_write.h"
#include "detector/detector.h"
#include "detector/settings.h"
#include "sim/match.h"
#include "sim/sim.h"
#include "tests/fuzz/target.h"

#include <unistd.h>

typedef enum { SETTINGS, CONDITIONS, RAW, SAVED, KEYS, TABLES, READERS } Reader;

static const char *const tables[] = {"particles.csv", "crossings.csv", "hits.csv", "tracks.csv",
                                     "vertices.csv"};

static struct {
  char folder[32];
  Sources conditions;
  Buffer event;
} fixture = {.folder = "/tmp/pixseed-fuzz-XXXXXX"};

static Path write_file(const char *name, const uint8_t *bytes, size_t size) {
  Error error;
  REQUIRE(file_write_whole(fixture.folder, name, bytes, size, &error));
  return path_join(fixture.folder, name);
}

static void remove_folder(void) {
  for (size_t i = 0; i < fixture.conditions.count; i++)
    unlink(path_join(fixture.folder, fixture.conditions.names[i]).text);
  for (size_t i = 0; i < COUNT_OF(tables); i++)
    unlink(path_join(fixture.folder, tables[i]).text);
  unlink(path_join(fixture.folder, "input").text);
  rmdir(fixture.folder);
}

static void prepare(void) {
  Error error;
  Detector *detector = detector_load("cms", NULL, NULL, &error);
  REQUIRE(detector && mkdtemp(fixture.folder) && atexit(remove_folder) == 0);
  cms_write_conditions(detector, &fixture.conditions);
  for (size_t i = 0; i < fixture.conditions.count; i++)
    write_file(fixture.conditions.names[i], fixture.conditions.contents[i].bytes,
               fixture.conditions.contents[i].size);
  Sim sim;
  sim_start(&sim, detector);
  sim_event(&sim, 1, 1, 1);
  buffer_append(&fixture.event, sim.output.raw.bytes, sim.output.raw.size);
  sim_free(&sim);
  free(detector);
}

static void ignore_result(void *context, size_t index, const Result *result) {
  (void)context;
  (void)index;
  REQUIRE(result->summary.status != 0);
}

// Whatever is accepted must be safe to run.
static void try_detector(const char *settings, const char *conditions) {
  Error error;
  Detector *detector = detector_load(settings, conditions, NULL, &error);
  Backend *backend = detector ? cpu_open(detector, ISA_AUTO, &error) : NULL;
  if (backend) {
    backend->run(backend, &(Input){fixture.event.bytes, fixture.event.size, .products = PRODUCT_ALL}, 1,
                 ignore_result, NULL, &error);
    backend->close(backend);
  }
  free(detector);
}

// The files are megabytes, so the input is a patch: which file, where, whether it ends there, and the new
// bytes.
static void try_patch(const uint8_t *bytes, size_t size) {
  if (size < 5)
    return;
  size_t which = bytes[0] % fixture.conditions.count;
  const Buffer *whole = &fixture.conditions.contents[which];
  size_t at = (size_t)(bytes[1] | bytes[2] << 8 | bytes[3] << 16) % whole->size,
         length = size - 5 < whole->size - at ? size - 5 : whole->size - at;
  Buffer patched = {0};
  buffer_append(&patched, whole->bytes, whole->size);
  memcpy(patched.bytes + at, bytes + 5, length);
  write_file(fixture.conditions.names[which], patched.bytes, bytes[4] == 0xff ? at + length : patched.size);
  try_detector("cms", fixture.folder);
  write_file(fixture.conditions.names[which], whole->bytes, whole->size);
  buffer_free(&patched);
}

// One text serves as all five tables.
static void try_tables(const uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < COUNT_OF(tables); i++)
    write_file(tables[i], bytes, size);
  Error error;
  Truth truth;
  Figures figures = {0};
  Headline headlines[HEADLINES];
  if (truth_read(&truth, fixture.folder, fixture.folder, &error) && match_events(&truth, &figures, &error))
    figures_headlines(&figures, headlines);
  figures_free(&figures);
  truth_free(&truth);
}

static bool take_saved(void *context, const uint8_t *outcome, size_t size, Error *error) {
  (void)error;
  buffer_append(context, outcome, size);
  return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  if (!fixture.event.size)
    prepare();
  if (size == 0)
    return 0;
  Reader reader = bytes[0] % READERS;
  Path path = write_file("input", ++bytes, --size);
  Error error;
  Buffer read = {0};
  Feed feed;
  if (reader == SETTINGS) {
    try_detector(path.text, NULL);
  } else if (reader == CONDITIONS) {
    try_patch(bytes, size);
  } else if (reader == RAW) {
    feed_load(&feed, &(Options){.files = (char *[]){path.text}, .file_count = 1}, 0, &error);
    feed_free(&feed);
  } else if (reader == SAVED) {
    saved_read(path.text, take_saved, &read, &error);
  } else if (reader == KEYS) {
    keys_read(path.text, "public", &read, &error);
  } else {
    try_tables(bytes, size);
  }
  buffer_free(&read);
  return 0;
}

bool fuzz_seed(size_t index, Buffer *input) {
  static const uint8_t patch[] = {0, 40, 0, 0, 0, 1, 2, 3, 4},
                       raw[] = {0, 0, 0, 0, 1, 0, 0, 0, 9, 0, 0, 0, 1, 0, 0, 0, 7};
  static const char saved[] = "PIXSEEDR\1\0\0\0\2\0\0\0\10\1";
  if (index == READERS)
    buffer_print(input, "%cevent,module,row,col,charge\n7,1,2,3,4\n5,1,2,3,4.5\n7,1,2,4,4e3\n", RAW);
  if (index >= READERS)
    return index == READERS;
  buffer_append(input, &(uint8_t){(uint8_t)index}, 1);
  if (index == SETTINGS)
    buffer_print(input, "%s", settings_built_in("cms"));
  else if (index == CONDITIONS)
    buffer_append(input, patch, sizeof patch);
  else if (index == RAW)
    buffer_append(input, raw, sizeof raw);
  else if (index == SAVED)
    buffer_append(input, saved, sizeof saved - 1);
  else if (index == KEYS)
    buffer_print(input, "public = \"0123456789abcdefghijABCDEFGHIJ0123456789\"\n");
  else
    buffer_print(
        input,
        "event,particle,vertex,charge,pt,eta,phi,x,y,z,findable,module,local_x,local_y,half_x,half_y,tip,zip,"
        "var_phi,var_tip,var_inv_pt,var_zip,hits\n1,1,0,1,2,0,0,0,0,0,1,5,0,0,1,1,0,0,1,1,1,1,0 0 0 0\n");
  return true;
}
