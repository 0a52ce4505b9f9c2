// Reads a pixels.csv. The rows of an event may stand anywhere in it.
#ifndef CLI_PIXEL_FILE_H
#define CLI_PIXEL_FILE_H

#include "base/buffer.h"

// An event's PixelRecords.
typedef struct {
  uint64_t number;
  size_t first, count;
} PixelEvent;

// Appends to two empty buffers: the PixelRecords, event by event, and the PixelEvents by rising number. The
// caller frees both, after a failure too.
bool pixel_file_parse(const Buffer *file, Buffer *records, Buffer *events, Error *error);

#endif
