// What the host and the kernels tell each other about a batch.
#ifndef GPU_LAUNCH_H
#define GPU_LAUNCH_H

#include "reco/schedule.h"
#include "reco/workspace.h"

typedef struct {
  uint64_t at; // in the batch's raw bytes
  uint32_t size, products, format;
} LaunchInput;

typedef struct {
  Progress progress;
  uint32_t first_word; // of its columns, end to end in the order of RESULT_TABLES; NONE if they found no room
} LaunchOutput;

typedef struct {
  uint32_t events; // never 0
  uint32_t word_room;
  // On the device:
  const Detector *detector;
  const struct Workspace *workspaces; // one for each event
  const LaunchInput *inputs;
  const uint8_t *raw;
  uint32_t *words_taken;
  // Pinned on the host:
  LaunchOutput *outputs;
  uint32_t *words;
} Launch;

// Only the products asked for are copied back.
#define COLUMN_WORDS(table, type, name) words += summary->table;
#define TABLE_WORDS(Type, table, COLUMNS, table_products) \
  if (table_wanted(table_products, products)) {           \
    COLUMNS(COLUMN_WORDS)                                 \
  }
RECO_FN uint32_t launch_output_words(const Summary *summary, uint32_t products) {
  uint32_t words = 0;
  RESULT_TABLES(TABLE_WORDS)
  return words;
}

#endif
