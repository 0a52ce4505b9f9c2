// Decodes an ITS time frame, one readout frame after the other. Host code; a decoder serves one thread.
#ifndef DETECTOR_ITS_RAW_H
#define DETECTOR_ITS_RAW_H

#include "detector/its_raw_index.h"
#include "detector/its_raw_lane.h"
#include "detector/its_raw_mask.h"

// The lanes of one layer's staves, ranked by their chips.
typedef struct {
  uint8_t ranks[256];        // by a data word's identifier; ITS_LANES for any other word
  ItsLane starts[ITS_LANES]; // for a stave whose first chip and place are 0
} ItsCabling;

// A zeroed one is ready, and may be started again and again.
typedef struct {
  const uint8_t *input;
  ItsIndex index;
  uint32_t next_frame;
  uint64_t linger_crossings; // a frame that began less long ago masks this one
  ItsCabling cabling[ITS_LAYERS];
  Buffer lanes[ITS_LANES];       // by rank
  uint8_t *lane_ends[ITS_LANES]; // these stand in for their sizes
  ItsItems items;
  Buffer before; // the pixels of the last frame, before its own were masked
  bool in_order;
  ItsChipMap map;
} ItsDecoder;

typedef struct {
  Frame frame;
  uint32_t links;  // that sent it
  Summary failure; // STATUS_ERROR if it has too many items, of which none are then given
} ItsFrame;

// The input and the detector must last until the last frame. False, with the error that the whole input gets,
// if it cannot be decoded; otherwise there is at least one frame.
bool its_decoder_start(ItsDecoder *decoder, const Detector *detector, const uint8_t *bytes, uint64_t size,
                       Summary *failure);

// Appends the next frame's items: its pixels, masked and sorted, and then its notes. Call it until
// frame.to_come is 0.
ItsFrame its_decoder_next(ItsDecoder *decoder, Buffer *items);
void its_decoder_free(ItsDecoder *decoder);

#endif
