// The conditions that the daemon serves with, and their reloading. Shared memory has two banks for them: one
// is current, and the other is empty, or being filled, or kept for the work that was accepted under it.
#ifndef SERVICE_CONDITIONS_H
#define SERVICE_CONDITIONS_H

#include "detector/catalog.h"
#include "service/region.h"

#include <uv.h>

struct Daemon;

typedef struct {
  Catalog catalog; // its detectors lie in the span
  Span span;
  uint64_t users; // unfinished batches, and records that the error stream has yet to write
} Bank;

typedef enum { RELOAD_DONE, RELOAD_FAILED, RELOAD_RESULTS } ReloadResult;

typedef struct {
  Bank banks[2], *current;
  uv_work_t work; // on the other bank
  bool wanted, working, loading, loaded;
  Error error;   // of the work
  Error refusal; // of the latest reload, or ""
  uint64_t reloads[RELOAD_RESULTS];
  uint32_t latest; // the current set that an event was last given
} Conditions;

// Takes the catalog over, and moves its detectors to the shared memory.
void conditions_start(struct Daemon *daemon, Catalog *catalog);

// Call it once the loop has ended.
void conditions_free(Conditions *conditions);

// Empties a bank that is no longer used, and starts a reload that is wanted, both off the loop.
void conditions_pump(struct Daemon *daemon);

// The current set for an event, or NULL.
const ConditionSet *conditions_choose(Conditions *conditions, uint32_t run, uint32_t lumisection);

static inline const Detector *conditions_latest(const Conditions *conditions) {
  return conditions->current->catalog.sets[conditions->latest].detector;
}

typedef struct {
  char text[17];
} ConditionsName;

ConditionsName conditions_name(uint64_t id);

#endif
