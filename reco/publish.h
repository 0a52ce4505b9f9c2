// Fills the tables of tracks and vertices, each with the hardest first.
#ifndef RECO_PUBLISH_H
#define RECO_PUBLISH_H

#include "reco/place.h"

// The pT of a straight track, and the most that a track counts for in a vertex's sum: above it, pixels
// alone hardly measure pT.
#define PUBLISH_MOST_PT 1e4f
#define PUBLISH_MOST_VERTEX_PT 75.0f

RECO_FN void publish_track(Tracks rows, size_t row, const Tracking *tracking, const Fit *fit,
                           uint32_t length) {
  rows.charge[row] = fit->inv_pt < 0.0f ? -1 : 1;
  rows.pt[row] = 1.0f / max_f(fabsf(fit->inv_pt), 1.0f / PUBLISH_MOST_PT);
  rows.eta[row] = asinh_of(fit->cot_theta);
  rows.phi[row] = fit->phi;
  rows.tip[row] = fit->tip;
  rows.zip[row] = fit->zip;
  rows.chi2_ndof[row] = fit->chi2 / (float)(2 * length - 5);
  rows.var_phi[row] = fit->var_phi;
  rows.var_tip[row] = fit->var_tip;
  rows.var_inv_pt[row] = fit->var_inv_pt;
  rows.var_cot_theta[row] = fit->var_cot_theta;
  rows.var_zip[row] = fit->var_zip;
  rows.cov_phi_tip[row] = fit->cov_phi_tip;
  rows.cov_phi_inv_pt[row] = fit->cov_phi_inv_pt;
  rows.cov_tip_inv_pt[row] = fit->cov_tip_inv_pt;
  rows.cov_cot_theta_zip[row] = fit->cov_cot_theta_zip;
  rows.hit_count[row] = length;
  rows.score[row] = fit->score;
  rows.quality[row] = (uint32_t)(fit->score <= tracking->max_scores[QUALITY_TIGHT]) +
                      (fit->score <= tracking->max_scores[QUALITY_PURE]);
}

// The vertex to which a track mostly belongs, or -1.
RECO_FN int32_t track_vertex(const Vertexing *cuts, const Fit *fit, Neighbours near) {
  bool belongs = vertex_accepts(cuts, fit) & (near.share[0] + near.share[1] > 0.5f);
  return belongs ? (int32_t)(near.first + (near.share[1] > near.share[0])) : -1;
}

RECO_FN void publish_tracks(Event *event) {
  const Workspace *memory = event->memory;
  Tracks rows = memory->tables.tracks;
  uint32_t count = event->progress.summary.tracks, *first_hits = memory->list;
  FOR_EACH (t, count)
    memory->keys[t] = (uint64_t)float_bits(fabsf(memory->track_fits[memory->kept_tracks[t]].inv_pt)) << 32 |
                      memory->kept_tracks[t];
  const uint64_t *order = block_sort(memory->keys, memory->spare_keys, count, 32, 31);
  FOR_EACH (row, count)
    memory->rays[row] = ray_along(&memory->track_fits[(uint32_t)order[row]]);
  vertex_neighbours(memory, count, event->progress.summary.vertices, event->detector->vertexing.max_chi2);
  FOR_EACH (row, count) {
    const Fit *fit = &memory->track_fits[(uint32_t)order[row]];
    first_hits[row] = memory->tracks[(uint32_t)order[row]].length;
    publish_track(rows, row, &event->detector->tracking, fit, first_hits[row]);
    rows.vertex[row] = track_vertex(&event->detector->vertexing, fit, memory->neighbours[row]);
  }
  event->progress.summary.track_hits = block_scan(first_hits, count);
  FOR_EACH (row, count) {
    const Track *track = &memory->tracks[(uint32_t)order[row]];
    for (uint32_t k = 0; k < track->length; k++)
      memory->tables.track_hits.hit[first_hits[row] + k] = track->hits.of[k];
  }
  const float *centre = event->progress.centre;
  if (event->detector->vertexing.spread == 0.0f && centre[0] == 0.0f && centre[1] == 0.0f)
    return;
  // The rays give each vertex its place across the beam. The table measures from the spot, not from the
  // centre.
  FOR_EACH (row, count) {
    Ray *ray = &memory->rays[row];
    Direction along = direction_of(rows.phi[row]);
    ray->cosine = along.cosine;
    ray->sine = along.sine;
    ray->group = (uint32_t)rows.vertex[row];
    rows.tip[row] += centre[0] * along.sine - centre[1] * along.cosine;
    rows.zip[row] -= ray->cot_theta * (centre[0] * along.cosine + centre[1] * along.sine);
  }
}

// Drops the vertices that fewer than two tracks belong to, and renumbers the others in the tracks' table.
RECO_FN void publish_vertices(Event *event) {
  const Workspace *memory = event->memory;
  Tracks tracks = memory->tables.tracks;
  Vertices rows = memory->tables.vertices;
  VertexSums *sums = memory->vertex_sums;
  uint32_t count = event->progress.summary.vertices, kept = 0, *row_of = memory->vertex_list;
  float spread = event->detector->vertexing.spread;
  Place centre = {0.0f, 0.0f, spread + event->progress.centre_error};
  if (spread > 0.0f)
    places_sum(memory, event->progress.summary.tracks, 1, count, centre);
  vertex_clear_sums(memory, count);
  FOR_EACH (t, event->progress.summary.tracks)
    if (tracks.vertex[t] >= 0) {
      atomic_add64(&sums[tracks.vertex[t]].tracks, 1);
      fixed_sum_add(&sums[tracks.vertex[t]].weight, square(min_f(tracks.pt[t], PUBLISH_MOST_VERTEX_PT)));
    }
  block_barrier(); // the sums are complete
  FOR_EACH (v, count) {
    uint32_t hardness = sums[v].tracks >= 2 ? float_order(fixed_sum_value(sums[v].weight)) : 0;
    memory->keys[v] = (uint64_t)~hardness << 32 | v;
    kept += hardness != 0;
  }
  kept = block_sum(kept);
  const uint64_t *order = block_sort(memory->keys, memory->spare_keys, count, 32, 32);
  FOR_EACH (row, count) {
    uint32_t v = (uint32_t)order[row];
    row_of[v] = row < kept ? (uint32_t)row : NONE;
    rows.z[row] = memory->vertices[v].z;
    Place place = spread > 0.0f ? place_solve(&memory->place_sums[v], centre.error) : centre;
    rows.x[row] = place.x + event->progress.centre[0] + event->detector->beam_slopes[0] * rows.z[row];
    rows.y[row] = place.y + event->progress.centre[1] + event->detector->beam_slopes[1] * rows.z[row];
    rows.var_z[row] = memory->vertices[v].variance;
    rows.ndof[row] = (uint32_t)sums[v].tracks - 1;
    rows.sum_pt2[row] = fixed_sum_value(sums[v].weight);
  }
  block_barrier(); // every vertex has its row
  FOR_EACH (t, event->progress.summary.tracks)
    if (tracks.vertex[t] >= 0)
      tracks.vertex[t] = (int32_t)row_of[tracks.vertex[t]];
  event->progress.summary.vertices = kept;
}

RECO_FN void publish_module_numbers(const Event *event) {
  const Detector *detector = event->detector;
  if (!detector->places_bits)
    return;
  uint32_t *of_hits = event->memory->tables.hits.module;
  int32_t *of_notes = event->memory->tables.notes.module;
  FOR_EACH (h, event->progress.summary.hits)
    of_hits[h] = module_number(detector, of_hits[h]);
  FOR_EACH (n, event->progress.summary.notes)
    if (of_notes[n] >= 0)
      of_notes[n] = (int32_t)module_number(detector, (uint32_t)of_notes[n]);
}

#endif
