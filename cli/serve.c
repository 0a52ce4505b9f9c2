// pixseed serve, pixseed check and pixseed keygen.
#include "cli/commands.h"
#include "detector/detector.h"
#include "service/daemon.h"

#include <sysexits.h>

static int start(Options *options, bool only_check) {
  Error error;
  Sources sources;
  Detector *detector = detector_load(options->detector, options->conditions, &sources, &error);
  if (!detector)
    return exit_with(EX_CONFIG, &error);
  int status = daemon_run(&options->serve, options->engine, detector, &sources, only_check, &error);
  if (only_check && status == EX_OK)
    printf("the settings are good\n");
  sources_free(&sources);
  free(detector);
  return status == EX_OK ? status : exit_with(status, &error);
}

int command_serve(Options *options) {
  return start(options, false);
}

int command_check(Options *options) {
  return start(options, true);
}

int command_keygen(Options *options) {
  Error error;
  for (size_t i = 0; i < options->file_count; i++) {
    if (!keys_create(options->files[i], &error))
      return exit_with(EX_CANTCREAT, &error);
    printf("wrote %s.key, which is secret, and %s.pub\n", options->files[i], options->files[i]);
  }
  return EX_OK;
}
