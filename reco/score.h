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

// A group of candidates, as far as their fit has come.
typedef struct {
  Passages passages;
  LANES_ROWS(Measurement, hits[3]);
  LANES_ROWS(ModuleFrame, frames);
  LANES_ROWS(Circle, circles);
  LANES_ROWS(Reference, references);
  LANES_ROWS(Projection, projections);
  LANES_ROWS(Station, stations);
  LANES_ROWS(Filter, filters);
} FitGroup;

// The candidates from `first` on.
typedef struct {
  const Event *event;
  Candidates candidates;
  FitContext context;
  uint32_t first, left;
} FitPack;

#define FOR_FITS(g, lane) \
  FOR_PACK (g, pack.left) \
    FOR_LANES (lane)
#define FIT_RECORD(Type, name, rows) LANE_RECORD(Type, name, groups[g].rows, lane)

// Reads hit k of each candidate into one of the groups' three places.
RECO_FN void pack_gather(FitPack pack, FitGroup *groups, int place, uint32_t k) {
  FOR_PACK (g, pack.left)
    LANES_GATHER(groups[g].hits[place], pack.event->memory->measurements,
                 candidate_hit(pack.candidates, pack.first, k) + g * LANES, pack.left - (uint32_t)g * LANES);
}

// Leaves the innermost, the middle and the outermost hits in the three places.
RECO_FN void pack_start(FitPack pack, FitGroup *groups) {
  const Detector *detector = pack.event->detector;
  const uint32_t *layers = pack.candidates.layers + pack.first;
  float pipe_radius = detector->tracking.pipe_radius, pipe_material = detector->tracking.pipe_material;
  FOR_UNROLLED (place, 3)
    pack_gather(pack, groups, place, ((uint32_t)place * (pack.candidates.length - 1) + 1) / 2);
  FOR_FITS (g, lane) {
    FIT_RECORD(Measurement, inner, hits[0]);
    FIT_RECORD(Measurement, outer, hits[2]);
    passage_start(&groups[g].passages, lane, inner, outer, layers[g * LANES + lane], pipe_radius,
                  pipe_material);
  }
  if (detector->dead_layers)
    FOR_FITS (g, lane) {
      FIT_RECORD(Measurement, inner, hits[0]);
      FIT_RECORD(Measurement, outer, hits[2]);
      passage_aim(&groups[g].passages, lane, inner, outer);
    }
  FOR_PACK (g, pack.left)
    passages_cross(&groups[g].passages, detector);
  FOR_FITS (g, lane) {
    FIT_RECORD(Measurement, inner, hits[0]);
    FIT_RECORD(Measurement, middle, hits[1]);
    FIT_RECORD(Measurement, outer, hits[2]);
    Circle circle = circle_through(inner, middle, outer);
    LANE_STORE(groups[g].circles, lane, circle);
  }
  FOR_FITS (g, lane) {
    FIT_RECORD(Measurement, inner, hits[0]);
    FIT_RECORD(Measurement, outer, hits[2]);
    FIT_RECORD(Circle, circle, circles);
    const Passages *passages = &groups[g].passages;
    Material between = {passages->inside[0][lane] - passages->before[0][lane],
                        passages->inside[1][lane] - passages->before[1][lane], 0.0f};
    Reference reference = reference_along(circle, inner, outer, between, pack.context);
    Filter filter = filter_start(reference, outer);
    LANE_STORE(groups[g].references, lane, reference);
    LANE_STORE(groups[g].filters, lane, filter);
  }
}

// Takes in the hits that lie in the last place.
RECO_FN void pack_take(FitPack pack, FitGroup *groups) {
  FOR_PACK (g, pack.left) {
    uint32_t modules[LANES];
    FOR_LANES (lane) {
      FIT_RECORD(Measurement, hit, hits[2]);
      modules[lane] = measurement_module(hit);
    }
    LANES_GATHER(groups[g].frames, detector_modules(pack.event->detector), modules, LANES);
  }
  FOR_FITS (g, lane) {
    FIT_RECORD(Measurement, hit, hits[2]);
    FIT_RECORD(Circle, circle, circles);
    Projection at = circle_project(circle, hit);
    LANE_STORE(groups[g].projections, lane, at);
  }
  FOR_FITS (g, lane) {
    FIT_RECORD(Measurement, hit, hits[2]);
    FIT_RECORD(ModuleFrame, frame, frames);
    FIT_RECORD(Reference, reference, references);
    FIT_RECORD(Projection, at, projections);
    Station station = station_at(at, reference, hit, frame, pack.context);
    LANE_STORE(groups[g].stations, lane, station);
  }
  FOR_FITS (g, lane) {
    FIT_RECORD(Reference, reference, references);
    FIT_RECORD(Station, station, stations);
    FIT_RECORD(Filter, filter, filters);
    filter_take(&filter, reference, station);
    LANE_STORE(groups[g].filters, lane, filter);
  }
}

RECO_FN void pack_finish(FitPack pack, FitGroup *groups) {
  Tracking tracking = pack.event->detector->tracking;
  float hits = (float)pack.candidates.length;
  // True tracks grow in number as the hits do, and chains of n hits that arise by chance as their n-th power.
  float crowding = tracking.crowd_cost * (hits - 1.0f) *
                   log_of(max_f((float)pack.event->progress.summary.hits / tracking.usual_hits, 1.0f));
  TrackCuts cuts = pack.candidates.length == 3 ? tracking.triplets : tracking.tracks;
  FOR_PACK (g, pack.left) {
    const Passages *passages = &groups[g].passages;
    LANES_ROWS(Fit, fit_rows);
    FOR_LANES (lane) {
      FIT_RECORD(Reference, reference, references);
      FIT_RECORD(Filter, filter, filters);
      Material before = {passages->before[0][lane], passages->before[1][lane], passages->before[2][lane]};
      Fit fit = filter_finish(filter, reference, before, pack.context);
      float score = crowding + score_of(fit, hits, passages->holes[lane],
                                        passages->missed[lane] > passages->holes[lane], tracking);
      fit.score =
          (fit_passes(fit, hits, cuts, tracking.max_zip) & (score <= tracking.max_scores[QUALITY_LOOSE]))
              ? score
              : SCORE_REJECTED;
      LANE_STORE(fit_rows, lane, fit);
    }
    LANES_SCATTER(fit_rows, pack.event->memory->fits + pack.first + g * LANES);
  }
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
  FOR_PACKS (first, candidates.count) {
    FitPack pack = {event, candidates, context, (uint32_t)first, candidates.count - (uint32_t)first};
    FitGroup groups[PACK_GROUPS];
    pack_start(pack, groups);
    for (uint32_t k = candidates.length; k-- > 0;) {
      if (k + 1 < candidates.length)
        pack_gather(pack, groups, 2, k);
      pack_take(pack, groups);
    }
    pack_finish(pack, groups);
  }
  block_barrier(); // other threads read the fits
}

#endif
