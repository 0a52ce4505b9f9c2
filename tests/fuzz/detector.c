// Any detector that loads must be safe to run. An input is its settings, its modules.csv and an event's
// pixels, with a zero byte after each of the first two.
#include "detector/detector.h"
#include "base/system.h"
#include "cpu_fallback/cpu.h"
#include "tests/fuzz/result.h"

#include <unistd.h>

static const char *const names[] = {"detector.ini", "modules.csv"};
static char folder[] = "/tmp/pixseed-fuzz-XXXXXX";

static void remove_folder(void) {
  for (size_t i = 0; i < COUNT_OF(names); i++)
    unlink(path_join(folder, names[i]).text);
  rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static bool started;
  REQUIRE(started || (mkdtemp(folder) && atexit(remove_folder) == 0));
  started = true;
  Error error;
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    size_t length = size ? strnlen((const char *)bytes, size) : 0;
    if (length == size)
      return 0;
    REQUIRE(file_write_whole(folder, names[i], bytes, length, &error));
    bytes += length + 1;
    size -= length + 1;
  }
  Detector *detector = detector_load(path_join(folder, names[0]).text, folder, NULL, &error);
  Backend *backend = detector ? cpu_open(detector, ISA_AUTO, &error) : NULL;
  if (backend) {
    Input input = {bytes, size - size % sizeof(PixelRecord), PRODUCT_ALL, FORMAT_PIXELS, NULL};
    REQUIRE(backend->run(backend, &input, 1, check_result, NULL, &error));
    backend->close(backend);
  }
  free(detector);
  return 0;
}

// Straight tracks through three barrel layers and two disks, each of two modules.
bool fuzz_seed(size_t index, Buffer *input) {
  buffer_print(input,
               "[detector]\nfield_tesla=2\n[workspace]\npixels=1024\nclusters=1024\n[clusters]\nbinary=%s\n"
               "[layer 0-4]\nshape=barrel\nmaterial=0.01\n[layer 3-4]\nshape=disk\npair_overlaps=yes\n"
               "[inward]\n1=0\n2=1 else 0\n3=2\n[pass 1]\nfinds=%s\npair=1 2 0.5 9\n"
               "[pass 2]\nfrom=%s\nskips=yes\npair=3 4 0.3 2\n[vertices]\nspread=0.01\nbin_width=0.01%c",
               index ? "yes" : "no", index ? "vertices" : "tracks", index ? "vertices" : "beam", 0);
  buffer_print(input, "module,layer,x,y,z,ux,uy,uz,vx,vy,vz,rows,cols,pitch_u,pitch_v,thickness\n");
  for (uint32_t m = 0; m < 10; m++) {
    uint32_t layer = m / 2;
    double at = 3.0 * (layer + 1) + 0.1 * (m % 2), pitch = at / 3000;
    buffer_print(input, "%u,%u,%g,0,%g,0,1,0,%s,99,99,%g,%g,0.001\n", 9 - m, layer, at, at,
                 layer < 3 ? "0,0,1" : "-1,0,0", pitch, pitch);
  }
  buffer_append(input, "", 1);
  for (uint32_t i = 0; i < 60; i++)
    buffer_append(input,
                  &(PixelRecord){i % 10, (uint16_t)(10 + 12 * (i / 10)), (uint16_t)(44 + 2 * (i / 10)), 9000},
                  sizeof(PixelRecord));
  return index < 2 || (buffer_free(input), false);
}
