// Finds the pages in ITS raw data. After a damaged header it goes on at the next sound one.
#ifndef DETECTOR_ITS_RAW_PAGE_H
#define DETECTOR_ITS_RAW_PAGE_H

#include "detector/its_raw_format.h"

// A page, or a stretch of bytes that is none.
typedef struct {
  size_t bytes; // up to the next; never 0
  bool sound;
  uint32_t link;          // NONE if it is not sound, and too damaged to tell
  Rdh header;             // this and the rest only if it is sound
  uint32_t words, stride; // without the filler
} ItsPage;

// Whether the bytes start with a sound header.
bool its_is_page(const uint8_t *bytes, size_t size);

// What the bytes start with. `size` is not 0.
ItsPage its_page_read(const uint8_t *bytes, size_t size);

#endif
