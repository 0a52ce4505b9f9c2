// Fits chains and gives each one score, in units of chi2: the lower, the likelier it is a real track.
#ifndef RECO_SCORE_H
#define RECO_SCORE_H

#include "reco/fit.h"

#define SCORE_REJECTED 1e30f

RECO_FN bool is_variance(float variance) {
  return (variance > 0.0f) & (variance < 1e6f);
}

// Every test is false for NaN, so a fit that passes has finite parameters and positive variances.
RECO_FN bool fit_passes(Fit fit, int n, TrackCuts cuts, float max_zip) {
  return (fabsf(fit.inv_pt) * cuts.min_pt <= 1.0f) & (fabsf(fit.tip) <= cuts.max_tip) &
         (fabsf(fit.zip) <= max_zip) & (fabsf(fit.phi) <= PI_F) & (fabsf(fit.cot_theta) < 1e3f) &
         (fit.chi2 <= cuts.max_chi2_ndof * (float)(2 * n - 5)) & is_variance(fit.var_phi) &
         is_variance(fit.var_tip) & is_variance(fit.var_inv_pt) & is_variance(fit.var_cot_theta) &
         is_variance(fit.var_zip);
}

// A soft track has wider windows, in which chance finds more hits.
RECO_FN float score_of(Fit fit, int n, float holes, bool ends_early, Tracking tracking) {
  return fit.chi2 - tracking.hit_gain * (float)(n - 3) + tracking.hole_cost * holes +
         (ends_early ? tracking.end_cost : 0.0f) +
         min_f(square(fit.tip) / fit.var_tip, tracking.displaced_cost) +
         tracking.soft_cost * max_f(fabsf(fit.inv_pt) - 1.0f, 0.0f);
}

typedef struct {
  LANES_ROWS(Measurement, hit);
  LANES_ROWS(ModuleFrame, frame);
} HitRows;

// Reads the n hits of `count` chains, and their modules.
RECO_FN void score_load_hits(const Event *event, int n, const Chain *chains, const uint32_t *list,
                             uint32_t count, HitRows *rows) {
  LANES_ROWS(Chain, hits);
  LANES_GATHER(hits, chains, list, count);
  FOR_UNROLLED (k, n)
    LANES_GATHER(rows[k].hit, event->memory->measurements, hits[k], LANES);
  FOR_UNROLLED (k, n)
    LANES_GATHER(rows[k].frame, detector_modules(event->detector),
                 rows[k].hit[offsetof(Measurement, module) / 4], LANES);
}

RECO_FN void lane_hits(int n, HitRows *rows, size_t lane, Measurement *hits, ModuleFrame *frames) {
  FOR_UNROLLED (k, n) {
    LANE_RECORD(Measurement, hit, rows[k].hit, lane);
    LANE_RECORD(ModuleFrame, frame, rows[k].frame, lane);
    hits[k] = hit;
    frames[k] = frame;
  }
}

// Fills fits[i] for the chain list[i]; all have n hits.
RECO_FN void score_chains_of(const Event *event, int n, const Chain *chains, const uint32_t *list,
                             uint32_t count, Fit *fits) {
  const Detector *detector = event->detector;
  Tracking tracking = detector->tracking;
  TrackCuts cuts = n == 3 ? tracking.triplets : tracking.tracks;
  float pitch = detector->axes[1].pitch, slope_x = detector->beam_slopes[0],
        slope_y = detector->beam_slopes[1];
  FOR_GROUPS (first, count) {
    HitRows rows[MOST_TRACK_HITS];
    Passages passages;
    LANES_ROWS(Fit, fit_rows);
    score_load_hits(event, n, chains, list + first, count - (uint32_t)first, rows);
    FOR_LANES (lane) {
      Measurement hits[MOST_TRACK_HITS];
      ModuleFrame frames[MOST_TRACK_HITS];
      lane_hits(n, rows, lane, hits, frames);
      uint32_t layers = 0;
      FOR_UNROLLED (k, n)
        layers |= 1U << frames[k].layer;
      passage_start(&passages, lane, hits[0], hits[n - 1], layers, tracking.pipe_radius,
                    tracking.pipe_material);
    }
    if (detector->dead_layers)
      FOR_LANES (lane) {
        LANE_RECORD(Measurement, inner, rows[0].hit, lane);
        LANE_RECORD(Measurement, outer, rows[n - 1].hit, lane);
        passage_aim(&passages, lane, inner, outer);
      }
    passages_cross(&passages, detector);
    FOR_LANES (lane) {
      Measurement hits[MOST_TRACK_HITS];
      ModuleFrame frames[MOST_TRACK_HITS];
      lane_hits(n, rows, lane, hits, frames);
      FitContext context = {tracking.curvature_per_inv_pt,
                            square(tracking.alignment_error),
                            {slope_x, slope_y},
                            pitch,
                            tracking.shape_offset,
                            tracking.shape_error,
                            {passages.before[0][lane], passages.before[1][lane], passages.before[2][lane]},
                            {passages.inside[0][lane] - passages.before[0][lane],
                             passages.inside[1][lane] - passages.before[1][lane], 0.0f}};
      float misfits[MOST_TRACK_HITS];
      Fit fit = fit_helix(n, hits, frames, context, misfits);
      float score =
          score_of(fit, n, passages.holes[lane], passages.missed[lane] > passages.holes[lane], tracking);
      FOR_UNROLLED (k, n)
        score += min_f(square(misfits[k] * (1.0f / tracking.shape_error)), tracking.shape_cost);
      fit.score = (fit_passes(fit, n, cuts, tracking.max_zip) & (score <= tracking.max_scores[QUALITY_LOOSE]))
                      ? score
                      : SCORE_REJECTED;
      LANE_STORE(fit_rows, lane, fit);
    }
    LANES_SCATTER(fit_rows, fits + first);
  }
}

// The fit is compiled once for each length, so that its matrices have a fixed size.
RECO_LARGE_FN void score_chains(const Event *event, uint32_t length, const Chain *chains,
                                const uint32_t *list, uint32_t count, Fit *fits) {
  FOR_UNROLLED (n, MOST_TRACK_HITS + 1)
    if (n >= 3 && (uint32_t)n == length)
      score_chains_of(event, n, chains, list, count, fits);
  block_barrier(); // other threads read the fits
}

#endif
