// The command line. One table of flags feeds the parser, the defaults, --config files and --help.
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "bench/bench.h"
#include "service/options.h"

// The groups of flags that a command may take.
enum {
  FLAGS_DETECTOR = 1 << 0,
  FLAGS_ENGINE = 1 << 1,
  FLAGS_TABLES = 1 << 2,
  FLAGS_FEED = 1 << 3,
  FLAGS_SERVE = 1 << 4,
  FLAGS_SEND = 1 << 5,
  FLAGS_LISTEN = 1 << 6,
  FLAGS_CLIENT = 1 << 7,
  FLAGS_SIM = 1 << 8,
  FLAGS_VERIFY = 1 << 9,
  FLAGS_VALIDATE = 1 << 10,
  FLAGS_STATS = 1 << 11,
  FLAGS_BENCH = 1 << 12,
};

typedef struct {
  const char *detector, *conditions, *config;
  EngineOptions engine;
  ServeOptions serve;

  const char *csv;
  unsigned show;
  bool json, hits;
  unsigned batch, repeat;

  Strings to;
  unsigned run, lumisection;
  double timeout_seconds, rate;
  Strings from;
  bool pushed;
  const char *save;
  unsigned count;
  const char *key, *server_key;

  const char *out;
  unsigned events, seed;
  unsigned pileup; // UINT_MAX if it is not given
  bool ions;
  double centrality;

  BenchOptions bench;

  const char *html;
  Isa against; // ISA_AUTO stands for the GPU

  char **files;
  size_t file_count;
  char **owned; // the strings that came from a --config file
  size_t owned_count;
} Options;

typedef struct {
  const char *name, *operands, *summary;
  unsigned flags;
  int (*main)(Options *options); // returns the exit status
} Command;

// Reads the arguments after the command's name, which is argv[0]. With --help, it prints and exits.
bool options_parse(Options *options, const Command *command, int argc, char **argv, Error *error);
void options_free(Options *options);

// Prints the message and returns the status, one of <sysexits.h>.
int exit_with(int status, const Error *error);

#endif
