// The most that any one event has needed of a workspace.
#ifndef BASE_HIGH_WATER_H
#define BASE_HIGH_WATER_H

#include "reco/workspace.h"

enum { ROOM_PIXELS, ROOM_HITS, ROOM_CHAINS, ROOM_TRACKS, ROOM_WORK, ROOMS };

typedef struct {
  uint64_t most[ROOMS];
  uint64_t outgrown; // events that ran in the large workspace
} HighWater;

static inline void high_water_merge(HighWater *marks, const HighWater *more) {
  for (int room = 0; room < ROOMS; room++)
    marks->most[room] = more->most[room] > marks->most[room] ? more->most[room] : marks->most[room];
  marks->outgrown += more->outgrown;
}

static inline void high_water_note(HighWater *marks, const Progress *progress, bool outgrown) {
  const Summary *summary = &progress->summary;
  HighWater event = {{summary->pixels, summary->hits, progress->chains, summary->tracks, progress->work},
                     outgrown};
  high_water_merge(marks, &event);
}

// What the regular workspace holds.
static inline HighWater high_water_limits(const Detector *detector) {
  Capacity capacity = capacity_regular(detector);
  return (HighWater){
      {capacity.words, capacity.clusters, capacity.chains, most_tracks(capacity), capacity.work}, 0};
}

static inline bool high_water_is_near_limits(const Progress *progress, const Detector *detector) {
  HighWater event = {{0}, 0}, limits = high_water_limits(detector);
  high_water_note(&event, progress, false);
  bool near = false;
  for (int room = 0; room < ROOMS; room++)
    near |= event.most[room] > limits.most[room] / 4 * 3;
  return near;
}

#endif
