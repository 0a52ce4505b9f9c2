// Raw events through the whole chain.
#include "cpu_fallback/cpu.h"
#include "detector/detector.h"
#include "sim/sim.h"
#include "tests/fuzz/result.h"

static const Detector *ideal(void) {
  static Detector *detector;
  Error error;
  return detector ? detector : (detector = detector_load("cms", NULL, NULL, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static Backend *backend;
  Error error;
  backend = backend ? backend : cpu_open(ideal(), ISA_AUTO, &error);
  Input input = {bytes, size, .products = PRODUCT_ALL};
  REQUIRE(backend->run(backend, &input, 1, check_result, NULL, &error));
  return 0;
}

bool fuzz_seed(size_t index, Buffer *input) {
  if (index > 3)
    return false;
  Sim sim;
  sim_start(&sim, ideal());
  sim_event(&sim, 1, 1, (double)index);
  buffer_append(input, sim.output.raw.bytes, sim.output.raw.size);
  sim_free(&sim);
  return true;
}
