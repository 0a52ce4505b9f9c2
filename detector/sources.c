#include "detector/sources.h"

#include <zlib.h>

Buffer *sources_add(Sources *sources, const char *name) {
  sources->names[sources->count] = name;
  return &sources->contents[sources->count++];
}

void sources_free(Sources *sources) {
  while (sources->count > 0)
    buffer_free(&sources->contents[--sources->count]);
}

uint64_t sources_id(const Sources *sources) {
  uLong crc = 0, adler = 1;
  for (size_t i = 0; i < sources->count; i++) {
    crc = crc32_z(crc, sources->contents[i].bytes, sources->contents[i].size);
    adler = adler32_z(adler, sources->contents[i].bytes, sources->contents[i].size);
  }
  return (uint64_t)crc << 32 | adler;
}
