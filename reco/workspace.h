// The memory in which one event is reconstructed. A back end allocates it once; nothing in it is assumed to
// be cleared, and nothing that one event leaves there reaches the next.
#ifndef RECO_WORKSPACE_H
#define RECO_WORKSPACE_H

#include "reco/conditions.h"
#include "reco/result.h"
#include "reco/work.h"

typedef struct {
  uint32_t words, clusters, pairs, chains;
  uint32_t work; // comparisons of a hit with a window
} Capacity;

enum { MOST_FRAGMENTS = 1024, MOST_NOTES = 1 << 18 };
#define MOST_SEARCH_WORK (1U << 31)

// An event that outgrows the regular workspace is run again in the large one, whose capacity is the limit.
RECO_FN Capacity capacity_regular(const Detector *detector) {
  uint32_t candidates = detector->usual_clusters / 3 * 4;
  Capacity capacity = {detector->usual_pixels, detector->usual_clusters, candidates, candidates,
                       MOST_SEARCH_WORK};
  return capacity;
}

RECO_FN Capacity capacity_large(void) {
  Capacity capacity = {4 << 20, 1 << 20, 4 << 20, 4 << 20, MOST_SEARCH_WORK};
  return capacity;
}

RECO_FN bool summary_outgrew_workspace(const Summary *summary) {
  return summary->reason >= REASON_TOO_MANY_WORDS && summary->reason <= REASON_TOO_MANY_CHAINS;
}

typedef struct {
  uint32_t fed_index, at, bytes; // at: from the start of the input
  uint32_t fault;                // the Reason for which it is dropped
} Fragment;

typedef struct {
  // First row, last row, first column, last column. The firsts are complemented, so that all four are
  // maxima; a column includes its module, as in a pixel's key.
  uint32_t edges[4];
  uint32_t edge_charges[4]; // of binary pixels: the sums of their own edges
} Cluster;

typedef struct {
  float r, z, phi, inverse_r;
} Point;

// All that the fit reads of a hit, in half a cache line.
typedef struct {
  float x, y, z, var_u, var_v;
  float columns;                // the cluster's length; negative if the module's edge cut it
  float pitch;                  // of columns
  uint32_t module_and_material; // the module, below the upper half of the float of its radiation lengths
} Measurement;

RECO_FN uint32_t measurement_module(Measurement hit) {
  return hit.module_and_material & 0xffff;
}

// A track candidate: its two innermost hits, and the rest. That is the third hit of a triplet, or else the
// chain that it grew from.
typedef struct {
  uint32_t inner, next, rest;
  uint32_t layers; // bit l: it has a hit on layer l
} Chain;

// From the beam outwards.
typedef struct {
  uint32_t of[MOST_TRACK_HITS];
} HitList;

// A helix at its closest approach to the beam. inv_pt is charge / pT.
typedef struct {
  float phi, tip, inv_pt, cot_theta, zip;
  float var_phi, var_tip, var_inv_pt, var_cot_theta, var_zip;
  float cov_phi_tip, cov_phi_inv_pt, cov_tip_inv_pt, cov_cot_theta_zip;
  float chi2;
  float score; // lower is better (score.h)
} Fit;

typedef struct {
  HitList hits;
  uint32_t length, layers;
} Track;

// A track near the beam, as a straight line that a vertex may lie on.
typedef struct {
  float zip, var_zip, tip, var_tip;
  float cosine, sine, cot_theta; // of its direction
  uint32_t group;                // the vertex whose place across the beam it helps to find, or NONE
} Ray;

typedef struct {
  float z, variance;
  float tracks; // a track between two vertices counts in part for each
  float unused;
} Vertex;

typedef struct {
  uint64_t weight, moment, tracks; // in fixed point
} VertexSums;

typedef struct {
  uint64_t normal[3], moment[2]; // in fixed point: the normal equations of a place across the beam
} PlaceSums;

// A track's two nearest vertices, `first` and the next, and how well it fits each.
typedef struct {
  uint32_t first;
  float chi2[2], share[2];
  float precision, zip, unused; // of the track
} Neighbours;

// What one stage hands to the next.
typedef struct {
  Summary summary;
  uint64_t work;
  uint32_t items; // pixels and notes after unpacking; then clusters
  uint32_t chains, pass_first_chain, longest_chain;
  // Where across the beam the collisions are, once a pass has looked. Searches and fits measure from there.
  float centre[2], centre_error;
} Progress;

// X(type, name, length). The two phases' arrays overlap in memory.
#define LASTING_ARRAYS(X)                  \
  X(Progress, progress, 1)                 \
  X(uint32_t, layer_hits, MOST_LAYERS + 1) \
  X(Point, points, capacity.clusters)      \
  X(Measurement, measurements, capacity.clusters)

#define PIXEL_PHASE_ARRAYS(X)                 \
  X(Fragment, fragments, MOST_FRAGMENTS)      \
  X(uint32_t, fragment_words, MOST_FRAGMENTS) \
  X(uint64_t, pixels, capacity.words)         \
  X(uint64_t, spare_pixels, capacity.words)   \
  X(uint16_t, gaps, capacity.words + 16)      \
  X(uint8_t, pixel_flags, capacity.words)     \
  X(uint32_t, pixel_list, capacity.words)     \
  X(Cluster, clusters, capacity.clusters)     \
  X(uint64_t, cluster_charges, capacity.clusters)

#define TRACK_PHASE_ARRAYS(X)                                                \
  X(uint32_t, cell_starts, cells)                                            \
  X(uint64_t, keys, 2 * (size_t)capacity.clusters + vertex_bins)             \
  X(uint64_t, spare_keys, 2 * (size_t)capacity.clusters + vertex_bins)       \
  X(float, entry_r, 2 * (size_t)capacity.clusters)                           \
  X(float, entry_z, 2 * (size_t)capacity.clusters)                           \
  X(float, entry_phi, 2 * (size_t)capacity.clusters)                         \
  X(uint32_t, entry_hits, 2 * (size_t)capacity.clusters)                     \
  X(uint8_t, used, capacity.clusters)                                        \
  X(uint32_t, shadows, capacity.clusters)                                    \
  X(uint64_t, claims, capacity.clusters)                                     \
  X(uint32_t, stub_inner, capacity.pairs)                                    \
  X(uint32_t, stub_outer, capacity.pairs)                                    \
  X(uint32_t, found_stubs, capacity.pairs)                                   \
  X(uint32_t, found_hits, capacity.pairs)                                    \
  X(Chain, chains, capacity.chains)                                          \
  X(uint8_t, chain_lengths, capacity.chains)                                 \
  X(uint8_t, chain_layers, capacity.chains)                                  \
  X(uint8_t, flags, most_listed(capacity))                                   \
  X(uint32_t, list, most_listed(capacity))                                   \
  X(uint32_t, sublist, most_listed(capacity))                                \
  X(uint32_t, winners, most_tracks(capacity))                                \
  X(uint32_t, candidate_hits, CANDIDATE_HITS *(size_t)most_listed(capacity)) \
  X(uint32_t, candidate_layers, most_listed(capacity))                       \
  X(Fit, fits, most_listed(capacity))                                        \
  X(uint32_t, candidate_tracks, capacity.chains)                             \
  X(Track, tracks, most_tracks(capacity))                                    \
  X(Fit, track_fits, most_tracks(capacity))                                  \
  X(HitList, overlaps, most_tracks(capacity))                                \
  X(uint32_t, kept_tracks, most_tracks(capacity))                            \
  X(Ray, rays, capacity.clusters)                                            \
  X(Neighbours, neighbours, capacity.clusters)                               \
  X(uint32_t, z_density, vertex_bins)                                        \
  X(uint8_t, z_peaks, vertex_bins)                                           \
  X(uint32_t, vertex_list, vertex_bins)                                      \
  X(VertexSums, vertex_sums, vertex_bins)                                    \
  X(PlaceSums, place_sums, vertex_bins)                                      \
  X(Vertex, vertices, vertex_bins)                                           \
  X(Vertex, spare_vertices, vertex_bins)

// The candidates of one length may have this many hits for each chain that there is room for.
enum { CANDIDATE_HITS = 4 };

// The lists that hold chains also hold tracks.
RECO_FN uint32_t most_listed(Capacity capacity) {
  return max_u32(capacity.chains, capacity.clusters);
}

// Every track has three hits that no earlier track has (clean.h).
RECO_FN uint32_t most_tracks(Capacity capacity) {
  return capacity.clusters / 3;
}

#define WORKSPACE_POINTER(type, name, length) type *name;
typedef struct Workspace {
  Capacity capacity;
  Tables tables;
  LASTING_ARRAYS(WORKSPACE_POINTER)
  PIXEL_PHASE_ARRAYS(WORKSPACE_POINTER)
  TRACK_PHASE_ARRAYS(WORKSPACE_POINTER)
} Workspace;

// One event as a stage sees it. Each thread has its own copy, and all of a block's copies stay equal.
typedef struct {
  const Detector *detector;
  const Workspace *memory;
  const uint8_t *input;
  uint32_t input_bytes, format;
  Progress progress;
} Event;

RECO_FN bool event_failed(const Event *event) {
  return event->progress.summary.status == STATUS_ERROR;
}

// Ends the event with an error if the value is past the limit.
RECO_FN bool event_within(Event *event, Reason reason, uint64_t value, uint64_t limit) {
  if (value > limit && !event_failed(event))
    event->progress.summary = summary_error(reason, value, limit);
  return !event_failed(event);
}

#endif
