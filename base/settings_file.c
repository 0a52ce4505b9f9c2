#include "base/settings_file.h"

#include "base/buffer.h"

#include <ctype.h>
#include <ini.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILE_BYTES = 1 << 20, MOST_NAME = 64 };

typedef struct {
  const char *rest;
  int line;
  bool failed;
  SettingHandler handler;
  void *context;
  Error *error;
} Reader;

// Hands inih a line without its indent, which it would take for a continuation, and without its comment.
// inih would cut a long line short, so that is refused here.
static char *next_line(char *line, int room, void *stream) {
  Reader *reader = stream;
  if (reader->failed || !*reader->rest)
    return NULL;
  reader->line++;
  const char *start = reader->rest + strspn(reader->rest, " \t");
  size_t length = strcspn(start, "\r\n"), kept = 0;
  reader->rest = start + length + (strncmp(start + length, "\r\n", 2) == 0 ? 2 : start[length] != 0);
  while (kept < length &&
         !(strchr("#;", start[kept]) && (kept == 0 || isblank((unsigned char)start[kept - 1]))))
    kept++;
  if (kept + 2 > (size_t)room) {
    error_set(reader->error, "the line is longer than %d characters", room - 2);
    reader->failed = true;
    return NULL;
  }
  snprintf(line, (size_t)room, "%.*s\n", (int)kept, start);
  return line;
}

static void copy_lower(char *lower, const char *text) {
  snprintf(lower, MOST_NAME, "%s", text);
  for (; *lower; lower++)
    *lower = (char)tolower((unsigned char)*lower);
}

static int take_setting(void *user, const char *section, const char *key, const char *value) {
  Reader *reader = user;
  char lower_section[MOST_NAME], lower_key[MOST_NAME];
  copy_lower(lower_section, section);
  copy_lower(lower_key, key);
  reader->failed = !reader->handler(reader->context, lower_section, lower_key, value, reader->error);
  return !reader->failed;
}

bool settings_read_text(const char *source, const char *text, SettingHandler handler, void *context,
                        Error *error) {
  Reader reader = {.rest = text, .handler = handler, .context = context, .error = error};
  int bad_line = ini_parse_stream(next_line, &reader, take_setting, &reader);
  if (bad_line != 0 && !(reader.failed && bad_line == reader.line))
    return fail(error, "%s:%d: expected [section] or key = value", source, bad_line);
  return !reader.failed || fail(error, "%s:%d: %s", source, reader.line, error->text);
}

bool settings_read_file(const char *path, SettingHandler handler, void *context, Error *error) {
  Buffer text = {0};
  bool ok = buffer_read_file(&text, path, MOST_FILE_BYTES, error) &&
            (strlen((char *)text.bytes) == text.size ||
             fail(error, "%s: holds zero bytes; save it as UTF-8 text", path)) &&
            settings_read_text(path, (char *)text.bytes, handler, context, error);
  buffer_free(&text);
  return ok;
}

bool setting_number(const char *name, const char *text, double least, double most, bool whole, double *number,
                    Error *error) {
  char *end;
  *number = strtod(text, &end);
  if (end != text && !*end && *number >= least && *number <= most && (!whole || *number == floor(*number)))
    return true;
  const char *hint = *end == ','   ? "; use a decimal point, and no separators"
                     : *end & 0x80 ? "; it holds a character outside ASCII"
                                   : "";
  return fail(error, "%s must be a %snumber from %.15g to %.15g, not '%s'%s", name, whole ? "whole " : "",
              least, most, text, hint);
}
