// The numbers of the ITS raw format: pages, the GBT words in them, and the ALPIDE words in those.
#ifndef DETECTOR_ITS_RAW_FORMAT_H
#define DETECTOR_ITS_RAW_FORMAT_H

#include "reco/its_layout.h"

enum { ITS_ORBIT_CROSSINGS = 3564 };

// The header of a page, as it lies in memory on x86-64.
typedef struct {
  uint8_t version, header_bytes;
  uint16_t fee_id;
  uint8_t priority, source;
  uint16_t unused0;
  uint16_t next, used; // bytes from the start of this header
  uint8_t link_id, packet;
  uint16_t card;
  uint32_t crossing, orbit;
  uint8_t format, unused1[7];
  uint32_t triggers;
  uint16_t page;
  uint8_t stop, unused2[9];
  uint32_t detector_bits;
  uint8_t unused3[12];
} Rdh;

enum { RDH_BYTES = 64, RDH_SOURCE_ITS = 32, RDH_PAGE_BYTES = 8192, RDH_RECOVERY = 1 << 5 };
_Static_assert(sizeof(Rdh) == RDH_BYTES, "the header has no padding");

enum { TRIGGER_ORBIT = 1, TRIGGER_HEARTBEAT = 2, TRIGGER_TIME_FRAME = 1 << 11 };

// A GBT word is nine bytes and an identifier. Format 0 gives it a slot of 16 bytes.
enum {
  GBT_DATA_BYTES = 9,
  GBT_WORD_BYTES = 10,
  GBT_SLOT_BYTES = 16,
  GBT_INNER_DATA = 0x20,
  GBT_OUTER_DATA = 0x40,
  GBT_IHW = 0xe0,
  GBT_DDW = 0xe4,
  GBT_TDH = 0xe8,
  GBT_TDT = 0xf0,
  GBT_CDW = 0xf8,
  GBT_FILLER = 0xff,
};

enum { TDH_INTERNAL = 1 << 12, TDH_NO_DATA = 1 << 13, TDH_CONTINUATION = 1 << 14 };

// A TDT or DDW has two bits of status for each lane. These flags are in its ninth byte.
enum { TDT_DONE = 1, TDT_TRANSMISSION_TIMEOUT = 2, TDT_START_VIOLATION = 8, TDT_TIMEOUTS_SHIFT = 61 };
enum { LANE_STATUS_WARNING = 1 };

// The lane that a word's identifier names, or NONE if it is no data word.
static inline uint32_t gbt_lane(uint32_t id) {
  if (id >= GBT_INNER_DATA && id <= GBT_INNER_DATA + 8)
    return id - GBT_INNER_DATA;
  return id >> 5 == GBT_OUTER_DATA >> 5 && id % 8 != 7 ? (id >> 3 & 3) * 7 + id % 8 : NONE;
}

static inline uint8_t gbt_data_id(uint32_t layer, uint32_t lane) {
  return (uint8_t)(layer < ITS_INNER_LAYERS ? GBT_INNER_DATA + lane
                                            : GBT_OUTER_DATA + lane / 7 * 8 + lane % 7);
}

// The first byte of each ALPIDE word; its low bits hold an id, flags or a region.
enum {
  ALPIDE_DATA_LONG = 0x00,
  ALPIDE_DATA_SHORT = 0x40,
  ALPIDE_NOT_DATA = 0x80,
  ALPIDE_HEADER = 0xa0,
  ALPIDE_TRAILER = 0xb0,
  ALPIDE_REGION = 0xc0,
  ALPIDE_EMPTY = 0xe0,
  ALPIDE_BUSY_OFF = 0xf0,
  ALPIDE_BUSY_ON = 0xf1,
  ALPIDE_FIRST_ERROR = 0xf2, // the readout unit's own error bytes, of which the last two are warnings
  ALPIDE_FIRST_WARNING = 0xfd,
  ALPIDE_LAST_ERROR = 0xfe,
};

enum { ALPIDE_ADDRESSES = 1024, ALPIDE_REGION_PAIRS = 16, ALPIDE_TRAILER_DATA_LOST = 12 };

// Addresses snake through a pair of columns: 0 and 3 lie in the first, 1 and 2 in the second.
static inline uint32_t alpide_side(uint32_t address) {
  return (address ^ address >> 1) & 1;
}

static inline uint64_t load_unaligned64(const uint8_t *bytes) {
  uint64_t value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

#endif
