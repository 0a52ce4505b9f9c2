#include "base/buffer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

uint8_t *buffer_reserve(Buffer *buffer, size_t more) {
  if (!buffer->bytes || buffer->capacity - buffer->size < more) {
    buffer->capacity = buffer->size + buffer->size / 2 + more;
    buffer->bytes = reallocate(buffer->bytes, buffer->capacity, 1);
  }
  return buffer->bytes + buffer->size;
}

void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
  if (size == 0)
    return;
  memcpy(buffer_reserve(buffer, size), bytes, size);
  buffer->size += size;
}

void buffer_print(Buffer *buffer, const char *format, ...) {
  for (size_t room = 256;;) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf((char *)buffer_reserve(buffer, room), room, format, arguments);
    va_end(arguments);
    if (length < room) {
      buffer->size += length;
      return;
    }
    room = length + 1;
  }
}

void buffer_free(Buffer *buffer) {
  free(buffer->bytes);
  *buffer = (Buffer){0};
}

bool buffer_read_file(Buffer *buffer, const char *path, size_t limit, Error *error) {
  enum { CHUNK = 1 << 20 };
  gzFile file = gzopen(path, "rbe");
  if (!file)
    return fail(error, "%s: %s", path, strerror(errno));
  buffer->size = 0;
  int got;
  while ((got = gzread(file, buffer_reserve(buffer, CHUNK + 1), CHUNK)) > 0 &&
         (buffer->size += (size_t)got) <= limit) {
  }
  buffer->bytes[buffer->size] = 0;
  int code;
  const char *message = gzerror(file, &code); // it names the file
  bool ok = code == Z_OK || fail(error, "%s", message);
  gzclose(file);
  return ok && (buffer->size <= limit || fail(error, "%s: larger than the limit of %zu bytes", path, limit));
}
