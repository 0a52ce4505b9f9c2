#include "bench/trial.h"

#include "bench/echo.h"
#include "client/keys.h"
#include "service/json.h"

#include <libgen.h>
#include <signal.h>
#include <unistd.h>

enum { PEER_WARM_UP_EVENTS = 8 };

typedef struct {
  const Case *which;
  const BenchOptions *options;
  const char *folder;
  double repeat, other_rate;
  Process daemon;
  Path endpoint;
  Buffer output;
} Bench;

static bool read_totals(Trial *trial, const char *output, Error *error) {
  const char *last_line = strrchr(output, '\n');
  json_t *totals = json_loads(last_line ? last_line : output, 0, NULL),
         *stages = json_object_get(totals, "stage_seconds");
  double events = number_in(totals, "events"), failed = number_in(totals, "error");
  *trial = (Trial){events, number_in(totals, "events_per_second"), number_in(totals, "latency_p50_ms"),
                   .p99_ms = number_in(totals, "latency_p99_ms")};
  double *us = trial->stage_us;
  for (size_t stage = 0; stage < STAGE_COUNT; stage++)
    us[stage] = 1e6 * number_in(stages, stage_name((Stage)stage)) / events;
  if (number_in(totals, "candidates") > 0) {
    trial->ns_per_pixel =
        1e3 * events * (us[STAGE_UNPACK] + us[STAGE_CLUSTER] + us[STAGE_HIT]) / number_in(totals, "pixels");
    trial->ns_per_candidate = 1e3 * events * us[STAGE_SEED] / number_in(totals, "candidates");
  }
  json_decref(totals);
  return (events > 0 && failed == 0) || fail(error, "%.0f of %.0f events failed", failed, events);
}

static bool daemon_start(Bench *bench, Error *error) {
  Line line = {0};
  line_words(&line, THIS_PROGRAM " serve --backend cpu --workers 1 --log json --error-quota-mb 0 --http "
                                 "127.0.0.1:0 --publish tcp://127.0.0.1:*");
  sample_flags(bench->which->sample, &line);
  if (bench->which->traits & CASE_IPC)
    line_word(&line, "--listen=ipc://%s/in", bench->folder);
  else
    line_word(&line, "--listen=tcp://127.0.0.1:*");
  if (bench->which->traits & CASE_CURVE) {
    line_word(&line, "--key=%s/curve.key", bench->folder);
    line_word(&line, "--client-keys=%s/curve.pub", bench->folder);
  }
  if (!process_start(&bench->daemon, &line, error))
    return false;
  char text[2 * PATH_MAX] = "";
  while (!*bench->endpoint.text && fgets(text, sizeof text, bench->daemon.output)) {
    json_t *entry = json_loads(text, 0, NULL);
    const char *listen = json_string_value(json_object_get(entry, "listen"));
    bench->endpoint = path_join("", listen ? listen : "");
    json_decref(entry);
  }
  return *bench->endpoint.text || fail(error, "the daemon did not start: %s", text);
}

static void add_client_flags(const Bench *bench, Line *line) {
  line_word(line, "--to=%s", bench->endpoint.text);
  if (bench->which->traits & CASE_HALF_LOAD)
    line_word(line, "--rate=%f", 0.5 * bench->other_rate);
  if (bench->which->traits & CASE_CURVE) {
    line_word(line, "--key=%s/curve.key", bench->folder);
    line_word(line, "--server-key=%s/curve.pub", bench->folder);
  }
}

// The Python package lies beside a program that has not been installed.
static Path python_path(void) {
  Path program = {{0}}, variable = {{0}};
  if (readlink(THIS_PROGRAM, program.text, sizeof program.text - 1) > 0)
    snprintf(variable.text, sizeof variable.text, "PYTHONPATH=%.4000s/python", dirname(program.text));
  return variable;
}

static bool time_ours(Bench *bench, Trial *trial, Process *process, Error *error) {
  const Case *which = bench->which;
  Path variable = python_path();
  Line line = {.variable = which->way == WAY_PYTHON ? variable.text : NULL};
  line_word(&line, "%s", which->way == WAY_PYTHON ? bench->options->python : THIS_PROGRAM);
  line_words(&line, which->way == WAY_RUN    ? "run --backend cpu --workers 1"
                    : which->way == WAY_SEND ? "send"
                                             : "-B -m pixseed send");
  if (which->way == WAY_RUN)
    sample_flags(which->sample, &line);
  else
    add_client_flags(bench, &line);
  line_words(&line, which->flags);
  if (which->traits & CASE_CSV)
    line_word(&line, "--csv=%s/tables", bench->folder);
  line_word(&line, "--json");
  line_word(&line, "--repeat=%.0f", bench->repeat);
  line_word(&line, "%s", path_join(which->sample->folder.text, which->sample->file).text);
  return process_run(process, &line, &bench->output, error) &&
         read_totals(trial, (char *)bench->output.bytes, error);
}

// For the peer, a repeat is one event.
static bool time_peer(Bench *bench, Trial *trial, Process *process, Error *error) {
  Path variable;
  snprintf(variable.text, sizeof variable.text, "LD_PRELOAD=%s",
           bench->options->peer_preload ? bench->options->peer_preload : "");
  Line line = {.variable = variable.text};
  line_word(&line, "%s", bench->options->peer);
  line_words(&line, "--numberOfThreads 1 --data");
  line_word(&line, "%s", bench->which->sample->folder.text);
  line_word(&line, "--warmupEvents");
  line_word(&line, "%d", bench->which->traits & CASE_START_UP ? 0 : PEER_WARM_UP_EVENTS);
  line_word(&line, "--maxEvents");
  line_word(&line, "%.0f", trial->events = bench->repeat);
  if (!process_run(process, &line, &bench->output, error))
    return false;
  const char *figure = strstr((char *)bench->output.bytes, "throughput ");
  return (figure && (trial->rate = strtod(figure + strlen("throughput "), NULL)) > 0) ||
         fail(error, "the peer printed no throughput");
}

bool trial_run(Trial *trial, const Case *which, const BenchOptions *options, const char *folder,
               double repeat, double other_rate, Error *error) {
  Bench bench = {which, options, folder, repeat, .other_rate = other_rate};
  Process process = {0};
  Path keys = path_join(folder, "curve");
  *trial = (Trial){0};
  bool served = which->way == WAY_SEND || which->way == WAY_PYTHON || which->way == WAY_BARE;
  bool ok = (!(which->traits & CASE_CURVE) || access(path_join(folder, "curve.key").text, F_OK) == 0 ||
             keys_create(keys.text, error)) &&
            (!served || daemon_start(&bench, error));
  if (which->way == WAY_BARE || which->way == WAY_ECHO)
    ok = ok && echo_rate(served ? bench.endpoint.text : NULL, options->seconds, &trial->rate, error);
  else
    ok = ok && (which->way == WAY_PEER ? time_peer : time_ours)(&bench, trial, &process, error);
  if (which->traits & CASE_START_UP)
    *trial = (Trial){1, 1 / process.seconds, .p50_ms = 1e3 * process.seconds};
  if (bench.daemon.output) {
    Error unused;
    kill(bench.daemon.pid, SIGTERM);
    ok = process_finish(&bench.daemon, &bench.output, ok ? error : &unused) && ok;
  }
  trial->peak_mb = served ? bench.daemon.peak_mb : process.peak_mb;
  buffer_free(&bench.output);
  return ok;
}
