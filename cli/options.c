#include "cli/options.h"

#include "base/settings_file.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum { SWITCH, TEXT, TEXTS, WHOLE, REAL, CHOICE } Kind;

typedef struct {
  const char *name, *argument;
  unsigned group;
  Kind kind;
  size_t offset;
  const char *initial, *help;
  double least, most;
  const char *const *choices;
} Flag;

static const char *const backend_names[] = {"auto", "cpu", "cuda", NULL};
static const char *const log_names[] = {"text", "json", NULL};
static const char *const against_names[] = {"cuda", "baseline", "avx2", "avx512", NULL}; // as Isa

#define AT(member) offsetof(Options, member)
#define ANY .least = 0

// clang-format off
static const Flag flags[] = {
  {"detector", "cms|its|trackml|FILE", FLAGS_DETECTOR, TEXT, AT(detector), "cms", "layers, cuts and field: built in, or a settings file", ANY},
  {"conditions", "DIR", FLAGS_DETECTOR, TEXT, AT(conditions), NULL, "geometry and calibration, or a validity.csv that names sets of them (default: an ideal detector)", ANY},

  {"backend", "auto|cpu|cuda", FLAGS_ENGINE, CHOICE, AT(engine.backend), "auto", "auto uses the CPU and every GPU", .choices = backend_names},
  {"workers", "N", FLAGS_ENGINE, WHOLE, AT(engine.workers), NULL, "CPU worker threads (default: one for each CPU)", .least = 1, 1024},
  {"isa", "auto|baseline|avx2|avx512", FLAGS_ENGINE, CHOICE, AT(engine.isa), "auto", "the CPU instruction set", .choices = isa_names},
  {"streams", "N", FLAGS_ENGINE, WHOLE, AT(engine.gpu.streams), "3", "CUDA streams on each GPU", .least = 1, 32},
  {"gpu-memory", "SHARE", FLAGS_ENGINE, REAL, AT(engine.gpu.memory_share), "0.5", "the most of a GPU's free memory to reserve", .least = 0.001, 0.95},

  {"config", "FILE", FLAGS_SERVE, TEXT, AT(config), NULL, "these flags as `name = value` lines; the command line wins", ANY},
  {"listen", "ENDPOINT", FLAGS_SERVE, TEXT, AT(serve.listen), DEFAULT_LISTEN, "where producers connect", ANY},
  {"publish", "ENDPOINT", FLAGS_SERVE, TEXT, AT(serve.publish), DEFAULT_PUBLISH, "where subscribers connect", ANY},
  {"http", "HOST:PORT", FLAGS_SERVE | FLAGS_STATS, TEXT, AT(serve.http), "127.0.0.1:5772", "the daemon's dashboard, health and metrics", ANY},
  {"pull", "ENDPOINT", FLAGS_SERVE, TEXT, AT(serve.pull), NULL, "where PUSH sockets connect, to send batches that get no answer", ANY},
  {"pull-from", "ENDPOINT", FLAGS_SERVE, TEXTS, AT(serve.pull_from), NULL, "or such a socket to connect to; may be repeated", ANY},
  {"push", "ENDPOINT", FLAGS_SERVE, TEXT, AT(serve.push), NULL, "where PULL sockets connect, to get the results of those batches", ANY},
  {"push-to", "ENDPOINT", FLAGS_SERVE, TEXTS, AT(serve.push_to), NULL, "or such a socket to connect to; may be repeated", ANY},
  {"allow", "NETWORK", FLAGS_SERVE, TEXTS, AT(serve.allow), NULL, "admit peers from this address or network; may be repeated", ANY},
  {"key", "FILE", FLAGS_SERVE, TEXT, AT(serve.key), NULL, "the node's secret CURVE key, from pixseed keygen", ANY},
  {"client-keys", "FILE", FLAGS_SERVE, TEXT, AT(serve.client_keys), NULL, "the public keys to admit", ANY},
  {"cpus", "LIST", FLAGS_SERVE, TEXT, AT(serve.cpus), NULL, "pin the worker threads to these CPUs, such as 0-3,8, one to each in turn", ANY},
  {"io-threads", "N", FLAGS_SERVE, WHOLE, AT(serve.io_threads), "1", "ZeroMQ I/O threads", .least = 1, 64},
  {"window-mb", "N", FLAGS_SERVE, WHOLE, AT(serve.window_mb), "64", "the most credit that one producer gets", .least = 1, 4096},
  {"queue-mb", "N", FLAGS_SERVE, WHOLE, AT(serve.queue_mb), "256", "memory for the inputs of all producers", .least = 64, 65536},
  {"reply-mb", "N", FLAGS_SERVE, WHOLE, AT(serve.reply_mb), "2048", "memory for their unsent results", .least = 1024, 262144},
  {"conditions-mb", "N", FLAGS_SERVE, WHOLE, AT(serve.conditions_mb), "512", "memory for all sets of conditions; a reload takes as much again", .least = 1, 65536},
  {"gpu-wait-ms", "N", FLAGS_SERVE, WHOLE, AT(serve.gpu_wait_ms), "2", "the longest that an event waits for a GPU batch to fill", .least = 0, 10000},
  {"recheck", "SHARE", FLAGS_SERVE, REAL, AT(engine.recheck_share), "0", "the share of GPU events to run on the CPU too, and compare", .least = 0, 1},
  {"stall-seconds", "S", FLAGS_SERVE, REAL, AT(serve.stall_seconds), "30", "replace a worker that takes longer over one job, or one readout frame", .least = 0.05, 86400},
  {"drain-seconds", "S", FLAGS_SERVE, REAL, AT(serve.drain_seconds), "20", "the deadline for stopping after SIGTERM", .least = 0, 86400},
  {"log", "text|json", FLAGS_SERVE, CHOICE, AT(serve.log), "text", "the form of the log's lines", .choices = log_names},
  {"error-dir", "DIR", FLAGS_SERVE, TEXT, AT(serve.error_dir), NULL, "where failed events are kept (default: ~/.local/state/pixseed)", ANY},
  {"error-quota-mb", "N", FLAGS_SERVE, WHOLE, AT(serve.error_quota_mb), "1024", "the most that they take there; 0 keeps none", .least = 0, 1 << 24},
  {"errors-per-minute", "N", FLAGS_SERVE, WHOLE, AT(serve.errors_per_minute), "60", "the most that are kept in a minute", .least = 1, 1e6},

  {"to", "ENDPOINT", FLAGS_SEND, TEXTS, AT(to), NULL, "a daemon; may be repeated (default: " DEFAULT_LISTEN ")", ANY},
  {"timeout", "S", FLAGS_SEND, REAL, AT(timeout_seconds), "90", "give up on a daemon that owes an answer for this long", .least = 0.01, 86400},
  {"rate", "N", FLAGS_SEND, REAL, AT(rate), NULL, "events to offer in a second (default: as many as are taken)", .least = 0.1, 1e9},
  {"from", "ENDPOINT", FLAGS_LISTEN, TEXTS, AT(from), NULL, "a daemon's publish socket; may be repeated (default: " DEFAULT_PUBLISH ")", ANY},
  {"pushed", NULL, FLAGS_LISTEN, SWITCH, AT(pushed), NULL, "--from names push sockets, whose results then go to no one else", ANY},
  {"count", "N", FLAGS_LISTEN, WHOLE, AT(count), NULL, "stop after this many events (default: at a signal)", .least = 1, UINT32_MAX},
  {"save", "FILE", FLAGS_LISTEN, TEXT, AT(save), NULL, "keep the results in a new file, for pixseed show", ANY},
  {"key", "FILE", FLAGS_CLIENT, TEXT, AT(key), NULL, "this client's secret CURVE key", ANY},
  {"server-key", "FILE", FLAGS_CLIENT, TEXT, AT(server_key), NULL, "the daemon's public key", ANY},

  {"batch", "N", FLAGS_FEED, WHOLE, AT(batch), NULL, "events to a batch (default: what suits the back end)", .least = 1, 1e6},
  {"repeat", "N", FLAGS_FEED, WHOLE, AT(repeat), "1", "go through the input N times", .least = 1, UINT32_MAX},
  {"hits", NULL, FLAGS_FEED, SWITCH, AT(hits), NULL, "ask for the hits, as --csv does, without writing them", ANY},
  {"run", "N", FLAGS_FEED | FLAGS_VERIFY | FLAGS_SIM, WHOLE, AT(run), "0", "the events' run number", .least = 0, UINT32_MAX},
  {"lumisection", "N", FLAGS_FEED | FLAGS_VERIFY | FLAGS_SIM, WHOLE, AT(lumisection), "0", "and their lumisection", .least = 0, UINT32_MAX},
  {"csv", "DIR", FLAGS_TABLES, TEXT, AT(csv), NULL, "write the tables of events, hits, tracks, vertices and notes", ANY},
  {"show", "N", FLAGS_TABLES, WHOLE, AT(show), "0", "print the hardest tracks and vertices of the first N events", .least = 0, UINT32_MAX},
  {"json", NULL, FLAGS_TABLES | FLAGS_VALIDATE | FLAGS_STATS, SWITCH, AT(json), NULL, "print the totals as one JSON object", ANY},

  {"out", "DIR", FLAGS_SIM, TEXT, AT(out), NULL, "where the events and their truth go", ANY},
  {"events", "N", FLAGS_SIM, WHOLE, AT(events), "10", "how many events", .least = 1, 1e7},
  {"pileup", "N", FLAGS_SIM, WHOLE, AT(pileup), NULL, "the mean number of collisions in one (default: 50, or 3 for its)", .least = 0, 2000},
  {"ions", NULL, FLAGS_SIM, SWITCH, AT(ions), NULL, "lead-lead collisions instead of protons", ANY},
  {"centrality", "SHARE", FLAGS_SIM, REAL, AT(centrality), "1", "with --ions, only this share of the most central ones", .least = 0.001, 1},
  {"seed", "N", FLAGS_SIM | FLAGS_BENCH, WHOLE, AT(seed), "1", "the same seed gives the same events", .least = 0, UINT32_MAX},

  {"seconds", "S", FLAGS_BENCH, REAL, AT(bench.seconds), "1", "for each case in each round", .least = 0.001, 600},
  {"rounds", "N", FLAGS_BENCH, WHOLE, AT(bench.rounds), "3", "each figure is from the round with the median rate", .least = 1, BENCH_MOST_ROUNDS},
  {"only", "TEXT", FLAGS_BENCH, TEXTS, AT(bench.only), NULL, "the cases whose names hold this; may be repeated", ANY},
  {"peer", "PROGRAM", FLAGS_BENCH, TEXT, AT(bench.peer), NULL, "pixeltrack-standalone's serial, to time on each DATA, a data directory of it", ANY},
  {"peer-preload", "LIBRARY", FLAGS_BENCH, TEXT, AT(bench.peer_preload), NULL, "an allocator for the peer", ANY},
  {"python", "PROGRAM", FLAGS_BENCH, TEXT, AT(bench.python), "/usr/bin/python3", "for the Python client", ANY},

  {"html", "FILE", FLAGS_VALIDATE, TEXT, AT(html), NULL, "where the plots go (default: RESULT/validation.html)", ANY},
  {"against", "cuda|baseline|avx2|avx512", FLAGS_VERIFY, CHOICE, AT(against), "cuda", "the back end to compare with the CPU", .choices = against_names},
};
// clang-format on

enum { FIRST_FLAG_CODE = 256 }; // getopt's own results are characters

int exit_with(int status, const Error *error) {
  fprintf(stderr, "pixseed: %s\n", error->text);
  return status;
}

static bool set_choice(unsigned *target, const Flag *flag, const char *text, Error *error) {
  for (unsigned i = 0; flag->choices[i]; i++)
    if (strcasecmp(text, flag->choices[i]) == 0) {
      *target = i;
      return true;
    }
  return fail(error, "%s must be one of %s, not '%s'", flag->name, flag->argument, text);
}

static bool set_flag(Options *options, const Flag *flag, const char *text, Error *error) {
  void *target = (char *)options + flag->offset;
  Strings *strings = target;
  double number;
  if (flag->kind != SWITCH && !*text)
    return fail(error, "%s needs a value", flag->name);
  switch (flag->kind) {
  case SWITCH:
    return *(bool *)target = true;
  case TEXT:
    *(const char **)target = text;
    return true;
  case TEXTS:
    if (strings->count == COUNT_OF(strings->of))
      return fail(error, "%s is given more than %zu times", flag->name, COUNT_OF(strings->of));
    strings->of[strings->count++] = text;
    return true;
  case CHOICE:
    return set_choice(target, flag, text, error);
  case REAL:
    return setting_number(flag->name, text, flag->least, flag->most, false, target, error);
  case WHOLE:
    if (!setting_number(flag->name, text, flag->least, flag->most, true, &number, error))
      return false;
    *(unsigned *)target = (unsigned)number;
  }
  return true;
}

typedef struct {
  Options *options;
  unsigned groups;
  const bool *on_command_line;
} ConfigReader;

// Sections are only for the reader's eye, and a name may have underscores for its dashes.
static bool take_config(void *context, const char *section, const char *key, const char *value,
                        Error *error) {
  (void)section;
  ConfigReader *reader = context;
  char name[64];
  snprintf(name, sizeof name, "%s", key);
  for (char *underscore = name; (underscore = strchr(underscore, '_'));)
    *underscore = '-';
  for (size_t i = 0; i < COUNT_OF(flags); i++) {
    if (!(flags[i].group & reader->groups) || strcmp(name, flags[i].name) != 0 ||
        flags[i].offset == AT(config))
      continue;
    Options *options = reader->options;
    options->owned = reallocate(options->owned, options->owned_count + 1, sizeof(char *));
    char *copy = options->owned[options->owned_count++] = allocate(strlen(value) + 1, 1);
    memcpy(copy, value, strlen(value) + 1);
    return reader->on_command_line[i] || set_flag(options, &flags[i], copy, error);
  }
  return fail(error, "there is no setting '%s'; pixseed serve --help lists them", key);
}

static void print_help(const Command *command) {
  printf("Usage: pixseed %s [FLAGS] %s\n%s.\n\n", command->name, command->operands, command->summary);
  for (const Flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
    if (!(flag->group & command->flags))
      continue;
    int width = printf("  --%s %s", flag->name, flag->argument ? flag->argument : "");
    printf("%s%*s%s", width > 24 ? "\n" : "", width > 24 ? 26 : 26 - width, "", flag->help);
    if (flag->initial)
      printf(" (default: %s)", flag->initial);
    putchar('\n');
  }
}

bool options_parse(Options *options, const Command *command, int argc, char **argv, Error *error) {
  struct option known[COUNT_OF(flags) + 2] = {{"help", no_argument, NULL, 'h'}}, *next = known + 1;
  bool given[COUNT_OF(flags)] = {0};
  options->pileup = UINT_MAX;
  for (size_t i = 0; i < COUNT_OF(flags); i++) {
    if (flags[i].initial && !set_flag(options, &flags[i], flags[i].initial, error))
      return false;
    if (flags[i].group & command->flags)
      *next++ = (struct option){flags[i].name, flags[i].kind != SWITCH, NULL, FIRST_FLAG_CODE + (int)i};
  }
  for (int code; (code = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
    if (code == 'h') {
      print_help(command);
      exit(EXIT_SUCCESS);
    }
    if (code < FIRST_FLAG_CODE)
      return fail(error, "%s '%s'; see pixseed %s --help", code == ':' ? "no value follows" : "unknown flag",
                  argv[optind - 1], command->name);
    given[code - FIRST_FLAG_CODE] = true;
    if (!set_flag(options, &flags[code - FIRST_FLAG_CODE], optarg, error))
      return fail(error, "--%s", error->text);
  }
  options->files = argv + optind;
  options->file_count = (size_t)(argc - optind);
  if (*command->operands && *command->operands != '[' && options->file_count == 0)
    return fail(error, "pixseed %s needs %s", command->name, command->operands);
  if (!*command->operands && options->file_count > 0)
    return fail(error, "pixseed %s takes no '%s'", command->name, options->files[0]);
  ConfigReader reader = {options, command->flags, given};
  return !options->config || settings_read_file(options->config, take_config, &reader, error);
}

void options_free(Options *options) {
  for (size_t i = 0; i < options->owned_count; i++)
    free(options->owned[i]);
  free(options->owned);
}
