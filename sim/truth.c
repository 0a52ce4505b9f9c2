#include "sim/truth.h"

#include "base/settings_file.h"
#include "base/table.h"

#include <stdlib.h>

typedef struct {
  const char *name;
  size_t row_bytes;
  bool by_second; // within an event, rows are sorted by the column after the event
  const char *columns[MOST_TABLE_COLUMNS];
} Layout;

typedef struct {
  const Layout *layout;
  Buffer *rows;
} Loader;

static bool read_hit_list(FoundTrack *track, const char *text, Error *error) {
  track->hit_count = 0;
  for (char *end; *(text += strspn(text, " ")); text = end) {
    unsigned long hit = strtoul(text, &end, 10);
    if (end == text || hit >= NONE || track->hit_count == MOST_TRACK_HITS)
      return fail(error, "hits must be up to %d positions with spaces between them", MOST_TRACK_HITS);
    track->hits[track->hit_count++] = (uint32_t)hit;
  }
  return track->hit_count > 0 || fail(error, "a track has no hits");
}

static bool take_row(void *context, const char *const *fields, Error *error) {
  const Loader *loader = context;
  const char *const *columns = loader->layout->columns;
  double *row = (double *)buffer_reserve(loader->rows, loader->layout->row_bytes);
  row[1] = (double)loader->rows->size;
  for (size_t c = 0; columns[c]; c++) {
    bool ok = strcmp(columns[c], "hits") == 0
                  ? read_hit_list((FoundTrack *)row, fields[c], error)
                  : setting_number(columns[c], fields[c], -1e19, 1e19, c == 0, &row[c + (c > 0)], error);
    if (!ok)
      return false;
  }
  loader->rows->size += loader->layout->row_bytes;
  return true;
}

static int compare_rows(const void *a, const void *b, void *layout) {
  const double *first = a, *second = b;
  size_t order[] = {0, ((const Layout *)layout)->by_second ? 2 : 1, 1};
  for (size_t i = 0; i < COUNT_OF(order); i++)
    if (first[order[i]] != second[order[i]])
      return first[order[i]] < second[order[i]] ? -1 : 1;
  return 0;
}

static bool load(Buffer *rows, const char *folder, Layout layout, Error *error) {
  Loader loader = {&layout, rows};
  buffer_reserve(rows, layout.row_bytes);
  if (!table_read(folder, layout.name, layout.columns, take_row, &loader, error))
    return false;
  qsort_r(rows->bytes, rows->size / layout.row_bytes, layout.row_bytes, compare_rows, &layout);
  return true;
}

bool truth_read(Truth *truth, const char *sample_folder, const char *result_folder, Error *error) {
  static const Layout particles = {
      "particles",
      sizeof(TrueParticle),
      true,
      {"event", "particle", "vertex", "charge", "pt", "eta", "phi", "x", "y", "z", "findable"}};
  static const Layout crossings = {"crossings",
                                   sizeof(TrueCrossing),
                                   true,
                                   {"event", "module", "particle", "local_x", "local_y", "half_x", "half_y"}};
  static const Layout hits = {"hits", sizeof(FoundHit), false, {"event", "module", "local_x", "local_y"}};
  static const Layout tracks = {"tracks",
                                sizeof(FoundTrack),
                                false,
                                {"event", "charge", "pt", "eta", "phi", "tip", "zip", "var_phi", "var_tip",
                                 "var_inv_pt", "var_zip", "hits"}};
  static const Layout vertices = {"vertices", sizeof(FoundVertex), false, {"event", "z"}};
  *truth = (Truth){0};
  return load(&truth->particles, sample_folder, particles, error) &&
         load(&truth->crossings, sample_folder, crossings, error) &&
         load(&truth->hits, result_folder, hits, error) &&
         load(&truth->tracks, result_folder, tracks, error) &&
         load(&truth->vertices, result_folder, vertices, error);
}

void truth_free(Truth *truth) {
  Buffer *tables[] = {&truth->particles, &truth->crossings, &truth->hits, &truth->tracks, &truth->vertices};
  for (size_t i = 0; i < COUNT_OF(tables); i++)
    buffer_free(tables[i]);
}
