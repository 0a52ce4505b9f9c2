// Packs the pixels of readout frames into an ITS time frame: the inverse of detector/its_raw.h.
#ifndef SIM_PACK_ITS_H
#define SIM_PACK_ITS_H

#include "base/buffer.h"
#include "detector/its_raw_format.h"

enum { ITS_CABLED_LINKS = 432 };

typedef struct {
  Buffer pages;
  size_t page_at; // of the last
  uint16_t page_number;
} PackedLink;

// A zeroed one, given its detector, is ready.
typedef struct {
  const Detector *detector;
  bool padded;     // format 0 under a header of version 6, rather than format 2 under version 7
  uint32_t orbits; // that the time frame has had
  uint32_t orbit;  // the last
  uint64_t bytes;  // of its finished pages
  PackedLink links[ITS_CABLED_LINKS];
  Buffer lanes[ITS_LANES];
} ItsPacker;

// Adds a frame to every link. Frames come in order; `pixels` are sorted items (pixel.h), each once.
void its_packer_frame(ItsPacker *packer, uint32_t orbit, uint32_t crossing, const uint64_t *pixels,
                      uint32_t count);

// Appends the time frame, link after link, and starts the next.
void its_packer_finish(ItsPacker *packer, Buffer *raw);
void its_packer_free(ItsPacker *packer);

#endif
