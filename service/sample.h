// What a worker notes of an input for the dashboard. One input is sampled at a time, so the one Sample in
// shared memory belongs to that input's worker, and to the loop in between.
#ifndef SERVICE_SAMPLE_H
#define SERVICE_SAMPLE_H

#include "proto/outcome.h"
#include "reco/conditions.h"

enum { VERTEX_BINS = 80, PICTURE_HITS = 20000, PICTURE_TRACKS = 1500, PICTURE_VERTICES = 512 };

typedef enum { SAMPLE_NOTHING, SAMPLE_COUNTS, SAMPLE_WITH_PICTURE } Sampling;

typedef struct {
  uint32_t events, hits;
  uint32_t vertices[VERTEX_BINS]; // over z, within the detector's max_zip
  uint32_t modules[MOST_MODULES]; // hits, by the module's place
} Counts;

typedef struct {
  float pt, tip, phi, zip, hit_count;
  float hits[MOST_TRACK_HITS][3];
} PictureTrack;

// Of the input's event with the most hits: an even share of them, and the hardest tracks and vertices.
typedef struct {
  EventId id;
  uint32_t all_hits, all_tracks, all_vertices;
  uint32_t hit_count, track_count, vertex_count;
  float hits[PICTURE_HITS][3];
  PictureTrack tracks[PICTURE_TRACKS];
  float vertices[PICTURE_VERTICES];
} Picture;

typedef struct {
  Counts counts;
  Picture picture;
} Sample;

// The result has all products.
void sample_add(Sample *sample, Sampling sampling, const Detector *detector, EventId id,
                const Result *result);

#endif
