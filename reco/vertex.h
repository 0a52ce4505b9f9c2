// Vertices along the beam: peaks in the density of the tracks' z, refined by an adaptive fit in which a track
// may belong in part to the vertex on either side of it.
#ifndef RECO_VERTEX_H
#define RECO_VERTEX_H

#include "reco/workspace.h"

enum {
  VERTEX_KERNEL_BINS = 16, // how many bins a track spreads over; the density has this many spare at each end
  VERTEX_PEAK_BINS = 3,    // a peak is the highest this far on both sides
  VERTEX_FIT_ROUNDS = 3,
  VERTEX_DENSITY_ONE = 1024,
};

// Keeps the weights within the range of a fixed-point sum.
#define VERTEX_LEAST_VARIANCE 1e-7f

RECO_FN bool vertex_accepts(const Vertexing *cuts, const Fit *fit) {
  return (fabsf(fit->inv_pt) * cuts->min_pt <= 1.0f) & (fit->score <= cuts->max_score) &
         (fit->var_zip <= square(cuts->max_error)) &
         (square(fit->tip) <= square(cuts->max_tip_sigmas) * fit->var_tip);
}

// exp(-chi2 / 2), near enough, and zero from chi2 = 16 on.
RECO_FN float bell(float chi2) {
  float linear = 1.0f - chi2 * (1.0f / 16.0f);
  return square(square(square(0.5f * (linear + fabsf(linear)))));
}

// Its direction is left out.
RECO_FN Ray ray_along(const Fit *fit) {
  Ray ray = {fit->zip, fit->var_zip, fit->tip, fit->var_tip, 0.0f, 0.0f, fit->cot_theta, NONE};
  return ray;
}

// Each track adds a bell of its own width and of equal area, in integers.
RECO_FN void vertex_fill_density(const Event *event, uint32_t count) {
  const Workspace *memory = event->memory;
  Vertexing cuts = event->detector->vertexing;
  uint32_t *density = memory->z_density;
  float bins_per_cm = 1.0f / cuts.bin_width;
  FOR_VECTOR (bin, cuts.bins)
    density[bin] = 0;
  block_barrier(); // adding starts from zero
  FOR_EACH (i, count) {
    const Ray *ray = &memory->rays[i];
    float centre = ray->zip * bins_per_cm + 0.5f * (float)cuts.bins;
    float precision = 1.0f / (ray->var_zip * square(bins_per_cm) + 1.0f),
          height = VERTEX_DENSITY_ONE * sqrtf(precision);
    int32_t first = (int32_t)centre + 1 - VERTEX_KERNEL_BINS / 2;
    for (int32_t k = 0; k < VERTEX_KERNEL_BINS; k++)
      atomic_add32(density + first + k,
                   (uint32_t)(int32_t)(height * bell(square((float)(first + k) - centre) * precision)));
  }
  block_barrier(); // and is over before peaks are sought
}

// The vertices end with two that are too far for any track, so that every track has two neighbours.
RECO_FN void vertices_close(const Workspace *memory, uint32_t count) {
  FOR_EACH (i, 2) {
    Vertex far = {1e6f, 1.0f, 0.0f, 0.0f};
    memory->vertices[count + i] = far;
  }
  block_barrier(); // every thread searches the vertices
}

RECO_FN uint32_t vertex_find_peaks(const Event *event) {
  const Workspace *memory = event->memory;
  Vertexing cuts = event->detector->vertexing;
  const int32_t *density = (const int32_t *)memory->z_density + VERTEX_PEAK_BINS;
  uint8_t *peaks = memory->z_peaks;
  uint32_t bins = cuts.bins - 2 * VERTEX_PEAK_BINS;
  int32_t least = (int32_t)(cuts.min_peak * VERTEX_DENSITY_ONE);
  FOR_VECTOR (bin, bins) {
    bool peak = density[bin] > least;
    FOR_UNROLLED (k, VERTEX_PEAK_BINS)
      peak &= (density[bin] > *(density + bin - k - 1)) & (density[bin] >= *(density + bin + k + 1));
    peaks[bin] = peak;
  }
  uint32_t count = block_select(peaks, bins, memory->vertex_list);
  FOR_EACH (v, count) {
    uint32_t bin = memory->vertex_list[v];
    Vertex vertex = {((float)(bin + VERTEX_PEAK_BINS) - 0.5f * (float)cuts.bins) * cuts.bin_width,
                     square(cuts.bin_width), (float)density[bin] * (2.0f / VERTEX_DENSITY_ONE), 0.0f};
    memory->vertices[v] = vertex;
  }
  vertices_close(memory, count);
  return count;
}

RECO_FN Neighbours neighbours_between(uint32_t first, const Vertex *pair, float zip, float var_zip,
                                      float max_chi2) {
  Neighbours near = {first, {0.0f, 0.0f}, {0.0f, 0.0f}, 1.0f / (var_zip + VERTEX_LEAST_VARIANCE), zip, 0.0f};
  FOR_UNROLLED (side, 2) {
    near.chi2[side] = square(zip - pair[side].z) / (var_zip + pair[side].variance);
    near.share[side] = pair[side].tracks * bell(near.chi2[side]);
  }
  float scale = 1.0f / (bell(max_chi2) + near.share[0] + near.share[1]);
  FOR_UNROLLED (side, 2)
    near.share[side] *= scale;
  return near;
}

// Fills memory->neighbours for the rays, each of which the same thread has made. The binary searches go in
// step, so that none waits for itself.
RECO_FN void vertex_neighbours(const Workspace *memory, uint32_t rays, uint32_t vertex_count,
                               float max_chi2) {
  const Vertex *vertices = memory->vertices;
  FOR_GROUPS (first, rays) {
    LANES_ROWS(Ray, ray_rows);
    LANES_ROWS(Vertex, vertex_rows[2]);
    LANES_ROWS(Neighbours, near_rows);
    uint32_t own[LANES], before[LANES];
    FOR_UNROLLED (lane, LANES) {
      own[lane] = min_u32((uint32_t)first + (uint32_t)lane, rays - 1);
      before[lane] = 0;
    }
    for (uint32_t left = vertex_count; left > 1; left -= left / 2)
      FOR_UNROLLED (lane, LANES)
        before[lane] += left / 2 * (vertices[before[lane] + left / 2].z <= memory->rays[own[lane]].zip);
    LANES_GATHER(ray_rows, memory->rays, own, LANES);
    FOR_UNROLLED (side, 2)
      LANES_GATHER(vertex_rows[side], vertices + side, before, LANES);
    FOR_LANES (lane) {
      LANE_RECORD(Ray, ray, ray_rows, lane);
      LANE_RECORD(Vertex, low, vertex_rows[0], lane);
      LANE_RECORD(Vertex, high, vertex_rows[1], lane);
      Vertex pair[2] = {low, high};
      Neighbours near = neighbours_between(before[lane], pair, ray.zip, ray.var_zip, max_chi2);
      LANE_STORE(near_rows, lane, near);
    }
    LANES_SCATTER(near_rows, memory->neighbours + first);
  }
}

RECO_FN void vertex_clear_sums(const Workspace *memory, uint32_t count) {
  FOR_EACH (v, count)
    memset(&memory->vertex_sums[v], 0, sizeof(VertexSums));
  block_barrier(); // adding starts from zero
}

// How many tracks the tails of its neighbours may have put at a vertex.
RECO_FN float vertex_tail_tracks(const Vertex *vertices, uint32_t v, const Vertexing *cuts) {
  bool near_before = v > 0 && vertices[v].z - vertices[v - 1].z < cuts->tail_reach;
  bool near_after = vertices[v + 1].z - vertices[v].z < cuts->tail_reach;
  return cuts->tail_share *
         ((near_before ? vertices[v - 1].tracks : 0.0f) + (near_after ? vertices[v + 1].tracks : 0.0f));
}

// Moves each vertex to the weighted mean of its tracks, and drops those with fewer than `least_tracks`.
RECO_FN uint32_t vertex_refit(const Event *event, uint32_t tracks, uint32_t count, float least_tracks) {
  const Workspace *memory = event->memory;
  vertex_clear_sums(memory, count + 2);
  vertex_neighbours(memory, tracks, count, event->detector->vertexing.max_chi2);
  FOR_EACH (i, tracks) {
    Neighbours near = memory->neighbours[i];
    FOR_UNROLLED (side, 2) {
      VertexSums *sums = memory->vertex_sums + near.first + side;
      float weight = near.share[side] * near.precision;
      fixed_sum_add(&sums->tracks, near.share[side]);
      fixed_sum_add(&sums->weight, weight);
      fixed_sum_add(&sums->moment, weight * (near.zip - (memory->vertices + near.first + side)->z));
    }
  }
  block_barrier(); // the sums are complete
  FOR_EACH (v, count) {
    VertexSums sums = memory->vertex_sums[v];
    float variance = 1.0f / max_f(fixed_sum_value(sums.weight), 1.0f);
    Vertex vertex = {memory->vertices[v].z + fixed_sum_value(sums.moment) * variance, variance,
                     fixed_sum_value(sums.tracks), 0.0f};
    memory->spare_vertices[v] = vertex;
    memory->z_peaks[v] = vertex.tracks >= least_tracks + vertex_tail_tracks(memory->vertices, (uint32_t)v,
                                                                            &event->detector->vertexing);
  }
  count = block_select(memory->z_peaks, count, memory->vertex_list);
  FOR_EACH (v, count)
    memory->vertices[v] = memory->spare_vertices[memory->vertex_list[v]];
  vertices_close(memory, count);
  return count;
}

// Fills memory->vertices, by rising z, from the first `rays` of memory->rays. None has |zip| past the tracks'
// limit.
RECO_FN void vertices_of_rays(Event *event, uint32_t rays, uint32_t rounds, float least_tracks) {
  vertex_fill_density(event, rays);
  uint32_t count = vertex_find_peaks(event);
  for (uint32_t round = 1; round <= rounds; round++)
    count = vertex_refit(event, rays, count, least_tracks * (float)round / (float)rounds);
  event->progress.summary.vertices = count;
}

// From the tracks that are listed in `kept`, or with NULL from all.
RECO_FN void vertices_find(Event *event, const uint32_t *kept, uint32_t rounds) {
  const Workspace *memory = event->memory;
  const Vertexing *cuts = &event->detector->vertexing;
  FOR_EACH (t, event->progress.summary.tracks)
    memory->flags[t] = vertex_accepts(cuts, &memory->track_fits[kept ? kept[t] : t]);
  uint32_t rays = block_select(memory->flags, event->progress.summary.tracks, memory->list);
  FOR_EACH (i, rays)
    memory->rays[i] = ray_along(&memory->track_fits[kept ? kept[memory->list[i]] : memory->list[i]]);
  vertices_of_rays(event, rays, rounds, cuts->min_tracks + cuts->min_share * (float)rays);
}

#endif
