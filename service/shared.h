// The memory that the daemon shares with its workers: a header, the detector, the inputs and the outcomes.
// Only the pages that have been used take up room.
#ifndef SERVICE_SHARED_H
#define SERVICE_SHARED_H

#include "service/engine.h"
#include "service/region.h"

typedef struct {
  EngineOptions engine;
  Span detector, inputs, outputs;
} SharedHeader;

typedef struct {
  int fd;
  uint8_t *base; // NULL until it is mapped
  size_t size;
  SharedHeader header;
} Shared;

bool shared_create(Shared *shared, const Detector *detector, EngineOptions engine, uint64_t input_bytes,
                   uint64_t output_bytes, Error *error);

// For a worker, which cannot write the header or the detector.
bool shared_attach(Shared *shared, int fd, Error *error);
void shared_close(Shared *shared);

#endif
