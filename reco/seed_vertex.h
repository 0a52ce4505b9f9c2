// Seeding vertices: where the collisions are, before there are tracks. Triplets of the innermost layers are
// taken as straight lines. Together they give the place across the beam, which an event's collisions share to
// well within a window; seen from there, they bunch along it at each collision.
#ifndef RECO_SEED_VERTEX_H
#define RECO_SEED_VERTEX_H

#include "reco/place.h"

enum {
  SEED_CENTRE_ROUNDS = 4,
  SEED_CENTRE_RAYS = 512, // more would only cost time
};

// The error stands for the scattering and the curvature, neither of which so short a line can measure.
RECO_FN Ray ray_through(const Detector *detector, Measurement a, Measurement b) {
  float dx = b.x - a.x, dy = b.y - a.y, inverse_length = 1.0f / sqrtf(max_f(dx * dx + dy * dy, 1e-6f));
  float cosine = dx * inverse_length, sine = dy * inverse_length, cot = (b.z - a.z) * inverse_length;
  float x = a.x - detector->beam_slopes[0] * a.z, y = a.y - detector->beam_slopes[1] * a.z;
  float variance = square(detector->vertexing.seed_error);
  Ray ray = {a.z - cot * (x * cosine + y * sine),
             variance * (1.0f + cot * cot),
             x * sine - y * cosine,
             4.0f * variance,
             cosine,
             sine,
             cot,
             0};
  return ray;
}

// Closes in from `reach`, the furthest that the beam may be off.
RECO_FN Place seed_centre(const Workspace *memory, uint32_t rays, float reach) {
  Place centre = {0.0f, 0.0f, 0.0f};
  float width = reach;
  for (uint32_t round = 0; round < SEED_CENTRE_ROUNDS; round++, width *= 0.3f) {
    centre.error = width;
    places_sum(memory, rays, 1 + rays / SEED_CENTRE_RAYS, 1, centre);
    centre = place_solve(memory->place_sums, 0.5f * reach);
    block_barrier(); // every thread has read the sums before they are cleared
  }
  return centre;
}

// Turns the pass's chains into the event's centre and its first vertices.
RECO_FN void seed_vertices_find(Event *event, float reach) {
  const Workspace *memory = event->memory;
  const Detector *detector = event->detector;
  uint32_t rays = event->progress.chains;
  if (!event_within(event, REASON_TOO_MANY_CHAINS, rays, memory->capacity.clusters))
    return;
  FOR_EACH (i, rays)
    memory->rays[i] = ray_through(detector, memory->measurements[memory->chains[i].inner],
                                  memory->measurements[memory->chains[i].rest]);
  Place centre = seed_centre(memory, rays, reach);
  float max_zip = detector->tracking.max_zip;
  FOR_EACH (i, rays) {
    Ray *ray = &memory->rays[i];
    ray->zip = clamp_f(ray->zip + ray->cot_theta * (centre.x * ray->cosine + centre.y * ray->sine), -max_zip,
                       max_zip);
  }
  // Lines that arise by chance gather around a large collision.
  vertices_of_rays(event, rays, 2,
                   detector->vertexing.seed_tracks + detector->vertexing.seed_share * (float)rays);
  event->progress.centre[0] = centre.x;
  event->progress.centre[1] = centre.y;
  event->progress.centre_error = centre.error;
  event->progress.chains = 0;
}

#endif
