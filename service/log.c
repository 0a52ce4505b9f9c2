#include "service/log.h"

#include "base/system.h"
#include "service/json.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FORMAT_VARIABLE "PIXSEED_LOG"
enum { LINES_PER_MINUTE = 20 };

void log_start(LogFormat format) {
  setenv(FORMAT_VARIABLE, format == LOG_AS_JSON ? "json" : "text", 1);
}

bool rate_allows(RateLimit *limit, unsigned per_minute) {
  uint64_t now = clock_ns();
  if (limit->used == 0 || now - limit->minute_start_ns >= 60 * NS_PER_SECOND) {
    limit->minute_start_ns = now;
    limit->used = 0;
  }
  return limit->used < per_minute && ++limit->used;
}

bool log_allows(RateLimit *limit) {
  if (!limit || rate_allows(limit, LINES_PER_MINUTE))
    return true;
  limit->suppressed++;
  return false;
}

static bool is_one_word(const char *text) {
  for (const char *at = text; *at; at++)
    if (*at <= ' ' || *at > '~' || strchr("\"=\\", *at))
      return false;
  return *text;
}

static void print_field(Buffer *line, LogField field, bool as_json) {
  buffer_print(line, as_json ? ",\"%s\":" : " %s=", field.key);
  if (!field.text)
    buffer_print(line, "%lu", field.number);
  else if (!as_json && is_one_word(field.text))
    buffer_print(line, "%s", field.text);
  else
    json_print(line, json_text(field.text), 0);
}

static void print_opening(Buffer *line, int level, const char *message, bool as_json) {
  const char *level_name = level == LOG_ERR ? "error" : level == LOG_WARNING ? "warning" : "info";
  bool to_journal = getenv("JOURNAL_STREAM");
  if (to_journal)
    buffer_print(line, "<%d>", level);
  if (as_json) {
    struct timespec now;
    struct tm parts;
    char time[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(time, sizeof time, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    buffer_print(line, "{\"time\":\"%s.%03ldZ\",\"level\":\"%s\",\"message\":\"%s\"", time,
                 now.tv_nsec / 1000000, level_name, message);
    return;
  }
  if (!to_journal)
    buffer_print(line, "pixseed: ");
  if (!to_journal && level != LOG_INFO)
    buffer_print(line, "%s: ", level_name);
  buffer_print(line, "%s:", message);
}

void log_write(RateLimit *limit, int level, const char *message, const LogField *fields) {
  const char *format = getenv(FORMAT_VARIABLE);
  bool as_json = format && strcmp(format, "json") == 0;
  Buffer line = {0};
  print_opening(&line, level, message, as_json);
  for (; fields->key; fields++)
    print_field(&line, *fields, as_json);
  if (limit && limit->suppressed) {
    print_field(&line, (LogField)LOG_NUMBER("suppressed", limit->suppressed), as_json);
    limit->suppressed = 0;
  }
  buffer_print(&line, as_json ? "}\n" : "\n");
  fwrite(line.bytes, line.size, 1, stderr);
  buffer_free(&line);
}
