// The files that a detector was built from, kept in memory so that they can be stored beside a failed event.
#ifndef DETECTOR_SOURCES_H
#define DETECTOR_SOURCES_H

#include "base/buffer.h"

#define SOURCES_SETTINGS "detector.ini"

// A zeroed one is empty. The settings come first; the ideal geometry adds no file.
typedef struct {
  size_t count;
  const char *names[8];
  Buffer contents[8];
} Sources;

// The name must outlive the sources.
Buffer *sources_add(Sources *sources, const char *name);
void sources_free(Sources *sources);

// A checksum of all contents.
uint64_t sources_id(const Sources *sources);

#endif
