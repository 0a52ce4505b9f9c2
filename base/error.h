// How a call fails: it returns false or NULL, and leaves a sentence for the user in the caller's Error.
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char text[512];
} Error;

__attribute__((format(printf, 2, 3))) void error_set(Error *error, const char *format, ...);

// Sets the error, whose old text may be among the arguments, and is false.
#define fail(error, ...) (error_set(error, __VA_ARGS__), false)

// Zeroed memory, and its resizing. They end the process if there is none, so whatever a peer can make large
// is bounded first.
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *memory, size_t count, size_t size);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
