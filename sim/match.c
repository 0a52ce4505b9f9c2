#include "sim/match.h"

#include <stdlib.h>

#define VERTEX_REACH_CM 0.03
enum { LEAST_VERTEX_PARTICLES = 4 };

// One event's rows of a table.
typedef struct {
  const void *rows;
  size_t count;
} Slice;

// The first row whose double at `offset` is not less than `value`.
static size_t lower_bound(Slice slice, size_t row_bytes, size_t offset, double value) {
  size_t begin = 0;
  for (size_t end = slice.count; begin < end;) {
    size_t middle = (begin + end) / 2;
    if (*(const double *)((const char *)slice.rows + middle * row_bytes + offset) < value)
      begin = middle + 1;
    else
      end = middle;
  }
  return begin;
}

static Slice rows_with(Slice slice, size_t row_bytes, size_t offset, double value) {
  size_t begin = lower_bound(slice, row_bytes, offset, value),
         end = lower_bound(slice, row_bytes, offset, nextafter(value, INFINITY));
  return (Slice){(const char *)slice.rows + begin * row_bytes, end - begin};
}

#define ROWS_WITH(Type, slice, member, value) rows_with(slice, sizeof(Type), offsetof(Type, member), value)
#define EVENT_ROWS(Type, buffer, number) \
  ROWS_WITH(Type, ((Slice){(buffer).bytes, (buffer).size / sizeof(Type)}), key.event, number)

typedef struct {
  Slice particles, crossings, hits, tracks, vertices;
  double pileup;
  Figures *figures;
} Match;

static bool crossing_holds(const TrueCrossing *crossing, const FoundHit *hit) {
  return fabs(hit->local_x - crossing->local_x) <= crossing->half_x &&
         fabs(hit->local_y - crossing->local_y) <= crossing->half_y;
}

// The particle that made at least three quarters of the track's hits; the first, if two did. NaN if none.
static double track_owner(const Match *match, const FoundTrack *track) {
  const FoundHit *hits[MOST_TRACK_HITS];
  Slice near[MOST_TRACK_HITS];
  for (size_t k = 0; k < track->hit_count; k++) {
    hits[k] = (const FoundHit *)match->hits.rows + track->hits[k];
    near[k] = ROWS_WITH(TrueCrossing, match->crossings, module, hits[k]->module);
  }
  double owner = NAN;
  size_t most = 0;
  for (size_t k = 0; k < track->hit_count; k++)
    for (const TrueCrossing *seen = near[k].rows, *end = seen + near[k].count; seen < end; seen++) {
      size_t made = 0;
      for (size_t other = 0; crossing_holds(seen, hits[k]) && other < track->hit_count; other++) {
        bool made_other = false;
        for (const TrueCrossing *there = near[other].rows, *last = there + near[other].count; there < last;
             there++)
          made_other |= there->particle == seen->particle && crossing_holds(there, hits[other]);
        made += made_other;
      }
      if (made > most || (made == most && seen->particle < owner)) {
        most = made;
        owner = seen->particle;
      }
    }
  return 4 * most >= 3 * (size_t)track->hit_count ? owner : (double)NAN;
}

static double true_tip(const TrueParticle *particle) {
  return particle->x * sin(particle->phi) - particle->y * cos(particle->phi);
}

static void add_errors(const Match *match, const FoundTrack *track, const TrueParticle *particle) {
  Place place = {{particle->pt, particle->eta, match->pileup}};
  double inv_pt = track->charge / track->pt - particle->charge / particle->pt,
         phi = remainder(track->phi - particle->phi, 2 * M_PI);
  double tip = track->tip - true_tip(particle), zip = track->zip - particle->z;
  const double values[] = {inv_pt * particle->pt,
                           track->eta - particle->eta,
                           tip * 1e4,
                           zip * 1e4,
                           inv_pt / sqrt(track->var_inv_pt),
                           phi / sqrt(track->var_phi),
                           tip / sqrt(track->var_tip),
                           zip / sqrt(track->var_zip)};
  for (size_t i = 0; i < COUNT_OF(values); i++)
    figures_add(match->figures, (Quantity)(QUANTITY_PT_ERROR + i), place, values[i]);
}

static bool is_among(const double *values, size_t count, double value) {
  for (size_t i = 0; i < count; i++)
    if (values[i] == value)
      return true;
  return false;
}

static void match_tracks(const Match *match) {
  double *owners = allocate(match->tracks.count, sizeof *owners);
  for (size_t t = 0; t < match->tracks.count; t++) {
    const FoundTrack *track = (const FoundTrack *)match->tracks.rows + t;
    Place place = {{track->pt, track->eta, match->pileup}};
    owners[t] = track_owner(match, track);
    figures_add(match->figures, QUANTITY_FAKES, place, isnan(owners[t]) != 0);
    figures_add(match->figures, QUANTITY_DUPLICATES, place, is_among(owners, t, owners[t]));
    Slice made_by = ROWS_WITH(TrueParticle, match->particles, particle, owners[t]);
    const TrueParticle *particle = made_by.rows;
    if (made_by.count && particle->vertex >= 0 && particle->pt > 0.9 && track->hit_count > 3)
      add_errors(match, track, particle);
  }
  for (const TrueParticle *particle = match->particles.rows, *end = particle + match->particles.count;
       particle < end; particle++) {
    Place place = {{particle->pt, particle->eta, match->pileup}};
    bool found = is_among(owners, match->tracks.count, particle->particle);
    if (particle->findable != 0 && particle->vertex >= 0)
      figures_add(match->figures, QUANTITY_EFFICIENCY, place, found);
    if (particle->findable != 0 && particle->pt > 0.9 && fabs(true_tip(particle)) > 0.03 &&
        fabs(true_tip(particle)) < 0.3)
      figures_add(match->figures, QUANTITY_DISPLACED, place, found);
  }
  free(owners);
}

typedef struct {
  double vertex, z;
  size_t particles; // findable, above 0.5 GeV
} Collision;

static size_t list_collisions(Slice particles, Collision *collisions) {
  size_t count = 0;
  for (const TrueParticle *particle = particles.rows, *end = particle + particles.count; particle < end;
       particle++) {
    if (particle->vertex < 0)
      continue;
    size_t c = count;
    while (c > 0 && collisions[c - 1].vertex != particle->vertex)
      c--;
    Collision *collision = c > 0 ? &collisions[c - 1] : &collisions[count++];
    *collision = (Collision){particle->vertex, particle->z,
                             collision->particles + (particle->findable != 0 && particle->pt > 0.5)};
  }
  return count;
}

// How many vertices pair up with the collisions of at least `least` particles, one to one and nearest first.
static size_t count_pairs(const Match *match, const Collision *collisions, size_t count, size_t least) {
  const FoundVertex *vertices = match->vertices.rows;
  bool *taken = allocate(count + match->vertices.count, sizeof *taken), *vertex_taken = taken + count;
  size_t pairs = 0;
  for (;; pairs++) {
    double nearest = VERTEX_REACH_CM;
    size_t best_collision = 0, best_vertex = 0;
    for (size_t c = 0; c < count; c++)
      for (size_t v = 0; !taken[c] && collisions[c].particles >= least && v < match->vertices.count; v++)
        if (!vertex_taken[v] && fabs(collisions[c].z - vertices[v].z) < nearest) {
          nearest = fabs(collisions[c].z - vertices[v].z);
          best_collision = c;
          best_vertex = v;
        }
    if (nearest == VERTEX_REACH_CM)
      break;
    taken[best_collision] = vertex_taken[best_vertex] = true;
  }
  free(taken);
  return pairs;
}

static void match_event(Match *match) {
  Collision *collisions = allocate(match->particles.count, sizeof *collisions);
  size_t count = list_collisions(match->particles, collisions), large = 0;
  match->pileup = (double)count;
  match_tracks(match);
  Place place = {{0, 0, match->pileup}};
  size_t found = count_pairs(match, collisions, count, LEAST_VERTEX_PARTICLES),
         real = count_pairs(match, collisions, count, 0);
  for (size_t c = 0; c < count; c++)
    if (collisions[c].particles >= LEAST_VERTEX_PARTICLES)
      figures_add(match->figures, QUANTITY_VERTEX_EFFICIENCY, place, large++ < found);
  for (size_t v = 0; v < match->vertices.count; v++)
    figures_add(match->figures, QUANTITY_VERTEX_FAKES, place, v >= real);
  free(collisions);
}

bool match_events(const Truth *truth, Figures *figures, Error *error) {
  const TrueParticle *particles = (const TrueParticle *)truth->particles.bytes;
  for (size_t first = 0; first < truth->particles.size / sizeof *particles; figures->events++) {
    double event = particles[first].key.event;
    Match match = {EVENT_ROWS(TrueParticle, truth->particles, event),
                   EVENT_ROWS(TrueCrossing, truth->crossings, event),
                   EVENT_ROWS(FoundHit, truth->hits, event),
                   EVENT_ROWS(FoundTrack, truth->tracks, event),
                   EVENT_ROWS(FoundVertex, truth->vertices, event),
                   0,
                   figures};
    for (const FoundTrack *track = match.tracks.rows, *end = track + match.tracks.count; track < end; track++)
      for (size_t k = 0; k < track->hit_count; k++)
        if (track->hits[k] >= match.hits.count)
          return fail(error, "event %.0f has %zu hits, and a track names hit %u", event, match.hits.count,
                      track->hits[k]);
    match_event(&match);
    first += match.particles.count;
  }
  return true;
}
