#include "tests/unit/rig.h"

#include "cpu_fallback/stages.h"
#include "detector/detector.h"
#include "proto/outcome.h"
#include "reco/layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

Detector *rig_load(const char *text, Error *error) {
  int fd = memfd_create("settings", 0);
  assert_true(dprintf(fd, "%s", text) >= 0);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  Detector *detector = detector_load(path, NULL, NULL, error);
  close(fd);
  return detector;
}

Rig *rig_open(const char *settings) {
  Rig *rig = allocate(1, sizeof *rig);
  Buffer text = {0};
  Error error = {""};
  buffer_print(&text, "[detector]\nbase = cms\n%s", settings);
  rig->detector = rig_load((const char *)text.bytes, &error);
  buffer_free(&text);
  assert_string_equal(error.text, "");
  rig->backend = cpu_open(rig->detector, ISA_AUTO, &error);
  assert_non_null(rig->backend);
  sim_start(&rig->sim, rig->detector);
  return rig;
}

void rig_close(Rig *rig) {
  sim_free(&rig->sim);
  rig->backend->close(rig->backend);
  free(rig->detector);
  free(rig);
}

void rig_pixel(Rig *rig, uint32_t module, uint32_t row, uint32_t column, float electrons) {
  assert_true(packer_add(&rig->sim.packer, module, row, column, electrons));
}

Buffer *rig_pack(Rig *rig) {
  rig->sim.output.raw.size = 0;
  packer_finish(&rig->sim.packer, 1, &rig->sim.output.raw);
  return &rig->sim.output.raw;
}

Buffer *rig_simulate(Rig *rig, uint32_t event, double pileup) {
  SimOutput *output = &rig->sim.output;
  output->raw.size = output->particles.size = output->crossings.size = 0;
  sim_event(&rig->sim, 7, event, pileup);
  return &output->raw;
}

// A CPU back end's columns stay as they are until its next event.
static void keep(void *context, size_t index, const Result *result) {
  (void)index;
  ((Rig *)context)->result = *result;
}

const Summary *rig_run(Rig *rig, const Buffer *raw) {
  Error error;
  Input input = {raw->bytes, raw->size, .products = PRODUCT_ALL};
  assert_true(rig->backend->run(rig->backend, &input, 1, keep, rig, &error));
  return &rig->result.summary;
}

Workspace *rig_run_within(const Rig *rig, const Buffer *raw, Capacity capacity) {
  Carver carver = {.end = (sizeof(Workspace) + 63) / 64 * 64};
  Workspace *workspace =
      aligned_alloc(64, layout_workspace(&(Workspace){0}, carver, capacity, rig->detector));
  carver.base = (char *)workspace;
  layout_workspace(workspace, carver, capacity, rig->detector);
  Event event = {.detector = rig->detector,
                 .memory = workspace,
                 .input = raw->bytes,
                 .input_bytes = (uint32_t)raw->size};
  for (Step step = {0}; step.stage != STAGE_COUNT; step = step_after(step, rig->detector->pass_count))
    cpu_stages_baseline[step.stage](event, step);
  return workspace;
}

Buffer rig_outcome(const Rig *rig) {
  Buffer outcome = {0};
  size_t size = outcome_encode((EventId){0}, &rig->result, NULL, 0);
  outcome.size = outcome_encode((EventId){0}, &rig->result, buffer_reserve(&outcome, size), size);
  return outcome;
}
