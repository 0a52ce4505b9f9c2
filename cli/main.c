#include "base/version.h"
#include "cli/commands.h"
#include "service/worker.h"

#include <stdio.h>
#include <string.h>
#include <sysexits.h>

enum { FLAGS_RUN = FLAGS_DETECTOR | FLAGS_ENGINE };

static const Command commands[] = {
    {"serve", "", "Run the daemon", FLAGS_RUN | FLAGS_SERVE, command_serve},
    {"check", "", "Check the daemon's settings, conditions and keys without starting it",
     FLAGS_RUN | FLAGS_SERVE, command_check},
    {"send", "FILE...", "Reconstruct raw events through running daemons",
     FLAGS_SEND | FLAGS_CLIENT | FLAGS_FEED | FLAGS_TABLES, command_send},
    {"run", "FILE...", "Reconstruct raw events here, with no daemon", FLAGS_RUN | FLAGS_FEED | FLAGS_TABLES,
     command_run},
    {"listen", "", "Print or save the results that daemons publish or push",
     FLAGS_LISTEN | FLAGS_CLIENT | FLAGS_TABLES, command_listen},
    {"stats", "", "Print the essentials of a running daemon", FLAGS_STATS, command_stats},
    {"show", "FILE...", "Print saved results, or write them as tables", FLAGS_TABLES, command_show},
    {"sim", "", "Simulate raw events, with their truth", FLAGS_DETECTOR | FLAGS_SIM, command_sim},
    {"validate", "SAMPLE RESULT", "Match results to a sample's truth, and plot the figures", FLAGS_VALIDATE,
     command_validate},
    {"verify", "FILE...", "Run raw events on two back ends and name the first difference",
     FLAGS_RUN | FLAGS_VERIFY, command_verify},
    {"replay", "FILE...", "Run events of the error stream again, with the conditions that they failed in",
     FLAGS_DETECTOR | FLAGS_TABLES, command_replay},
    {"bench", "[DATA...]", "Time every detector, size and way in, on simulated events", FLAGS_BENCH,
     command_bench},
    {"keygen", "NAME...", "Make a pair of CURVE keys, NAME.key and NAME.pub", 0, command_keygen},
};

static int print_commands(FILE *stream, int status) {
  fputs("Usage: pixseed COMMAND [FLAGS]\nPixel hits, tracks and vertices from raw detector data.\n\n",
        stream);
  for (size_t i = 0; i < COUNT_OF(commands); i++)
    fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
  fputs("\n'pixseed COMMAND --help' lists a command's flags.\n", stream);
  return status;
}

static int run_command(const Command *command, int argc, char **argv) {
  Options options = {0};
  Error error;
  int status = options_parse(&options, command, argc, argv, &error) ? command->main(&options)
                                                                    : exit_with(EX_USAGE, &error);
  options_free(&options);
  if (fflush(stdout) != 0 && status == EX_OK) {
    perror("pixseed: standard output");
    return EX_IOERR;
  }
  return status;
}

int main(int argc, char **argv) {
  if (argc < 2)
    return print_commands(stderr, EX_USAGE);
  const char *name = argv[1];
  if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
    return print_commands(stdout, EX_OK);
  if (strcmp(name, "--version") == 0)
    return printf("pixseed %s\n", pixseed_build) < 0;
  if (strcmp(name, WORKER_COMMAND) == 0)
    return worker_main(argc - 1, argv + 1);
  for (size_t i = 0; i < COUNT_OF(commands); i++)
    if (strcmp(name, commands[i].name) == 0)
      return run_command(&commands[i], argc - 1, argv + 1);
  fprintf(stderr, "pixseed: there is no command '%s'\n", name);
  return print_commands(stderr, EX_USAGE);
}
