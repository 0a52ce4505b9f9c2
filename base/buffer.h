// Bytes that grow at the end. A zeroed Buffer is empty; its owner calls buffer_free.
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/error.h"

#include <stdint.h>

typedef struct {
  uint8_t *bytes;
  size_t size, capacity;
} Buffer;

// Makes room for `more` bytes and returns where they go. The caller then adds what it wrote to `size`.
uint8_t *buffer_reserve(Buffer *buffer, size_t more);
void buffer_append(Buffer *buffer, const void *bytes, size_t size);
__attribute__((format(printf, 2, 3))) void buffer_print(Buffer *buffer, const char *format, ...);
void buffer_free(Buffer *buffer);

// Replaces the contents by a file's, plain or gzip, which is refused if it is longer than `limit`. A zero
// byte follows them.
bool buffer_read_file(Buffer *buffer, const char *path, size_t limit, Error *error);

#endif
