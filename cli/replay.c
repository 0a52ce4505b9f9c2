// pixseed replay: runs events of the error stream again on the CPU, in this process, where a debugger can
// watch.
#include "base/version.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "detector/detector.h"
#include "proto/arena.h"
#include "proto/pixseed.pb-c.h"
#include "service/error_stream.h"

#include <libgen.h>
#include <sysexits.h>

enum { MOST_RECORD_BYTES = 128 << 20 };

typedef struct {
  Page page;
  EventId id;
  Summary before;
  bool same;
} Replay;

static void note_before(void *context, EventId id, const Result *result) {
  Replay *replay = context;
  replay->id = id;
  replay->before = result->summary;
}

static void deliver(void *context, size_t index, const Result *result) {
  (void)index;
  Replay *replay = context;
  const Summary *now = &result->summary;
  replay->same = now->status == replay->before.status && now->reason == replay->before.reason &&
                 now->value == replay->before.value;
  page_add(&replay->page, replay->id, result);
}

static bool run_record(Replay *replay, const Pixseed__FailedEvent *failed, const char *path, Error *error) {
  if (!failed || failed->version == 0)
    return fail(error, "not a file of the error stream");
  if (failed->version != WIRE_VERSION)
    return fail(error, "it has version %u, and this release reads version %d", failed->version, WIRE_VERSION);
  if (!outcome_decode(failed->outcome.data, failed->outcome.len, note_before, replay, error))
    return false;
  Path copy = path_join("", path), folder = error_stream_conditions(dirname(copy.text), failed->conditions);
  Detector *detector = detector_load(path_join(folder.text, SOURCES_SETTINGS).text,
                                     failed->ideal_geometry ? NULL : folder.text, NULL, error);
  Backend *backend = detector ? cpu_open(detector, ISA_AUTO, error) : NULL;
  if (backend) {
    fprintf(stderr, "pixseed: event %lu failed with %s in %s build\n", replay->id.event,
            reason_name(replay->before.reason),
            strcmp(failed->build, pixseed_build) == 0 ? "this" : "another");
    Input input = {failed->input.data, failed->input.len,
                   .products = report_products(replay->page.report->options)};
    backend->run(backend, &input, 1, deliver, replay, error);
    backend->close(backend);
    fprintf(stderr, "pixseed: %s\n",
            replay->same ? "it fails in the same way now" : "it ends differently now");
  }
  free(detector);
  return backend;
}

static bool replay_file(Replay *replay, const char *path, Error *error) {
  Buffer file = {0}, memory = {0};
  bool ok = buffer_read_file(&file, path, MOST_RECORD_BYTES, error);
  if (ok) {
    size_t room = file.size + 4096;
    Arena arena;
    ok = run_record(replay,
                    pixseed__failed_event__unpack(arena_start(&arena, buffer_reserve(&memory, room), room),
                                                  file.size, file.bytes),
                    path, error) ||
         fail(error, "%s: %s", path, error->text);
  }
  buffer_free(&memory);
  buffer_free(&file);
  return ok;
}

int command_replay(Options *options) {
  Error error;
  Report report;
  Replay replay = {.page.report = &report};
  int status = report_open(&report, options, &error) ? EX_OK : EX_IOERR;
  report.line_per_event = true;
  for (size_t i = 0; status == EX_OK && i < options->file_count; i++)
    status = !replay_file(&replay, options->files[i], &error) ? EX_DATAERR
             : report_add(&report, &replay.page, &error)      ? EX_OK
                                                              : EX_IOERR;
  page_free(&replay.page);
  return report_close(&report, status, &error);
}
