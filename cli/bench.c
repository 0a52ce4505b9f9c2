// pixseed bench
#include "cli/commands.h"

#include <sysexits.h>

int command_bench(Options *options) {
  Error error = {"--peer needs a DATA directory, with the conditions and the raw.bin that it is to read"};
  if (options->bench.peer && options->file_count == 0)
    return exit_with(EX_USAGE, &error);
  return bench_run(&options->bench, options->seed, options->files, options->file_count, &error)
             ? EX_OK
             : exit_with(EX_SOFTWARE, &error);
}
