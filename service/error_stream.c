#include "service/error_stream.h"

#include "base/version.h"
#include "service/daemon.h"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_WAITING_BYTES = 128 << 20 };

typedef struct Record {
  struct Record *prev, *next;
  char name[96];
  Bank *bank;
  const ConditionSet *set; // NULL if none was valid
  KeepResult result;
  Error error;
  size_t size;
  uint8_t bytes[];
} Record;

Path error_stream_conditions(const char *folder, uint64_t conditions) {
  char name[32];
  snprintf(name, sizeof name, "conditions-%s", conditions_name(conditions).text);
  return path_join(folder, name);
}

bool error_stream_start(Daemon *daemon, Error *error) {
  ErrorStream *stream = &daemon->error_stream;
  stream->quota_bytes = (uint64_t)daemon->options->error_quota_mb << 20;
  const char *given = daemon->options->error_dir;
  Path home;
  size_t size = sizeof home.text;
  if (!given && uv_os_homedir(home.text, &size) != 0)
    return stream->quota_bytes == 0 ||
           fail(error, "this user has no home folder; name one for failed events with --error-dir");
  stream->folder = given ? path_join("", given) : path_join(home.text, ".local/state/pixseed");
  return true;
}

// Measured for each record, so that an operator frees room by deleting files.
static uint64_t folder_bytes(char *folder) {
  char *roots[] = {folder, NULL};
  FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);
  uint64_t bytes = 0;
  for (FTSENT *entry; walk && (entry = fts_read(walk));)
    bytes += entry->fts_info == FTS_F ? (uint64_t)entry->fts_statp->st_size : 0;
  if (walk)
    fts_close(walk);
  return bytes;
}

// On a thread of libuv's pool. The settings are written last, and so mark the conditions as complete.
static void write_record(uv_work_t *work) {
  Record *record = work->data;
  ErrorStream *stream = &((Daemon *)work->loop->data)->error_stream;
  const Sources *sources = record->set ? &record->set->sources : &(Sources){0};
  Path conditions = error_stream_conditions(stream->folder.text, record->set ? record->set->detector->id : 0);
  size_t missing = access(path_join(conditions.text, SOURCES_SETTINGS).text, F_OK) == 0 ? 0 : sources->count;
  uint64_t needed = record->size;
  for (size_t i = 0; i < missing; i++)
    needed += sources->contents[i].size;
  record->result = KEEP_OVER_QUOTA;
  error_set(&record->error, "%s has reached --error-quota-mb", stream->folder.text);
  if (folder_bytes(stream->folder.text) + needed > stream->quota_bytes)
    return;
  bool ok = true;
  while (ok && missing-- > 0)
    ok = file_write_whole(conditions.text, sources->names[missing], sources->contents[missing].bytes,
                          sources->contents[missing].size, &record->error);
  ok = ok && file_write_whole(stream->folder.text, record->name, record->bytes, record->size, &record->error);
  record->result = ok ? KEEP_DONE : KEEP_WRITE_FAILED;
}

static void after_record(uv_work_t *work, int status) {
  (void)status;
  ErrorStream *stream = &((Daemon *)work->loop->data)->error_stream;
  Record *record = work->data;
  stream->results[record->result]++;
  if (record->result != KEEP_DONE)
    log_limited(&stream->failure_lines, LOG_WARNING, "a failed event was not kept",
                LOG_TEXT("why", record->error.text));
  stream->waiting_bytes -= record->size;
  record->bank->users--;
  DL_DELETE(stream->waiting, record);
  free(record);
  if ((work->data = stream->waiting))
    uv_queue_work(work->loop, work, write_record, after_record);
}

static Record *make_record(const Daemon *daemon, const Ticket *ticket) {
  const Task *task = &ticket->task;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  Pixseed__FailedEvent failed = PIXSEED__FAILED_EVENT__INIT;
  failed.version = WIRE_VERSION;
  failed.build = (char *)pixseed_build;
  failed.conditions = ticket->set ? ticket->set->detector->id : 0;
  failed.ideal_geometry = ticket->set && !ticket->set->folder;
  failed.unix_time_ns = (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
  failed.format = (Pixseed__Format)task->format;
  failed.input = (ProtobufCBinaryData){task->input_size, daemon->shared.base + task->input_at};
  failed.outcome = (ProtobufCBinaryData){ticket->output_size, daemon->shared.base + task->output_at};
  Record *record = allocate(1, sizeof *record + pixseed__failed_event__get_packed_size(&failed));
  record->set = ticket->set;
  record->bank = ticket->batch->bank;
  record->bank->users++;
  record->size = pixseed__failed_event__pack(&failed, record->bytes);
  snprintf(record->name, sizeof record->name, "%u-%u-%lu-%lu.failed", task->id.run, task->id.lumisection,
           task->id.event, failed.unix_time_ns);
  return record;
}

void error_stream_keep(Daemon *daemon, const Ticket *ticket) {
  ErrorStream *stream = &daemon->error_stream;
  if (stream->quota_bytes == 0) {
    stream->results[KEEP_OVER_QUOTA]++;
    return;
  }
  if (stream->waiting_bytes > MOST_WAITING_BYTES ||
      !rate_allows(&stream->rate, daemon->options->errors_per_minute)) {
    stream->results[KEEP_OVER_RATE]++;
    return;
  }
  Record *record = make_record(daemon, ticket);
  stream->waiting_bytes += record->size;
  DL_APPEND(stream->waiting, record);
  if (stream->waiting == record) {
    stream->work.data = record;
    uv_queue_work(&daemon->loop, &stream->work, write_record, after_record);
  }
}
