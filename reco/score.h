// Fits chains and gives each one score, in units of chi2: the lower, the likelier it is a real track.
#ifndef RECO_SCORE_H
#define RECO_SCORE_H

#include "reco/fit.h"

#define SCORE_REJECTED 1e30f

RECO_FN bool is_variance(float variance) {
  return (variance > 0.0f) & (variance < 1e6f);
}

// Every test is false for NaN, so a fit that passes has finite parameters and positive variances.
RECO_FN bool fit_passes(Fit fit, float hits, TrackCuts cuts, float max_zip) {
  return (fabsf(fit.inv_pt) * cuts.min_pt <= 1.0f) & (fabsf(fit.tip) <= cuts.max_tip) &
         (fabsf(fit.zip) <= max_zip) & (fabsf(fit.phi) <= PI_F) & (fabsf(fit.cot_theta) < 1e3f) &
         (fit.chi2 <= cuts.max_chi2_ndof * (2.0f * hits - 5.0f)) & is_variance(fit.var_phi) &
         is_variance(fit.var_tip) & is_variance(fit.var_inv_pt) & is_variance(fit.var_cot_theta) &
         is_variance(fit.var_zip);
}

// A soft track has wider windows, in which chance finds more hits.
RECO_FN float score_of(Fit fit, float hits, float holes, bool ends_early, Tracking tracking) {
  return fit.score + fit.chi2 - tracking.hit_gain * (hits - 3.0f) + tracking.hole_cost * holes +
         (ends_early ? tracking.end_cost : 0.0f) +
         min_f(square(fit.tip) / fit.var_tip, tracking.displaced_cost) +
         tracking.soft_cost * max_f(fabsf(fit.inv_pt) - 1.0f, 0.0f);
}

// Chains of one length that are to be fitted. Hit k of candidate i is hits[k * count + i].
typedef struct {
  uint32_t count, length;
  uint32_t *hits, *layers;
} Candidates;

RECO_FN uint32_t *candidate_hit(Candidates candidates, uint32_t i, uint32_t k) {
  return candidates.hits + (size_t)k * candidates.count + i;
}

// One group of candidates, as far as their fit has come.
typedef struct {
  Passages passages;
  LANES_ROWS(Reference, references);
  LANES_ROWS(Filter, filters);
} FitGroup;

#define GATHER_HITS(rows, k)                                                           \
  LANES_GATHER(rows, event->memory->measurements, candidate_hit(candidates, first, k), \
               candidates.count - first)

RECO_FN void group_start(const Event *event, FitGroup *group, Candidates candidates, uint32_t first,
                         FitContext context) {
  const Detector *detector = event->detector;
  Passages *passages = &group->passages;
  float pipe_radius = detector->tracking.pipe_radius, pipe_material = detector->tracking.pipe_material;
  LANES_ROWS(Measurement, inner_rows);
  LANES_ROWS(Measurement, middle_rows);
  LANES_ROWS(Measurement, outer_rows);
  GATHER_HITS(inner_rows, 0);
  GATHER_HITS(middle_rows, candidates.length / 2);
  GATHER_HITS(outer_rows, candidates.length - 1);
  FOR_LANES (lane) {
    LANE_RECORD(Measurement, inner, inner_rows, lane);
    LANE_RECORD(Measurement, outer, outer_rows, lane);
    passage_start(passages, lane, inner, outer, candidates.layers[first + lane], pipe_radius, pipe_material);
  }
  if (detector->dead_layers)
    FOR_LANES (lane) {
      LANE_RECORD(Measurement, inner, inner_rows, lane);
      LANE_RECORD(Measurement, outer, outer_rows, lane);
      passage_aim(passages, lane, inner, outer);
    }
  passages_cross(passages, detector);
  FOR_LANES (lane) {
    LANE_RECORD(Measurement, inner, inner_rows, lane);
    LANE_RECORD(Measurement, middle, middle_rows, lane);
    LANE_RECORD(Measurement, outer, outer_rows, lane);
    Material between = {passages->inside[0][lane] - passages->before[0][lane],
                        passages->inside[1][lane] - passages->before[1][lane], 0.0f};
    Reference reference = reference_through(inner, middle, outer, between, context);
    Filter filter = filter_start(reference, outer);
    LANE_STORE(group->references, lane, reference);
    LANE_STORE(group->filters, lane, filter);
  }
}

RECO_FN void group_take(const Event *event, FitGroup *group, Candidates candidates, uint32_t first,
                        uint32_t k, FitContext context) {
  LANES_ROWS(Measurement, hit_rows);
  LANES_ROWS(ModuleFrame, frame_rows);
  uint32_t modules[LANES];
  GATHER_HITS(hit_rows, k);
  FOR_LANES (lane) {
    LANE_RECORD(Measurement, hit, hit_rows, lane);
    modules[lane] = measurement_module(hit);
  }
  LANES_GATHER(frame_rows, detector_modules(event->detector), modules, LANES);
  FOR_LANES (lane) {
    LANE_RECORD(Measurement, hit, hit_rows, lane);
    LANE_RECORD(ModuleFrame, frame, frame_rows, lane);
    LANE_RECORD(Reference, reference, group->references, lane);
    LANE_RECORD(Filter, filter, group->filters, lane);
    filter_take(&filter, reference, hit, frame, context);
    LANE_STORE(group->filters, lane, filter);
  }
}

RECO_FN void group_finish(const Event *event, FitGroup *group, uint32_t length, FitContext context,
                          Fit *fits) {
  Tracking tracking = event->detector->tracking;
  TrackCuts cuts = length == 3 ? tracking.triplets : tracking.tracks;
  const Passages *passages = &group->passages;
  LANES_ROWS(Fit, fit_rows);
  FOR_LANES (lane) {
    LANE_RECORD(Reference, reference, group->references, lane);
    LANE_RECORD(Filter, filter, group->filters, lane);
    Material before = {passages->before[0][lane], passages->before[1][lane], passages->before[2][lane]};
    Fit fit = filter_finish(filter, reference, before, context);
    float score = score_of(fit, (float)length, passages->holes[lane],
                           passages->missed[lane] > passages->holes[lane], tracking);
    fit.score = (fit_passes(fit, (float)length, cuts, tracking.max_zip) &
                 (score <= tracking.max_scores[QUALITY_LOOSE]))
                    ? score
                    : SCORE_REJECTED;
    LANE_STORE(fit_rows, lane, fit);
  }
  LANES_SCATTER(fit_rows, fits);
}

// Fills memory->fits.
RECO_FN void score_candidates(const Event *event, Candidates candidates) {
  const Detector *detector = event->detector;
  const Tracking *tracking = &detector->tracking;
  FitContext context = {-1.0f / tracking->curvature_per_inv_pt,
                        square(tracking->alignment_error),
                        {event->progress.centre[0], event->progress.centre[1]},
                        {detector->beam_slopes[0], detector->beam_slopes[1]},
                        tracking->shape_offset,
                        tracking->shape_error,
                        tracking->shape_cost};
  block_barrier(); // other threads wrote the candidates
  FOR_GROUPS (first, candidates.count) {
    FitGroup group;
    group_start(event, &group, candidates, (uint32_t)first, context);
    for (uint32_t k = candidates.length; k-- > 0;)
      group_take(event, &group, candidates, (uint32_t)first, k, context);
    group_finish(event, &group, candidates.length, context, event->memory->fits + first);
  }
  block_barrier(); // other threads read the fits
}

#endif
