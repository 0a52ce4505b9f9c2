// What an event yields: a status and tables of 32-bit columns. Each list here is the one source for its
// names in the code, on the wire, in the CSV files and in the metrics.
#ifndef RECO_RESULT_H
#define RECO_RESULT_H

#include "reco/reasons.h"

// What an input's bytes are. The first three are the wire's Format.
typedef enum {
  FORMAT_CMS_RAW,
  FORMAT_PIXELS,  // PixelRecords
  FORMAT_ITS_RAW, // a time frame; frames_run turns it into inputs of FORMAT_ITEMS
  FORMAT_ITEMS,   // pixels and notes as pixel.h has them
} Format;

typedef struct {
  uint32_t module;
  uint16_t row, column;
  uint32_t charge;
} PixelRecord;

// X(table, type, name)
#define HIT_COLUMNS(X)      \
  X(hits, uint32_t, module) \
  X(hits, uint32_t, charge) \
  X(hits, int32_t, size_x)  \
  X(hits, int32_t, size_y)  \
  X(hits, float, local_x)   \
  X(hits, float, local_y)   \
  X(hits, float, var_x)     \
  X(hits, float, var_y)     \
  X(hits, float, x)         \
  X(hits, float, y)         \
  X(hits, float, z)

#define TRACK_COLUMNS(X)              \
  X(tracks, int32_t, charge)          \
  X(tracks, float, pt)                \
  X(tracks, float, eta)               \
  X(tracks, float, phi)               \
  X(tracks, float, tip)               \
  X(tracks, float, zip)               \
  X(tracks, float, chi2_ndof)         \
  X(tracks, float, var_phi)           \
  X(tracks, float, var_tip)           \
  X(tracks, float, var_inv_pt)        \
  X(tracks, float, var_cot_theta)     \
  X(tracks, float, var_zip)           \
  X(tracks, uint32_t, hit_count)      \
  X(tracks, float, cov_phi_tip)       \
  X(tracks, float, cov_phi_inv_pt)    \
  X(tracks, float, cov_tip_inv_pt)    \
  X(tracks, float, cov_cot_theta_zip) \
  X(tracks, int32_t, vertex)          \
  X(tracks, uint32_t, quality)        \
  X(tracks, float, score)

#define TRACK_HIT_COLUMNS(X) X(track_hits, uint32_t, hit)

#define VERTEX_COLUMNS(X)     \
  X(vertices, float, z)       \
  X(vertices, uint32_t, ndof) \
  X(vertices, float, sum_pt2) \
  X(vertices, float, var_z)   \
  X(vertices, float, x)       \
  X(vertices, float, y)

#define NOTE_COLUMNS(X)      \
  X(notes, uint32_t, reason) \
  X(notes, int32_t, fed)     \
  X(notes, int32_t, link)    \
  X(notes, int32_t, module)  \
  X(notes, uint32_t, count)

enum { PRODUCT_HITS = 1, PRODUCT_TRACKS = 2, PRODUCT_VERTICES = 4, PRODUCT_ALL = 7 };

// X(Type, table, its columns, the products that include it; 0 for always)
#define RESULT_TABLES(X)                                      \
  X(Hits, hits, HIT_COLUMNS, PRODUCT_HITS)                    \
  X(Tracks, tracks, TRACK_COLUMNS, PRODUCT_TRACKS)            \
  X(TrackHits, track_hits, TRACK_HIT_COLUMNS, PRODUCT_TRACKS) \
  X(Vertices, vertices, VERTEX_COLUMNS, PRODUCT_VERTICES)     \
  X(Notes, notes, NOTE_COLUMNS, 0)

RECO_FN bool table_wanted(uint32_t table_products, uint32_t products) {
  return (products & table_products) == table_products;
}

#define COLUMN_POINTER(table, type, name) type *name;
#define TABLE_TYPE(Type, table, COLUMNS, products) \
  typedef struct {                                 \
    COLUMNS(COLUMN_POINTER)                        \
  } Type;
RESULT_TABLES(TABLE_TYPE)

#define TABLE_MEMBER(Type, table, COLUMNS, products) Type table;
typedef struct {
  RESULT_TABLES(TABLE_MEMBER)
} Tables;

#define TABLE_ROWS(Type, table, COLUMNS, products) uint32_t table;
typedef struct {
  uint32_t status, reason;
  uint64_t value, limit;      // of an error
  uint64_t candidates;        // doublets and chains, which measure the seeding; not on the wire
  uint32_t fragments, pixels; // the pixel fragments that came, and the pixels that were clustered
  RESULT_TABLES(TABLE_ROWS)   // rows, whether or not the table was asked for
} Summary;

// An input's place in a time frame. All zeros for an input that is one event.
typedef struct {
  uint32_t index;   // the event's number is its input's plus this
  uint32_t to_come; // how many more events the input gives
  uint32_t orbit, bunch_crossing;
} Frame;

// A view: whoever made it owns the columns. Those of a table outside `products` must not be read.
typedef struct {
  Summary summary;
  uint32_t products;
  Tables tables;
  Frame frame;
  uint64_t conditions; // the Detector's id; 0 if the event was not reconstructed
} Result;

RECO_FN Summary summary_error(Reason reason, uint64_t value, uint64_t limit) {
  Summary summary;
  memset(&summary, 0, sizeof summary);
  summary.status = STATUS_ERROR;
  summary.reason = reason;
  summary.value = value;
  summary.limit = limit;
  return summary;
}

#endif
