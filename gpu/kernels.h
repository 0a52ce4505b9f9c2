// The kernels' bodies. They only forward to reco, and copy its tables to the host after the last stage.
// Include the primitives for many threads first.
#ifndef GPU_KERNELS_H
#define GPU_KERNELS_H

#include "gpu/launch.h"
#include "reco/stages.h"

RECO_FN uint32_t *export_column(uint32_t *words, const void *column, uint32_t rows) {
  FOR_EACH (row, rows)
    words[row] = load_unaligned32((const uint8_t *)column + 4 * (size_t)row);
  return words + rows;
}

#define EXPORT_COLUMN(table, type, name) \
  words = export_column(words, event->memory->tables.table.name, summary->table);
#define EXPORT_TABLE(Type, table, COLUMNS, table_products) \
  if (table_wanted(table_products, products)) {            \
    COLUMNS(EXPORT_COLUMN)                                 \
  }

// Events take room in the order in which they finish; no result shows where it lay.
RECO_FN void export_event(const Launch *launch, uint32_t index, const Event *event) {
  const Summary *summary = &event->progress.summary;
  uint32_t products = launch->inputs[index].products;
  BLOCK_SCRATCH(uint32_t, first_word);
  if (once_per_block()) {
    uint32_t needed = launch_output_words(summary, products),
             first = atomic_add32(launch->words_taken, needed);
    *first_word = first + needed <= launch->word_room ? first : NONE;
    LaunchOutput output = {event->progress, *first_word};
    launch->outputs[index] = output;
  }
  block_barrier(); // the place is known and the tables are complete
  if (*first_word == NONE)
    return;
  uint32_t *words = launch->words + *first_word;
  RESULT_TABLES(EXPORT_TABLE)
}

#define KERNEL_CASE(constant, name) \
  if (stage == STAGE_##constant)    \
    stage_##name(&event, step);

// `stage` is step.stage as a constant, so that each kernel holds one stage's code and registers.
RECO_FN void kernel_body(Stage stage, const Launch *launch, Step step) {
  if (stage == STAGE_UNPACK && once_per_grid())
    *launch->words_taken = 0;
  FOR_BLOCKS (index, launch->events, 1) {
    Event event;
    event.detector = launch->detector;
    event.memory = &launch->workspaces[index];
    event.input = launch->raw + launch->inputs[index].at;
    event.input_bytes = launch->inputs[index].size;
    event.format = launch->inputs[index].format;
    if (stage_enter(&event, step)) {
      STAGES(KERNEL_CASE)
    }
    if (stage == STAGE_PUBLISH)
      export_event(launch, index, &event);
    stage_leave(&event);
  }
}

#endif
