// The helix fit, with multiple scattering, on all of a chain's hits. It fits the small residuals from a
// reference helix through three of them, which keeps it well conditioned in float. Two Kalman filters of a
// value and a slope run from the outermost hit inwards, one across the circle and one in z. The first also
// filters what a change of curvature would look like, so that the curvature comes from a single regression at
// the end.
#ifndef RECO_FIT_H
#define RECO_FIT_H

#include "reco/passage.h"
#include "reco/triplet.h"

// A circle by its point nearest to the beam, which lies `offset` to the left of the beam as seen along the
// direction (tx, ty). The curvature is positive for a left turn.
typedef struct {
  float tx, ty, offset, curvature;
} Circle;

RECO_FN Circle circle_through(Measurement a, Measurement b, Measurement c) {
  float abx = b.x - a.x, aby = b.y - a.y, bcx = c.x - b.x, bcy = c.y - b.y, acx = c.x - a.x, acy = c.y - a.y;
  float chord = sqrtf(acx * acx + acy * acy), inverse_chord = 1.0f / chord;
  float sine = (abx * bcy - aby * bcx) / sqrtf((abx * abx + aby * aby) * (bcx * bcx + bcy * bcy));
  float cosine = sqrtf(1.0f - sine * sine), curvature = 2.0f * sine * inverse_chord;
  // The left normal at a; and curvature x centre, which points along the left normal at the nearest point.
  float nx = (acx * sine - acy * cosine) * inverse_chord, ny = (acx * cosine + acy * sine) * inverse_chord;
  float wx = curvature * a.x + nx, wy = curvature * a.y + ny, w = sqrtf(wx * wx + wy * wy),
        inverse_w = 1.0f / w;
  Circle circle = {wy * inverse_w, -wx * inverse_w,
                   (curvature * (a.x * a.x + a.y * a.y) + 2.0f * (a.x * nx + a.y * ny)) / (w + 1.0f),
                   curvature};
  return circle;
}

// A hit as seen from the reference circle. A change of the circle moves `across` by a sum of 1, `ahead` and
// `sag`.
typedef struct {
  float arc, across; // along the circle, and to its left
  float ahead, sag;  // along its tangent at the beam; and half the square of the chord from there
  float cosine;      // of the angle by which it has turned
  float tx, ty;      // its direction at the hit
} Projection;

RECO_FN Projection circle_project(Circle circle, Measurement hit) {
  float ahead = hit.x * circle.tx + hit.y * circle.ty,
        left = hit.y * circle.tx - hit.x * circle.ty - circle.offset;
  float chord2 = ahead * ahead + left * left;
  float cosine = 1.0f - circle.curvature * left, sine = circle.curvature * ahead;
  Projection projection = {arc_length(sqrtf(chord2), circle.curvature),
                           left - 0.5f * circle.curvature * chord2,
                           ahead,
                           0.5f * chord2,
                           cosine,
                           circle.tx * cosine - circle.ty * sine,
                           circle.ty * cosine + circle.tx * sine};
  return projection;
}

// What is the same for all fits of an event.
typedef struct {
  float inv_pt_per_curvature, alignment2;
  float centre[2], beam_slopes[2];
  float shape_offset, shape_error, shape_cost; // the first two in columns
} FitContext;

// How the track meets a hit's sensor.
typedef struct {
  float var_across, var_z; // the hit's errors, slid along the track
  float material;          // along the path
  float misfit;            // by how many columns the cluster is longer than the path explains
} Incidence;

// A cluster is a little longer than the path's shadow. Where it is not, because it has merged, broken or met
// the module's edge, its centre is off by up to half the difference.
RECO_FN Incidence hit_incidence(Measurement hit, ModuleFrame frame, Projection at, float cot, float secant,
                                FitContext context) {
  const float *u = frame.u, *v = frame.v;
  float u_ahead = at.tx * u[0] + at.ty * u[1], v_ahead = at.tx * v[0] + at.ty * v[1];
  float u_left = at.tx * u[1] - at.ty * u[0], v_left = at.tx * v[1] - at.ty * v[0];
  float u_up = u[2] - cot * u_ahead, v_up = v[2] - cot * v_ahead;
  // (tx, ty, cot) . (u x v), kept from zero for a track that grazes the sensor
  float inverse_normal = 1.0f / max_f(fabsf(u_left * v_up - v_left * u_up), 0.05f * secant);
  float shadow = frame.thickness * fabsf(v_ahead + cot * v[2]) * inverse_normal * (1.0f / hit.pitch);
  float misfit = fabsf(hit.columns) - shadow - context.shape_offset;
  float var_u = hit.var_u + context.alignment2;
  float var_v = hit.var_v + context.alignment2 +
                square(0.5f * hit.pitch * max_f(fabsf(misfit) - context.shape_error, 0.0f));
  Incidence incidence = {var_u * square(u_left) + var_v * square(v_left),
                         var_u * square(u_up) + var_v * square(v_up),
                         bits_float(hit.module_and_material & 0xffff0000) * secant * inverse_normal,
                         hit.columns < 0.0f ? max_f(misfit, 0.0f) : misfit};
  return incidence;
}

typedef struct {
  Circle circle;
  float zip, cot, secant;
  // Per radiation length, the variance of the azimuth is (0.0136 / (beta pT))^2; that of cot theta is
  // secant^2 times as much.
  float kink;
  float hole_r, hole_kink; // the layers that it crosses between hits, as one
} Reference;

// A value and its slope along the track, and their covariance.
typedef struct {
  float value, slope;
} Drift;

typedef struct {
  float value, cross, slope;
} Spread;

typedef struct {
  float ahead, arc;      // where it stands
  Drift across, sag, up; // `up` is in z
  Spread across_spread, up_spread;
  float across2, across_sag, sag2, up2; // weighted sums over the residuals
  float shape_cost;
} Filter;

RECO_FN Reference reference_along(Circle circle, Measurement first, Measurement last, Material between,
                                  FitContext context) {
  float first_arc = circle_project(circle, first).arc,
        cot = (last.z - first.z) / (circle_project(circle, last).arc - first_arc);
  float secant2 = 1.0f + cot * cot, inv_pt2 = square(circle.curvature * context.inv_pt_per_curvature);
  float kink = square(SCATTERING_GEV) * inv_pt2 * (1.0f + square(PION_MASS_GEV) * inv_pt2 / secant2);
  Reference reference = {circle,
                         first.z - cot * first_arc,
                         cot,
                         sqrtf(secant2),
                         kink,
                         between.r / max_f(between.sum, 1e-9f),
                         kink * between.sum};
  return reference;
}

// At the outermost hit, before it is taken in. The slopes' variances are some thousand times what the hits
// will leave: wide enough to say nothing, and narrow enough for float.
RECO_FN Filter filter_start(Reference reference, Measurement last) {
  Projection at = circle_project(reference.circle, last);
  float slope2 = 100.0f * reference.kink + 5e3f * (last.var_u + last.var_v) / at.sag,
        secant2 = square(reference.secant);
  Filter filter = {at.ahead,
                   at.arc,
                   {0.0f, 0.0f},
                   {at.sag, at.ahead},
                   {0.0f, 0.0f},
                   {1.0f, 0.0f, slope2},
                   {secant2, 0.0f, slope2 * secant2},
                   0.0f,
                   0.0f,
                   0.0f,
                   0.0f,
                   0.0f};
  return filter;
}

// Moves by `step`, with a kink of variance `kink` at `lever` before its end.
RECO_FN Spread spread_move(Spread spread, float step, float kink, float lever) {
  float cross = spread.cross + step * spread.slope;
  Spread moved = {spread.value + step * (spread.cross + cross) + kink * lever * lever, cross + kink * lever,
                  spread.slope + kink};
  return moved;
}

// Takes in a measurement of that variance, and then a kink. `weight` is 1 / (the sum of both variances).
RECO_FN Spread spread_measure(Spread spread, float variance, float weight, float kink) {
  Spread after = {spread.value * weight * variance, spread.cross * weight * variance,
                  spread.slope - spread.cross * weight * spread.cross + kink};
  return after;
}

// Moves by `step` and takes in a measurement. Returns the residual before it did.
RECO_FN float drift_measure(Drift *drift, float step, float measured, Spread spread, float weight) {
  float predicted = drift->value + step * drift->slope, residual = measured - predicted;
  drift->value = predicted + spread.value * weight * residual;
  drift->slope += spread.cross * weight * residual;
  return residual;
}

// A hit as the filter takes it.
typedef struct {
  float ahead, arc, across, sag, up;
  float var_across, var_up, kink, across_kink, shape_cost;
} Station;

RECO_FN Station station_at(Projection at, Reference reference, Measurement hit, ModuleFrame frame,
                           FitContext context) {
  Incidence incidence = hit_incidence(hit, frame, at, reference.cot, reference.secant, context);
  float kink = reference.kink * incidence.material;
  // A step along the tangent is shorter than the arc by the cosine, so a kink counts for more.
  Station station = {at.ahead,
                     at.arc,
                     at.across,
                     at.sag,
                     hit.z - (reference.zip + reference.cot * at.arc),
                     incidence.var_across,
                     incidence.var_z,
                     kink,
                     kink * (2.0f - square(at.cosine)),
                     min_f(square(incidence.misfit * (1.0f / context.shape_error)), context.shape_cost)};
  return station;
}

RECO_FN void filter_take(Filter *filter, Reference reference, Station at) {
  float secant2 = square(reference.secant);
  float lever = at.arc - reference.hole_r,
        hole = ((lever <= 0.0f) & (filter->arc > reference.hole_r)) ? reference.hole_kink : 0.0f;
  float step = at.ahead - filter->ahead, arc_step = at.arc - filter->arc;
  Spread across = spread_move(filter->across_spread, step, hole, lever),
         up = spread_move(filter->up_spread, arc_step, hole * secant2, lever);
  float across_weight = 1.0f / (across.value + at.var_across), up_weight = 1.0f / (up.value + at.var_up);
  float off = drift_measure(&filter->across, step, at.across, across, across_weight);
  float off_sag = drift_measure(&filter->sag, step, at.sag, across, across_weight);
  float off_up = drift_measure(&filter->up, arc_step, at.up, up, up_weight);
  filter->across2 += off * across_weight * off;
  filter->across_sag += off * across_weight * off_sag;
  filter->sag2 += off_sag * across_weight * off_sag;
  filter->up2 += off_up * up_weight * off_up;
  filter->across_spread = spread_measure(across, at.var_across, across_weight, at.across_kink);
  filter->up_spread = spread_measure(up, at.var_up, up_weight, at.kink * secant2);
  filter->ahead = at.ahead;
  filter->arc = at.arc;
  filter->shape_cost += at.shape_cost;
}

// The helix at the beam, from the filter at the innermost hit. `before` only widens its errors, since kinks
// there cannot be measured. The score is the clusters' shape cost.
RECO_FN Fit filter_finish(Filter filter, Reference reference, Material before, FitContext context) {
  Circle circle = reference.circle;
  float var_bend = 1.0f / filter.sag2, bend = filter.across_sag * var_bend,
        to_inv_pt = context.inv_pt_per_curvature;
  float sag_offset = filter.sag.value - filter.ahead * filter.sag.slope, sag_slope = filter.sag.slope;
  Spread across = spread_move(filter.across_spread, -filter.ahead, 0.0f, 0.0f),
         up = spread_move(filter.up_spread, -filter.arc, 0.0f, 0.0f);
  float angle = reference.kink * before.sum, lever = reference.kink * before.r,
        shift = reference.kink * before.r2, secant2 = square(reference.secant);
  Fit fit;
  fit.chi2 = fabsf(filter.across2 - bend * filter.across_sag) + filter.up2;
  fit.phi = wrap_angle(angle_of(circle.ty, circle.tx) + (filter.across.slope - bend * sag_slope));
  fit.tip = -(circle.offset + (filter.across.value - filter.ahead * filter.across.slope - bend * sag_offset));
  fit.inv_pt = (circle.curvature + bend) * to_inv_pt;
  fit.zip = reference.zip + (filter.up.value - filter.arc * filter.up.slope);
  fit.cot_theta = reference.cot + filter.up.slope;
  // At the track's z, the collisions are off the spot.
  float beam_x = context.centre[0] + context.beam_slopes[0] * fit.zip,
        beam_y = context.centre[1] + context.beam_slopes[1] * fit.zip;
  fit.tip -= beam_x * circle.ty - beam_y * circle.tx;
  fit.zip += reference.cot * (beam_x * circle.tx + beam_y * circle.ty);
  fit.var_tip = across.value + square(sag_offset) * var_bend + shift;
  fit.var_phi = across.slope + square(sag_slope) * var_bend + angle;
  fit.var_inv_pt = var_bend * square(to_inv_pt);
  fit.cov_phi_tip = lever - (across.cross + sag_offset * sag_slope * var_bend);
  fit.cov_tip_inv_pt = sag_offset * var_bend * to_inv_pt;
  fit.cov_phi_inv_pt = -sag_slope * var_bend * to_inv_pt;
  fit.var_zip = up.value + shift * secant2;
  fit.var_cot_theta = up.slope + angle * secant2;
  fit.cov_cot_theta_zip = up.cross - lever * secant2;
  fit.score = filter.shape_cost;
  return fit;
}

#endif
