// pixseed verify: runs the input on two back ends, and compares every bit of their results.
#include "cli/columns.h"
#include "cli/commands.h"
#include "cli/digits.h"
#include "cli/feed.h"
#include "detector/catalog.h"
#include "service/frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

enum { EXIT_DIFFERENT = 1 };

typedef struct {
  Backend both; // runs the other, and the CPU on each event that it delivers
  const Feed *feed;
  Backend *cpu, *other;
  Gpu *gpu;
  const char *names[2];
  const Input *inputs;
  Deliver deliver;
  void *context;
  const Result *theirs;
  uint64_t events;
  char difference[512];
  bool differ;
} Verifier;

static void report(Verifier *verifier, const char *stage, const char *what, const char *ours,
                   const char *theirs) {
  snprintf(verifier->difference, sizeof verifier->difference, "stage %s: %s is %s on %s and %s on %s", stage,
           what, ours, verifier->names[0], theirs, verifier->names[1]);
}

static bool same_count(Verifier *verifier, const char *stage, const char *what, uint64_t ours,
                       uint64_t theirs) {
  char texts[2][DIGITS_ROOM + 1];
  *digits_unsigned(texts[0], ours) = *digits_unsigned(texts[1], theirs) = 0;
  if (ours != theirs)
    report(verifier, stage, what, texts[0], texts[1]);
  return ours == theirs;
}

static bool same_table(Verifier *verifier, const char *stage, const Table *table, const Result *ours) {
  char what[96], texts[2][DIGITS_ROOM + 1];
  snprintf(what, sizeof what, "the number of %s", table->name);
  if (!same_count(verifier, stage, what, table_rows(table, ours), table_rows(table, verifier->theirs)))
    return false;
  for (uint32_t row = 0, rows = table_rows(table, ours); row < rows; row++)
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
      uint32_t bits[] = {column_bits(column, ours, row), column_bits(column, verifier->theirs, row)};
      if (bits[0] == bits[1])
        continue;
      snprintf(what, sizeof what, "%s.%s[%u]", table->name, column->name, row);
      for (size_t side = 0; side < 2; side++)
        if (column->type == COLUMN_FLOAT)
          snprintf(texts[side], sizeof texts[side], "%.9g", (double)bits_float(bits[side]));
        else
          *column_print(texts[side], column, bits[side]) = 0;
      report(verifier, stage, what, texts[0], texts[1]);
      return false;
    }
  return true;
}

// In the order of the chain, so that the first difference is the cause of the others.
static void compare(void *context, size_t index, const Result *ours) {
  static const struct {
    const char *stage;
    size_t table;
  } order[] = {{"unpack", TABLE_notes},
               {"hit", TABLE_hits},
               {"seed", TABLE_track_hits},
               {"fit", TABLE_tracks},
               {"vertex", TABLE_vertices}};
  (void)index;
  Verifier *verifier = context;
  const Summary *a = &ours->summary, *b = &verifier->theirs->summary;
  const char *stage = reason_stage(a->reason ? a->reason : b->reason);
  if (a->reason != b->reason || a->status != b->status) {
    report(verifier, stage, "the outcome", a->reason ? reason_name(a->reason) : status_name(a->status),
           b->reason ? reason_name(b->reason) : status_name(b->status));
    return;
  }
  bool same = same_count(verifier, stage, "the error's value", a->value, b->value) &&
              same_count(verifier, stage, "its limit", a->limit, b->limit) &&
              same_count(verifier, "unpack", "the number of fragments", a->fragments, b->fragments) &&
              same_count(verifier, "unpack", "the number of pixels", a->pixels, b->pixels);
  for (size_t i = 0; same && i < COUNT_OF(order); i++)
    same = same_table(verifier, order[i].stage, &result_tables[order[i].table], ours);
}

static void check_event(void *context, size_t index, const Result *theirs) {
  Verifier *verifier = context;
  verifier->theirs = theirs;
  Error unused; // a CPU back end cannot fail
  if (!verifier->differ)
    verifier->cpu->run(verifier->cpu, &verifier->inputs[index], 1, compare, verifier, &unused);
  verifier->deliver(verifier->context, index, theirs);
}

static bool run_both(Backend *backend, const Input *inputs, size_t count, Deliver deliver, void *context,
                     Error *error) {
  Verifier *verifier = (Verifier *)backend;
  verifier->inputs = inputs;
  verifier->deliver = deliver;
  verifier->context = context;
  return verifier->other->run(verifier->other, inputs, count, check_event, verifier, error);
}

// Only here, behind the decoder, is the event's number known.
static void count_event(void *context, size_t index, const Result *result) {
  Verifier *verifier = context;
  verifier->events++;
  if (verifier->differ || !verifier->difference[0])
    return;
  verifier->differ = true;
  printf("event %lu, %s\n", feed_id(verifier->feed, index).event + result->frame.index, verifier->difference);
}

static bool open_backends(Verifier *verifier, Options *options, const Detector *detector, Error *error) {
  if (!isa_resolve(&options->engine.isa, error) ||
      !(verifier->cpu = cpu_open(detector, options->engine.isa, error)))
    return false;
  verifier->names[0] = isa_names[options->engine.isa];
  if (options->against != ISA_AUTO) {
    verifier->names[1] = isa_names[options->against];
    return (verifier->other = cpu_open(detector, options->against, error));
  }
  options->engine.gpu.streams = 1;
  if (gpu_count(error) == 0 || !(verifier->gpu = gpu_open(0, detector, options->engine.gpu, error)))
    return false;
  verifier->names[1] = gpu_name(verifier->gpu);
  return (verifier->other = gpu_stream(verifier->gpu, 0));
}

static int verify(Verifier *verifier, Options *options, const Detector *detector, Error *error) {
  if (!open_backends(verifier, options, detector, error))
    return exit_with(EX_UNAVAILABLE, error);
  verifier->both =
      (Backend){.run = run_both, .detector = detector, .best_batch = verifier->other->best_batch};
  if (!frames_run(&verifier->both, verifier->feed->inputs, verifier->feed->input_count, count_event, verifier,
                  error))
    return exit_with(EX_UNAVAILABLE, error);
  if (!verifier->differ)
    printf("%lu events give the same bytes on %s and %s\n", verifier->events, verifier->names[0],
           verifier->names[1]);
  return verifier->differ ? EXIT_DIFFERENT : EX_OK;
}

int command_verify(Options *options) {
  Error error;
  Detector *detector =
      catalog_load_one(options->detector, options->conditions, options->run, options->lumisection, &error);
  if (!detector)
    return exit_with(EX_CONFIG, &error);
  Feed feed;
  Verifier verifier = {.feed = &feed};
  int status = feed_load(&feed, options, PRODUCT_ALL, &error) ? verify(&verifier, options, detector, &error)
                                                              : exit_with(EX_DATAERR, &error);
  if (verifier.other)
    verifier.other->close(verifier.other);
  if (verifier.cpu)
    verifier.cpu->close(verifier.cpu);
  if (verifier.gpu)
    gpu_close(verifier.gpu);
  feed_free(&feed);
  free(detector);
  return status;
}
