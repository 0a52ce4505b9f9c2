// The tables of a simulated sample and of its reconstruction, in memory.
#ifndef SIM_TRUTH_H
#define SIM_TRUTH_H

#include "base/buffer.h"
#include "reco/conditions.h"

// Every row starts with its event, and its place in the file.
typedef struct {
  double event, place;
} RowKey;

// The members after the key are the files' columns.
typedef struct {
  RowKey key;
  double particle, vertex, charge, pt, eta, phi, x, y, z, findable;
} TrueParticle;

typedef struct {
  RowKey key;
  double module, particle, local_x, local_y, half_x, half_y;
} TrueCrossing;

typedef struct {
  RowKey key;
  double module, local_x, local_y;
} FoundHit;

typedef struct {
  RowKey key;
  double charge, pt, eta, phi, tip, zip, var_phi, var_tip, var_inv_pt, var_zip;
  uint32_t hits[MOST_TRACK_HITS], hit_count;
} FoundTrack;

typedef struct {
  RowKey key;
  double z;
} FoundVertex;

// Rows are sorted by event. Within one, particles are by number, crossings by module, the rest as in the
// file.
typedef struct {
  Buffer particles, crossings, hits, tracks, vertices;
} Truth;

// Call truth_free after a failure too.
bool truth_read(Truth *truth, const char *sample_folder, const char *result_folder, Error *error);
void truth_free(Truth *truth);

#endif
