// The memory that the daemon shares with its workers: a header, the conditions, the inputs and the outcomes.
// Only the pages that have been used take up room.
#ifndef SERVICE_SHARED_H
#define SERVICE_SHARED_H

#include "service/options.h"
#include "service/region.h"
#include "service/sample.h"

typedef struct {
  EngineOptions engine;
  Span detector; // that back ends are opened with; it outlasts every reload
  Span banks[2], inputs, sample, outputs;
} SharedHeader;

typedef struct {
  int fd;
  uint8_t *base; // NULL until it is mapped
  size_t size;
  SharedHeader header;
} Shared;

bool shared_create(Shared *shared, const ServeOptions *options, const EngineOptions *engine,
                   const Detector *detector, Error *error);

// For a worker, which cannot write the header or the conditions.
bool shared_attach(Shared *shared, int fd, Error *error);
void shared_close(Shared *shared);

static inline Sample *shared_sample(const Shared *shared) {
  return (Sample *)(shared->base + shared->header.sample.at);
}

#endif
