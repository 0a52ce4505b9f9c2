// How an event can end, and why.
#ifndef RECO_REASONS_H
#define RECO_REASONS_H

#include "reco/maths.h"

typedef enum { STATUS_OK = 1, STATUS_DEGRADED, STATUS_ERROR } Status;

// X(constant, name, the status that it causes, stage). The position is the number on the wire, from 1.
#define REASONS(X)                                                \
  X(DEAD_CHANNEL, dead_channel, OK, unpack)                       \
  X(FIFO_NEARLY_FULL, fifo_nearly_full, OK, unpack)               \
  X(LINK_TIMEOUT, link_timeout, OK, unpack)                       \
  X(BAD_MODULE_TRAILER, bad_module_trailer, OK, unpack)           \
  X(EVENT_NUMBER_MISMATCH, event_number_mismatch, OK, unpack)     \
  X(MODULE_OVERFLOW, module_overflow, OK, unpack)                 \
  X(FRAGMENT_TOO_SHORT, fragment_too_short, DEGRADED, unpack)     \
  X(FRAGMENT_MARKER, fragment_marker, DEGRADED, unpack)           \
  X(FRAGMENT_ID, fragment_id, DEGRADED, unpack)                   \
  X(FRAGMENT_LENGTH, fragment_length, DEGRADED, unpack)           \
  X(FRAGMENT_CRC, fragment_crc, DEGRADED, unpack)                 \
  X(FRAGMENT_ENDLESS, fragment_endless, DEGRADED, unpack)         \
  X(NO_SUCH_LINK, no_such_link, DEGRADED, unpack)                 \
  X(NO_SUCH_CHIP, no_such_chip, DEGRADED, unpack)                 \
  X(NO_SUCH_PIXEL, no_such_pixel, DEGRADED, unpack)               \
  X(REPEATED_PIXEL, repeated_pixel, DEGRADED, cluster)            \
  X(BAD_FRAMING, bad_framing, ERROR, unpack)                      \
  X(TOO_MANY_FRAGMENTS, too_many_fragments, ERROR, unpack)        \
  X(TOO_MANY_WORDS, too_many_words, ERROR, unpack)                \
  X(TOO_MANY_CLUSTERS, too_many_clusters, ERROR, cluster)         \
  X(TOO_MANY_PAIRS, too_many_pairs, ERROR, seed)                  \
  X(TOO_MANY_CHAINS, too_many_chains, ERROR, seed)                \
  X(TOO_MUCH_WORK, too_much_work, ERROR, seed)                    \
  X(INPUT_TOO_LARGE, input_too_large, ERROR, intake)              \
  X(OUT_OF_MEMORY, out_of_memory, ERROR, worker)                  \
  X(WORKER_FAULT, worker_fault, ERROR, worker)                    \
  X(WORKER_STALL, worker_stall, ERROR, worker)                    \
  X(WRONG_FORMAT, wrong_format, ERROR, unpack)                    \
  X(NO_CONDITIONS, no_conditions, ERROR, intake)                  \
  X(NO_SUCH_MODULE, no_such_module, DEGRADED, unpack)             \
  X(NO_SUCH_STAVE, no_such_stave, DEGRADED, unpack)               \
  X(BAD_PAGE_HEADER, bad_page_header, DEGRADED, unpack)           \
  X(PAGE_LOST, page_lost, DEGRADED, unpack)                       \
  X(MISSING_IHW, missing_ihw, DEGRADED, unpack)                   \
  X(MISSING_TDH, missing_tdh, DEGRADED, unpack)                   \
  X(MISSING_TDT, missing_tdt, DEGRADED, unpack)                   \
  X(BAD_STOP_PAGE, bad_stop_page, DEGRADED, unpack)               \
  X(STAVE_RECOVERY, stave_recovery, DEGRADED, unpack)             \
  X(FRAME_OUT_OF_ORDER, frame_out_of_order, DEGRADED, unpack)     \
  X(FRAME_MISSING, frame_missing, DEGRADED, unpack)               \
  X(MISSING_DONE, missing_done, DEGRADED, unpack)                 \
  X(UNKNOWN_WORD, unknown_word, DEGRADED, unpack)                 \
  X(NO_SUCH_LANE, no_such_lane, DEGRADED, unpack)                 \
  X(LANE_ERROR, lane_error, DEGRADED, unpack)                     \
  X(LANE_CUT_SHORT, lane_cut_short, DEGRADED, unpack)             \
  X(BAD_LANE_WORD, bad_lane_word, DEGRADED, unpack)               \
  X(BAD_HIT_MAP, bad_hit_map, DEGRADED, unpack)                   \
  X(COLUMNS_OUT_OF_ORDER, columns_out_of_order, DEGRADED, unpack) \
  X(CHIP_REPEATED, chip_repeated, DEGRADED, unpack)               \
  X(MISSING_STOP_PAGE, missing_stop_page, OK, unpack)             \
  X(BAD_ACTIVE_LANES, bad_active_lanes, OK, unpack)               \
  X(LANE_WARNING, lane_warning, OK, unpack)                       \
  X(LANE_FAILED, lane_failed, OK, unpack)                         \
  X(CHIP_BUSY, chip_busy, OK, unpack)                             \
  X(CHIP_INCOMPLETE, chip_incomplete, OK, unpack)                 \
  X(REPEATED_WORD, repeated_word, OK, unpack)                     \
  X(TOO_MANY_FRAMES, too_many_frames, ERROR, unpack)

#define REASON_CONSTANT(constant, name, status, stage) REASON_##constant,
typedef enum { REASON_NONE, REASONS(REASON_CONSTANT) REASON_COUNT } Reason;

#define REASON_IS_HARMLESS(constant, name, status, stage) \
  | (uint64_t)(STATUS_##status == STATUS_OK) << REASON_##constant
RECO_FN bool reason_is_harmless(uint32_t reason) {
  return (0 REASONS(REASON_IS_HARMLESS)) >> reason & 1;
}

#endif
