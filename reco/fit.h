// The helix fit: generalised least squares with multiple scattering, on all of a chain's hits. It fits the
// small residuals from a reference helix through three of them, which keeps it well conditioned in float.
// The circle and the line of z against arc length are fitted apart.
#ifndef RECO_FIT_H
#define RECO_FIT_H

#include "reco/matrix.h"
#include "reco/passage.h"
#include "reco/triplet.h"

#define PION_MASS_GEV 0.13957f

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

// A hit as seen from the reference circle.
typedef struct {
  float arc, across; // along the circle, and to its left
  float slopes[3];   // of `across` by offset, direction and curvature
  float tx, ty;      // the circle's direction there
} Projection;

RECO_FN Projection circle_project(Circle circle, Measurement hit) {
  float ahead = hit.x * circle.tx + hit.y * circle.ty,
        left = hit.y * circle.tx - hit.x * circle.ty - circle.offset;
  float chord2 = ahead * ahead + left * left;
  float cosine = 1.0f - circle.curvature * left, sine = circle.curvature * ahead;
  Projection projection = {arc_length(sqrtf(chord2), circle.curvature),
                           left - 0.5f * circle.curvature * chord2,
                           {cosine, ahead, 0.5f * chord2},
                           circle.tx * cosine - circle.ty * sine,
                           circle.ty * cosine + circle.tx * sine};
  return projection;
}

// What a fit needs besides its hits.
typedef struct {
  float curvature_per_inv_pt, alignment2, beam_slopes[2];
  float pitch, shape_offset, shape_error; // of columns
  Material before, between;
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
  float shadow = frame.thickness * fabsf(v_ahead + cot * v[2]) * inverse_normal * (1.0f / context.pitch);
  float misfit = fabsf(hit.columns) - shadow - context.shape_offset;
  float var_u = hit.var_u + context.alignment2;
  float var_v = hit.var_v + context.alignment2 +
                square(0.5f * context.pitch * max_f(fabsf(misfit) - context.shape_error, 0.0f));
  Incidence incidence = {var_u * square(u_left) + var_v * square(v_left),
                         var_u * square(u_up) + var_v * square(v_up), hit.material * secant * inverse_normal,
                         hit.columns < 0.0f ? max_f(misfit, 0.0f) : misfit};
  return incidence;
}

// Least squares for `unknowns` parameters from n residuals. `variance` holds their covariance and is used
// up; design[p * n + i] is the slope of residual i by parameter p. Returns chi2, or NaN if it is singular.
RECO_FN float least_squares(int n, int unknowns, float *variance, float *design, float *residuals,
                            float *solution, float *covariance) {
  bool regular = cholesky_factor(n, variance);
  cholesky_whiten(n, variance, residuals);
  FOR_UNROLLED (p, unknowns)
    cholesky_whiten(n, variance, &design[(ptrdiff_t)p * n]);
  float normal[3 * 3];
  FOR_UNROLLED (p, unknowns) {
    solution[p] = dot_product(n, &design[(ptrdiff_t)p * n], residuals);
    FOR_UNROLLED (q, unknowns)
      normal[p * unknowns + q] = dot_product(n, &design[(ptrdiff_t)p * n], &design[(ptrdiff_t)q * n]);
  }
  regular &= cholesky_factor(unknowns, normal);
  cholesky_solve(unknowns, normal, solution);
  cholesky_invert(unknowns, normal, covariance);
  FOR_UNROLLED (i, n)
    FOR_UNROLLED (p, unknowns)
      residuals[i] -= solution[p] * design[p * n + i];
  return regular ? dot_product(n, residuals, residuals) : bits_float(0x7fc00000);
}

// Fits n hits. misfits[i] receives hit i's Incidence.misfit. The score is left unset.
RECO_FN Fit fit_helix(int n, const Measurement *hits, const ModuleFrame *frames, FitContext context,
                      float *misfits) {
  enum { MOST = MOST_TRACK_HITS };
  Circle circle = circle_through(hits[0], hits[n / 2], hits[n - 1]);
  Projection at[MOST];
  FOR_UNROLLED (i, n)
    at[i] = circle_project(circle, hits[i]);
  float cot = (hits[n - 1].z - hits[0].z) / (at[n - 1].arc - at[0].arc), zip = hits[0].z - cot * at[0].arc;
  float secant2 = 1.0f + cot * cot, secant = sqrtf(secant2);
  Incidence incidence[MOST];
  FOR_UNROLLED (i, n) {
    incidence[i] = hit_incidence(hits[i], frames[i], at[i], cot, secant, context);
    misfits[i] = incidence[i].misfit;
  }

  // Per radiation length, the variance of the azimuth is (0.0136 / (beta pT))^2; that of cot theta is
  // secant2 times as much. A kink at arc k moves hit i by its angle x (arc i - k).
  float to_inv_pt = -1.0f / context.curvature_per_inv_pt, inv_pt2 = square(circle.curvature * to_inv_pt);
  float kink = square(SCATTERING_GEV) * inv_pt2 * (1.0f + square(PION_MASS_GEV) * inv_pt2 / secant2);
  float hole_arc = context.between.r / max_f(context.between.sum, 1e-9f);
  float var_across[MOST * MOST], var_z[MOST * MOST], across[MOST], up[MOST], circle_design[3 * MOST],
      line_design[2 * MOST];
  FOR_UNROLLED (i, n) {
    FOR_UNROLLED (j, n) {
      float moved =
          context.between.sum * max_f(at[i].arc - hole_arc, 0.0f) * max_f(at[j].arc - hole_arc, 0.0f);
      FOR_UNROLLED (k, n)
        if (k > 0 && k < i && k < j)
          moved += incidence[k].material * (at[i].arc - at[k].arc) * (at[j].arc - at[k].arc);
      var_across[i * n + j] = i == j ? kink * moved + incidence[i].var_across : kink * moved;
      var_z[i * n + j] = i == j ? kink * moved * secant2 + incidence[i].var_z : kink * moved * secant2;
    }
    across[i] = at[i].across;
    up[i] = hits[i].z - (zip + cot * at[i].arc);
    FOR_UNROLLED (p, 3)
      circle_design[p * n + i] = at[i].slopes[p];
    line_design[i] = 1.0f;
    line_design[n + i] = at[i].arc;
  }
  float bend[3], bend_covariance[3 * 3], line[2], line_covariance[2 * 2];
  Fit fit;
  fit.chi2 = least_squares(n, 3, var_across, circle_design, across, bend, bend_covariance) +
             least_squares(n, 2, var_z, line_design, up, line, line_covariance);

  // Kinks up to the first hit cannot be measured: they only widen the errors at the beam.
  float angle = kink * (context.before.sum + incidence[0].material);
  float lever = kink * (context.before.r + incidence[0].material * at[0].arc);
  float shift = kink * (context.before.r2 + incidence[0].material * square(at[0].arc));
  fit.phi = wrap_angle(angle_of(circle.ty, circle.tx) + bend[1]);
  fit.tip = -(circle.offset + bend[0]);
  fit.inv_pt = (circle.curvature + bend[2]) * to_inv_pt;
  fit.zip = zip + line[0];
  fit.cot_theta = cot + line[1];
  // At the track's z, a tilted beam is off the spot.
  float beam_x = context.beam_slopes[0] * fit.zip, beam_y = context.beam_slopes[1] * fit.zip;
  fit.tip -= beam_x * circle.ty - beam_y * circle.tx;
  fit.zip += cot * (beam_x * circle.tx + beam_y * circle.ty);
  fit.var_tip = bend_covariance[0] + shift;
  fit.var_phi = bend_covariance[4] + angle;
  fit.var_inv_pt = bend_covariance[8] * square(to_inv_pt);
  fit.cov_phi_tip = lever - bend_covariance[1];
  fit.cov_tip_inv_pt = -bend_covariance[2] * to_inv_pt;
  fit.cov_phi_inv_pt = bend_covariance[5] * to_inv_pt;
  fit.var_zip = line_covariance[0] + shift * secant2;
  fit.var_cot_theta = line_covariance[3] + angle * secant2;
  fit.cov_cot_theta_zip = line_covariance[1] - lever * secant2;
  fit.score = 0.0f;
  return fit;
}

#endif
