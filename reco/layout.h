// Where a workspace's arrays lie in one allocation. Host code only.
#ifndef RECO_LAYOUT_H
#define RECO_LAYOUT_H

#include "reco/workspace.h"

// Finds room for an array. It may be called with no memory, to measure.
typedef struct Carver {
  char *base;
  size_t end;
  void (*on_array)(void *array, size_t bytes); // optional; lets a test guard the gaps between arrays
} Carver;

static inline void *carve(Carver *carver, size_t element_bytes, size_t length) {
  size_t at = carver->end, bytes = element_bytes * (length + WORK_PADDING);
  // An odd number of cache lines, so that arrays walked together fall into different cache sets.
  carver->end += ((bytes + 127) / 64 | 1) * 64;
  if (!carver->base)
    return NULL;
  if (carver->on_array)
    carver->on_array(carver->base + at, element_bytes * length);
  return carver->base + at;
}

#define CARVE_ARRAY(type, name, length) workspace->name = (type *)carve(&carver, sizeof(type), length);
#define CARVE_COLUMN(table, type, name) workspace->tables.table.name = (type *)carve(&carver, 4, rows.table);
#define CARVE_TABLE(Type, table, COLUMNS, products) COLUMNS(CARVE_COLUMN)

// The most rows that each table can have.
static inline Summary layout_most_rows(Capacity capacity, const Detector *detector) {
  Summary rows = {
      .hits = capacity.clusters, .tracks = most_tracks(capacity), .vertices = detector->vertexing.bins};
  rows.track_hits = MOST_TRACK_HITS * rows.tracks;
  rows.notes = min_u32(capacity.words, MOST_NOTES);
  return rows;
}

// Points the workspace into the carver's memory, which is aligned to 64 bytes. Returns the bytes needed.
static inline size_t layout_workspace(Workspace *workspace, Carver carver, Capacity capacity,
                                      const Detector *detector) {
  uint32_t cells = detector->cell_count, vertex_bins = detector->vertexing.bins;
  Summary rows = layout_most_rows(capacity, detector);
  workspace->capacity = capacity;
  RESULT_TABLES(CARVE_TABLE)
  LASTING_ARRAYS(CARVE_ARRAY)
  size_t shared_start = carver.end;
  PIXEL_PHASE_ARRAYS(CARVE_ARRAY)
  size_t pixel_end = carver.end;
  if (!carver.on_array) // guarded arrays cannot overlap
    carver.end = shared_start;
  TRACK_PHASE_ARRAYS(CARVE_ARRAY)
  return carver.end > pixel_end ? carver.end : pixel_end;
}

#endif
