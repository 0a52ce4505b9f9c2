// Packs pixels into a raw CMS event: the inverse of reco/unpack_cms.h.
#ifndef SIM_PACK_H
#define SIM_PACK_H

#include "base/buffer.h"
#include "reco/conditions.h"

typedef struct {
  const Detector *detector;
  uint32_t *slots; // of each module's chips, in the detector's table; NONE where none is cabled
  Buffer words[CMS_FEDS];
} Packer;

void packer_start(Packer *packer, const Detector *detector);
void packer_free(Packer *packer);

// Adds a pixel with the ADC count that comes nearest to its charge. False if its chip has no cable.
bool packer_add(Packer *packer, uint32_t module, uint32_t row, uint32_t column, float electrons);

// Appends the event, with a fragment for every pixel FED, and starts the next.
void packer_finish(Packer *packer, uint32_t event_number, Buffer *raw);

#endif
