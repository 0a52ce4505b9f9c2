// The chain as a sequence of stages. A CPU runs them all on one event; a GPU launches each as a kernel over a
// batch, with a block for each event.
#ifndef RECO_STAGES_H
#define RECO_STAGES_H

#include "reco/chain.h"
#include "reco/clean.h"
#include "reco/cluster.h"
#include "reco/hit.h"
#include "reco/publish.h"
#include "reco/schedule.h"
#include "reco/seed_vertex.h"
#include "reco/shadow.h"
#include "reco/twins.h"
#include "reco/unpack_cms.h"
#include "reco/unpack_pixels.h"

RECO_FN void stage_unpack(Event *event, Step step) {
  (void)step;
  if (event->format != FORMAT_CMS_RAW)
    event->progress.items = pixels_unpack(event);
  else if (event->detector->readout == READOUT_CMS)
    event->progress.items = cms_unpack(event);
  else
    event->progress.summary = summary_error(REASON_WRONG_FORMAT, event->format, 0);
  if (event->format != FORMAT_ITEMS) // a decoder has masked those
    event->progress.items = pixels_mask(event, event->progress.items);
}

RECO_FN void stage_cluster(Event *event, Step step) {
  (void)step;
  event->progress.items = cluster_pixels(event, event->progress.items);
}

RECO_FN void stage_hit(Event *event, Step step) {
  (void)step;
  if (event->detector->is_binary)
    hits_make(event, event->progress.items, true);
  else
    hits_make(event, event->progress.items, false);
}

// A pass that finds vertices moves the centre, so the index is built again after it.
RECO_FN void stage_index(Event *event, Step step) {
  const Pass *first = &event->detector->passes[0];
  if (step.pass == 1 && first->finds_vertices)
    seed_vertices_find(event, first->tip);
  if (event_failed(event))
    return;
  if (step.pass <= first->finds_vertices)
    index_build(event, step.pass < first->finds_vertices ? event->detector->seeding_layers : UINT32_MAX);
  bool has_shadows = step.pass == first->finds_vertices && event->detector->shadow_layers;
  if (has_shadows)
    shadows_find(event);
  if (has_shadows || step.pass > first->finds_vertices)
    index_hide_used(event);
}

RECO_FN void stage_seed(Event *event, Step step) {
  chains_find(event, step.pass);
}

// Triplets wait until every pass has had its longer chains, and the vertices are known.
RECO_FN void stage_fit(Event *event, Step step) {
  Progress *progress = &event->progress;
  bool triplets = step.pass == event->detector->pass_count;
  const Pass *pass = &event->detector->passes[triplets ? 0 : step.pass];
  uint32_t least = triplets ? 3 : max_u32(pass->least_hits, 4);
  for (uint32_t length = triplets ? 3 : progress->longest_chain; length >= least && !event_failed(event);
       length--)
    clean_choose(event, triplets ? 0 : progress->pass_first_chain, length);
  if (!triplets && !pass->finds_vertices && pass->least_hits > 3)
    progress->chains = progress->pass_first_chain;
  if (step.pass + 1 == event->detector->pass_count)
    overlaps_refit(event);
}

RECO_FN void stage_vertex(Event *event, Step step) {
  bool last = step.pass == event->detector->pass_count; // the first time, triplets only need rough positions
  if (last)
    twins_drop(event);
  if (last || event->progress.chains > 0)
    vertices_find(event, last ? event->memory->kept_tracks : NULL, last ? VERTEX_FIT_ROUNDS : 1);
}

RECO_FN void stage_publish(Event *event, Step step) {
  (void)step;
  publish_tracks(event);
  publish_vertices(event);
  publish_module_numbers(event);
}

// Takes up an event where the step before left it. False if the step has nothing to do.
RECO_FN bool stage_enter(Event *event, Step step) {
  if (step.stage == STAGE_UNPACK) {
    memset(&event->progress, 0, sizeof event->progress);
    event->progress.summary.status = STATUS_OK;
  } else {
    event->progress = *event->memory->progress;
  }
  // Without a field there is no momentum to cut on or to scatter by: an event has hits, and no tracks.
  bool has_tracks =
      event->progress.summary.hits >= 3 && fabsf(event->detector->tracking.field_tesla) >= LEAST_FIELD_TESLA;
  return !event_failed(event) && (has_tracks || step.stage < STAGE_INDEX || step.stage == STAGE_PUBLISH);
}

RECO_FN void stage_leave(const Event *event) {
  block_barrier(); // every thread has read the old progress, and is done with the block's scratch memory
  if (once_per_block())
    *event->memory->progress = event->progress;
}

#endif
