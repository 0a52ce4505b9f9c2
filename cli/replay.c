// pixseed replay: runs events of the error stream again on the CPU, in this process, where a debugger can
// watch.
#include "base/version.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "detector/catalog.h"
#include "proto/arena.h"
#include "proto/pixseed.pb-c.h"
#include "service/error_stream.h"
#include "service/frames.h"

#include <libgen.h>
#include <sysexits.h>

enum { MOST_RECORD_BYTES = 1 << 30 };

typedef struct {
  Page page;
  Task task;
  Failure before;
  Buffer outcome;
  TaskReport report;
} Replay;

static void note_before(void *context, EventId id, const Result *result) {
  Replay *replay = context;
  const Summary *summary = &result->summary;
  replay->task.id = id;
  replay->task.products = (uint8_t)result->products;
  if (summary->status == STATUS_ERROR && replay->before.reason == REASON_NONE)
    replay->before = (Failure){result->frame.index, summary->reason, summary->value, summary->limit};
}

static void deliver(void *context, size_t index, const Result *result) {
  (void)index;
  Replay *replay = context;
  task_record(&replay->task, result, replay->outcome.bytes, &replay->report);
  page_add(&replay->page, replay->task.id, result);
}

static const char *verdict(const Replay *replay, ProtobufCBinaryData stored) {
  const Failure *now = &replay->report.failure, *before = &replay->before;
  if (replay->report.output_size == stored.len && memcmp(replay->outcome.bytes, stored.data, stored.len) == 0)
    return "it fails in the same way now, with the same bytes";
  return now->frame == before->frame && now->reason == before->reason && now->value == before->value
             ? "it fails in the same way now"
             : "it ends differently now";
}

static bool read_record(Replay *replay, const Pixseed__FailedEvent *failed, Error *error) {
  if (!failed || failed->version == 0)
    return fail(error, "not a file of the error stream");
  if (failed->version != WIRE_VERSION)
    return fail(error, "it has version %u, and this release reads version %d", failed->version, WIRE_VERSION);
  if ((uint32_t)failed->format > PIXSEED__FORMAT__ITS_RAW)
    return fail(error, "its input has format %d, which this release does not know", (int)failed->format);
  replay->task = (Task){.output_room = (uint32_t)failed->outcome.len};
  replay->before = (Failure){0};
  replay->report = (TaskReport){0};
  buffer_reserve(&replay->outcome, failed->outcome.len);
  return outcome_decode(failed->outcome.data, failed->outcome.len, note_before, replay, error);
}

// The conditions that the event failed in, unless the user names others.
static Detector *load_conditions(const Replay *replay, const Pixseed__FailedEvent *failed, const char *path,
                                 Error *error) {
  const Options *options = replay->page.report->options;
  if (options->conditions)
    return catalog_load_one(options->detector, options->conditions, replay->task.id.run,
                            replay->task.id.lumisection, error);
  if (replay->before.reason == REASON_NO_CONDITIONS) {
    error_set(error, "no conditions were valid for it; name some with --conditions");
    return NULL;
  }
  Path copy = path_join("", path), folder = error_stream_conditions(dirname(copy.text), failed->conditions);
  return detector_load(path_join(folder.text, SOURCES_SETTINGS).text,
                       failed->ideal_geometry ? NULL : folder.text, NULL, error);
}

static bool run_record(Replay *replay, const Pixseed__FailedEvent *failed, const char *path, Error *error) {
  if (!read_record(replay, failed, error))
    return false;
  Detector *detector = load_conditions(replay, failed, path, error);
  Backend *backend = detector ? cpu_open(detector, ISA_AUTO, error) : NULL;
  if (backend) {
    fprintf(stderr, "pixseed: event %lu failed with %s in %s build\n",
            replay->task.id.event + replay->before.frame, reason_name(replay->before.reason),
            strcmp(failed->build, pixseed_build) == 0 ? "this" : "another");
    Input input = {failed->input.data, failed->input.len,
                   report_products(replay->page.report->options) | replay->task.products,
                   (Format)failed->format, NULL};
    frames_run(backend, &input, 1, deliver, replay, error);
    backend->close(backend);
    fprintf(stderr, "pixseed: %s\n", verdict(replay, failed->outcome));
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
  buffer_free(&replay.outcome);
  page_free(&replay.page);
  return report_close(&report, status, &error);
}
