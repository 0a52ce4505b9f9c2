// How an event can end, and why.
#ifndef RECO_REASONS_H
#define RECO_REASONS_H

#include "reco/maths.h"

typedef enum { STATUS_OK = 1, STATUS_DEGRADED, STATUS_ERROR } Status;

// X(constant, name, the status that it causes, stage). The position is the number on the wire, from 1.
#define REASONS(X)                                            \
  X(DEAD_CHANNEL, dead_channel, OK, unpack)                   \
  X(FIFO_NEARLY_FULL, fifo_nearly_full, OK, unpack)           \
  X(LINK_TIMEOUT, link_timeout, OK, unpack)                   \
  X(BAD_MODULE_TRAILER, bad_module_trailer, OK, unpack)       \
  X(EVENT_NUMBER_MISMATCH, event_number_mismatch, OK, unpack) \
  X(MODULE_OVERFLOW, module_overflow, OK, unpack)             \
  X(FRAGMENT_TOO_SHORT, fragment_too_short, DEGRADED, unpack) \
  X(FRAGMENT_MARKER, fragment_marker, DEGRADED, unpack)       \
  X(FRAGMENT_ID, fragment_id, DEGRADED, unpack)               \
  X(FRAGMENT_LENGTH, fragment_length, DEGRADED, unpack)       \
  X(FRAGMENT_CRC, fragment_crc, DEGRADED, unpack)             \
  X(FRAGMENT_ENDLESS, fragment_endless, DEGRADED, unpack)     \
  X(NO_SUCH_LINK, no_such_link, DEGRADED, unpack)             \
  X(NO_SUCH_CHIP, no_such_chip, DEGRADED, unpack)             \
  X(NO_SUCH_PIXEL, no_such_pixel, DEGRADED, unpack)           \
  X(REPEATED_PIXEL, repeated_pixel, DEGRADED, cluster)        \
  X(BAD_FRAMING, bad_framing, ERROR, unpack)                  \
  X(TOO_MANY_FRAGMENTS, too_many_fragments, ERROR, unpack)    \
  X(TOO_MANY_WORDS, too_many_words, ERROR, unpack)            \
  X(TOO_MANY_CLUSTERS, too_many_clusters, ERROR, cluster)     \
  X(TOO_MANY_PAIRS, too_many_pairs, ERROR, seed)              \
  X(TOO_MANY_CHAINS, too_many_chains, ERROR, seed)            \
  X(TOO_MUCH_WORK, too_much_work, ERROR, seed)                \
  X(INPUT_TOO_LARGE, input_too_large, ERROR, intake)          \
  X(OUT_OF_MEMORY, out_of_memory, ERROR, worker)              \
  X(WORKER_FAULT, worker_fault, ERROR, worker)                \
  X(WORKER_STALL, worker_stall, ERROR, worker)                \
  X(WRONG_FORMAT, wrong_format, ERROR, unpack)                \
  X(NO_CONDITIONS, no_conditions, ERROR, intake)              \
  X(NO_SUCH_MODULE, no_such_module, DEGRADED, unpack)

#define REASON_CONSTANT(constant, name, status, stage) REASON_##constant,
typedef enum { REASON_NONE, REASONS(REASON_CONSTANT) REASON_COUNT } Reason;

#define REASON_IS_HARMLESS(constant, name, status, stage) \
  | (uint64_t)(STATUS_##status == STATUS_OK) << REASON_##constant
RECO_FN bool reason_is_harmless(uint32_t reason) {
  return (0 REASONS(REASON_IS_HARMLESS)) >> reason & 1;
}

#endif
