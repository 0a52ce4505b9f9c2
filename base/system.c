#include "base/system.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

uint64_t clock_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

unsigned cpu_count(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : CPU_SETSIZE;
}

Path path_join(const char *folder, const char *name) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s%s%s", folder, *folder ? "/" : "", name);
  return path;
}

bool folder_create(const char *path, Error *error) {
  Path folder = path_join(path, "");
  for (char *slash = folder.text; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = 0;
    if (mkdir(folder.text, 0777) != 0 && errno != EEXIST)
      return fail(error, "cannot create %s: %s", folder.text, strerror(errno));
  }
  return true;
}

static bool fail_output(const OutputFile *file, Error *error) {
  return fail(error, "cannot write %s: %s", file->path.text, strerror(errno));
}

bool output_open(OutputFile *file, Path path, Error *error) {
  file->path = path;
  file->stream = fopen(path.text, "wbe");
  return file->stream || fail_output(file, error);
}

bool output_write(OutputFile *file, const void *bytes, size_t size, Error *error) {
  return size == 0 || fwrite(bytes, size, 1, file->stream) == 1 || fail_output(file, error);
}

bool output_finish(OutputFile *file, bool ok, Error *error) {
  FILE *stream = file->stream;
  file->stream = NULL;
  bool closed = !stream || fclose(stream) == 0;
  return ok && (closed || fail_output(file, error));
}

bool file_write_whole(const char *folder, const char *name, const void *bytes, size_t size, Error *error) {
  char partial[32];
  snprintf(partial, sizeof partial, ".partial-%d", getpid());
  Path path = path_join(folder, name);
  OutputFile file = {0};
  bool ok = folder_create(folder, error) && output_open(&file, path_join(folder, partial), error) &&
            output_write(&file, bytes, size, error);
  ok = output_finish(&file, ok, error) && (rename(file.path.text, path.text) == 0 ||
                                           fail(error, "cannot create %s: %s", path.text, strerror(errno)));
  if (!ok)
    unlink(file.path.text);
  return ok;
}
