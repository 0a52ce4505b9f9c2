// What the dashboard draws: sums over recent samples, and a picture of one. Each part is served as an array
// of 32-bit words, which costs the loop no more than a copy. dashboard/data.js reads them.
#ifndef SERVICE_VIEW_H
#define SERVICE_VIEW_H

#include "base/buffer.h"
#include "service/batch.h"
#include "service/sample.h"

// A zeroed one is fresh.
typedef struct {
  const Ticket *sampled;
  uint64_t counts_due_ns, picture_due_ns, window_start_ns;
  uint32_t module_count; // and max_zip: of the detector that the counts belong to
  float max_zip;
  Counts window, earlier_window;
  Picture picture;
} View;

// Makes a ticket that is about to be sent the sampled one, if it is time for that.
void view_offer(View *view, Ticket *ticket, uint64_t now_ns);

// Takes the sample, once the sampled ticket has ended.
void view_collect(View *view, Sample *sample);

// For each module: its number, layer, and whether it is on a disk and masked; then its centre, and half of
// each side, as vectors.
void view_modules(const struct Daemon *daemon, Buffer *words);

// max_zip; then Counts, up to the last module.
void view_counts(const struct Daemon *daemon, Buffer *words);

// A Picture, with each array cut to its count.
void view_picture(const struct Daemon *daemon, Buffer *words);

#endif
