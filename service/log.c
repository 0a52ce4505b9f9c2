#include "service/log.h"

#include "base/system.h"

#include <stdarg.h>
#include <stdlib.h>

void log_line(int level, const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (getenv("JOURNAL_STREAM"))
    fprintf(stderr, "<%d>%s\n", level, text);
  else
    fprintf(stderr, "pixseed: %s%s\n",
            level == LOG_ERR       ? "error: "
            : level == LOG_WARNING ? "warning: "
                                   : "",
            text);
}

bool rate_allows(RateLimit *limit, unsigned per_minute) {
  uint64_t now = clock_ns();
  if (limit->used == 0 || now - limit->minute_start_ns >= 60 * NS_PER_SECOND)
    *limit = (RateLimit){now, 0};
  return limit->used < per_minute && ++limit->used;
}
