// pixseed sim
#include "sim/sim.h"
#include "base/system.h"
#include "cli/commands.h"
#include "detector/catalog.h"
#include "detector/cms_write.h"

#include <stdlib.h>
#include <sysexits.h>

enum { FILES = 3, MOST_ION_PILEUP = 20 };

static void print_pixels(const Buffer *records, uint32_t event, Buffer *text) {
  const PixelRecord *pixels = (const PixelRecord *)records->bytes;
  for (size_t i = 0; i < records->size / sizeof *pixels; i++)
    buffer_print(text, "%u,%u,%u,%u,%u\n", event, pixels[i].module, pixels[i].row, pixels[i].column,
                 pixels[i].charge);
}

static bool write_events(Sim *sim, const Options *options, OutputFile files[FILES], Error *error) {
  static const char *const data_names[] = {
      [FORMAT_CMS_RAW] = "raw.bin", [FORMAT_PIXELS] = "pixels.csv", [FORMAT_ITS_RAW] = "its.raw"};
  const char *const names[FILES] = {data_names[sim_format(sim)], "particles.csv", "crossings.csv"};
  bool as_text = sim_format(sim) == FORMAT_PIXELS, ok = folder_create(options->out, error);
  Buffer text = {0};
  Buffer *outputs[FILES] = {as_text ? &text : &sim->output.raw, &sim->output.particles,
                            &sim->output.crossings};
  for (size_t i = 0; ok && i < FILES; i++)
    ok = output_open(&files[i], path_join(options->out, names[i]), error);
  buffer_print(&text, "event,module,row,col,charge\n");
  buffer_print(&sim->output.particles, SIM_PARTICLES_HEADER);
  buffer_print(&sim->output.crossings, SIM_CROSSINGS_HEADER);
  for (uint32_t made = 0; ok && made < options->events; sim->output.raw.size = 0) {
    made += sim_events(sim, options->seed, made + 1, options->events - made, options->pileup);
    if (as_text)
      print_pixels(&sim->output.raw, made, &text);
    for (size_t i = 0; ok && i < FILES; i++) {
      ok = output_write(&files[i], outputs[i]->bytes, outputs[i]->size, error);
      outputs[i]->size = 0;
    }
  }
  buffer_free(&text);
  return ok;
}

// The ideal detector as files, which a user can change: to move the beam, for one.
static bool write_conditions(const Detector *detector, const char *folder, Error *error) {
  Sources files = {0};
  cms_write_conditions(detector, &files);
  bool ok = true;
  for (size_t i = 0; ok && i < files.count; i++)
    ok = file_write_whole(folder, files.names[i], files.contents[i].bytes, files.contents[i].size, error);
  sources_free(&files);
  return ok;
}

int command_sim(Options *options) {
  Error error = {"pixseed sim needs --out DIR"};
  if (!options->out)
    return exit_with(EX_USAGE, &error);
  if (options->ions && options->pileup != UINT_MAX && options->pileup > MOST_ION_PILEUP) {
    error_set(&error, "with --ions, --pileup must be at most %d", MOST_ION_PILEUP);
    return exit_with(EX_USAGE, &error);
  }
  Detector *detector =
      catalog_load_one(options->detector, options->conditions, options->run, options->lumisection, &error);
  if (!detector)
    return exit_with(EX_CONFIG, &error);
  if (options->pileup == UINT_MAX)
    options->pileup = detector->readout == READOUT_ITS ? 3 : options->ions ? 1 : 50;
  Sim sim;
  sim_start(&sim, detector);
  sim.ions = options->ions;
  sim.most_centrality = options->centrality;
  OutputFile files[FILES] = {0};
  bool ok = write_events(&sim, options, files, &error) &&
            (options->conditions || detector->readout != READOUT_CMS ||
             write_conditions(detector, path_join(options->out, "ideal").text, &error));
  for (size_t i = 0; i < FILES; i++)
    ok = output_finish(&files[i], ok, &error);
  sim_free(&sim);
  free(detector);
  if (!ok)
    return exit_with(EX_IOERR, &error);
  printf("wrote %u events at pile-up %u to %s\n", options->events, options->pileup, options->out);
  return EX_OK;
}
