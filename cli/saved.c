#include "cli/saved.h"

#include "base/buffer.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

enum { SAVED_VERSION = 1, MOST_OUTCOME_BYTES = 256 << 20 };

typedef struct {
  char magic[8];
  uint32_t version;
} Heading;

static const Heading heading = {{'P', 'I', 'X', 'S', 'E', 'E', 'D', 'R'}, SAVED_VERSION};

bool saved_create(OutputFile *file, const char *path, Error *error) {
  struct stat status; // published results cannot be asked for again
  if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0)
    return fail(error, "%s exists; remove it, or save to another file", path);
  return output_open(file, path_join("", path), error) && output_write(file, &heading, sizeof heading, error);
}

bool saved_append(OutputFile *file, const uint8_t *outcome, size_t size, Error *error) {
  uint32_t length = (uint32_t)size;
  return output_write(file, &length, sizeof length, error) && output_write(file, outcome, size, error);
}

static bool read_outcomes(gzFile file, Buffer *outcome, OutcomeHandler handler, void *context, Error *error) {
  Heading found;
  if (gzread(file, &found, sizeof found) != sizeof found ||
      memcmp(found.magic, heading.magic, sizeof found.magic) != 0)
    return fail(error, "not a file of pixseed listen --save");
  if (found.version != SAVED_VERSION)
    return fail(error, "it has version %u, and this release reads version %d", found.version, SAVED_VERSION);
  for (size_t index = 1;; index++) {
    uint32_t size;
    int got = gzread(file, &size, sizeof size), code;
    gzerror(file, &code);
    if (got == 0 && code == Z_OK)
      return true;
    if (got != sizeof size || size > MOST_OUTCOME_BYTES ||
        gzread(file, buffer_reserve(outcome, size), size) != (int)size)
      return fail(error, "cut short or damaged in result %zu", index);
    if (!handler(context, outcome->bytes, size, error))
      return false;
  }
}

bool saved_read(const char *path, OutcomeHandler handler, void *context, Error *error) {
  gzFile file = gzopen(path, "rbe");
  if (!file)
    return fail(error, "%s: %s", path, strerror(errno));
  Buffer outcome = {0};
  bool ok =
      read_outcomes(file, &outcome, handler, context, error) || fail(error, "%s: %s", path, error->text);
  buffer_free(&outcome);
  gzclose(file);
  return ok;
}
