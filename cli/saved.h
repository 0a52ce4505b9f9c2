// Saved results: the 8 bytes "PIXSEEDR" and a u32 version, 1; then Outcome messages, each after its length as
// a u32. Numbers are little-endian.
#ifndef CLI_SAVED_H
#define CLI_SAVED_H

#include "base/system.h"

bool saved_create(OutputFile *file, const char *path, Error *error);
bool saved_append(OutputFile *file, const uint8_t *outcome, size_t size, Error *error);

typedef bool (*OutcomeHandler)(void *context, const uint8_t *outcome, size_t size, Error *error);

// Passes on each whole outcome of a plain or gzip file, up to the first fault.
bool saved_read(const char *path, OutcomeHandler handler, void *context, Error *error);

#endif
