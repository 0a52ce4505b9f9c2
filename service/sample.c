#include "service/sample.h"

static void place_hit(float place[3], Hits hits, size_t row) {
  place[0] = hits.x[row];
  place[1] = hits.y[row];
  place[2] = hits.z[row];
}

static void draw(Picture *picture, EventId id, const Result *result) {
  const Summary *summary = &result->summary;
  const Tables *tables = &result->tables;
  id.event += result->frame.index;
  picture->id = id;
  picture->hit_count = min_u32(picture->all_hits = summary->hits, PICTURE_HITS);
  picture->track_count = min_u32(picture->all_tracks = summary->tracks, PICTURE_TRACKS);
  picture->vertex_count = min_u32(picture->all_vertices = summary->vertices, PICTURE_VERTICES);
  for (size_t i = 0; i < picture->hit_count; i++)
    place_hit(picture->hits[i], tables->hits, i * summary->hits / picture->hit_count);
  const uint32_t *hit = tables->track_hits.hit;
  const Tracks *rows = &tables->tracks;
  for (uint32_t t = 0; t < picture->track_count; t++) {
    PictureTrack *track = &picture->tracks[t];
    *track = (PictureTrack){rows->pt[t], rows->tip[t], rows->phi[t], rows->zip[t],
                            .hit_count = (float)rows->hit_count[t]};
    for (uint32_t k = 0; k < rows->hit_count[t]; k++)
      place_hit(track->hits[k], tables->hits, *hit++);
  }
  memcpy(picture->vertices, tables->vertices.z, picture->vertex_count * sizeof(float));
}

void sample_add(Sample *sample, Sampling sampling, const Detector *detector, EventId id,
                const Result *result) {
  const Summary *summary = &result->summary;
  Counts *counts = &sample->counts;
  if (summary->hits == 0)
    return;
  counts->events++;
  counts->hits += summary->hits;
  const uint32_t *numbers = result->tables.hits.module;
  for (uint32_t first = 0, end = 0; first < summary->hits; first = end) {
    while (end < summary->hits && numbers[end] == numbers[first])
      end++;
    counts->modules[module_numbered(detector, numbers[first])] += end - first;
  }
  for (uint32_t v = 0; v < summary->vertices; v++) {
    float bin = (result->tables.vertices.z[v] / detector->tracking.max_zip + 1) * VERTEX_BINS / 2;
    if (bin >= 0 && bin < VERTEX_BINS)
      counts->vertices[(int)bin]++;
  }
  if (sampling == SAMPLE_WITH_PICTURE && summary->hits > sample->picture.all_hits)
    draw(&sample->picture, id, result);
}
