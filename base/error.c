#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

void error_set(Error *error, const char *format, ...) {
  Error next;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(next.text, sizeof next.text, format, arguments);
  va_end(arguments);
  *error = next;
}

static void *or_exit(void *memory) {
  if (!memory) {
    fputs("pixseed: out of memory\n", stderr);
    _Exit(EX_OSERR);
  }
  return memory;
}

void *allocate(size_t count, size_t size) {
  return or_exit(calloc(count ? count : 1, size));
}

void *reallocate(void *memory, size_t count, size_t size) {
  return or_exit(reallocarray(memory, count ? count : 1, size));
}
