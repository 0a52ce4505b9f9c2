// The few things that are asked of the operating system in several places.
#ifndef BASE_SYSTEM_H
#define BASE_SYSTEM_H

#include "base/error.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>

#define NS_PER_SECOND UINT64_C(1000000000)

// Nanoseconds on the monotonic clock, which all processes share.
uint64_t clock_ns(void);

// How many CPUs this process may run on.
unsigned cpu_count(void);

typedef struct {
  char text[PATH_MAX];
} Path;

Path path_join(const char *folder, const char *name);

// Creates a folder, and those above it, unless they exist.
bool folder_create(const char *path, Error *error);

// A file being written, which knows its name for messages. A zeroed one is closed.
typedef struct {
  FILE *stream;
  Path path;
} OutputFile;

bool output_open(OutputFile *file, Path path, Error *error);
bool output_write(OutputFile *file, const void *bytes, size_t size, Error *error);

// Closes the file, and returns whether all is still well. If `ok` is false, the earlier error stands.
bool output_finish(OutputFile *file, bool ok, Error *error);

// Creates the folder if need be. The file appears under its name only when it is whole.
bool file_write_whole(const char *folder, const char *name, const void *bytes, size_t size, Error *error);

#endif
