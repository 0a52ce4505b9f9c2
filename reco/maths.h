// Scalar functions that give the same bits on every back end: only + - * / and sqrtf, never fused.
#ifndef RECO_MATHS_H
#define RECO_MATHS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef RECO_FN
#define RECO_FN static inline __attribute__((always_inline))
#define RECO_LARGE_FN static __attribute__((noinline, unused)) // compiled once for all its callers
#ifdef __clang__
#define RECO_UNROLL // it would unroll before it knows the bounds, and take an hour
#else
#define RECO_UNROLL _Pragma("GCC unroll 32")
#endif
#endif

// A loop whose bound is a constant after inlining. Unrolled, its arrays live in registers.
#define FOR_UNROLLED(i, n) RECO_UNROLL for (int i = 0; i < (int)(n); i++)

#define PI_F 3.14159265f
#define TWO_PI_F 6.28318531f
#define NONE UINT32_MAX

RECO_FN uint32_t min_u32(uint32_t a, uint32_t b) {
  return a < b ? a : b;
}

RECO_FN uint32_t max_u32(uint32_t a, uint32_t b) {
  return a > b ? a : b;
}

// These two return b where either is NaN.
RECO_FN float min_f(float a, float b) {
  return a < b ? a : b;
}

RECO_FN float max_f(float a, float b) {
  return a > b ? a : b;
}

// NaN gives low, so the result is always safe to turn into an index.
RECO_FN float clamp_f(float x, float low, float high) {
  return min_f(max_f(x, low), high);
}

RECO_FN float square(float x) {
  return x * x;
}

RECO_FN uint32_t float_bits(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

RECO_FN float bits_float(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

// An integer that sorts as the float does.
RECO_FN uint32_t float_order(float x) {
  uint32_t bits = float_bits(x);
  return bits >> 31 ? ~bits : bits | 0x80000000U;
}

// How many bits hold the values 0 to `greatest`.
RECO_FN uint32_t bits_for(uint32_t greatest) {
  uint32_t bits = 0;
  for (; greatest != 0; greatest >>= 1)
    bits++;
  return bits;
}

// Brings an angle from within 3 pi of zero to within pi.
RECO_FN float wrap_angle(float angle) {
  return angle - (angle > PI_F ? TWO_PI_F : 0.0f) + (angle < -PI_F ? TWO_PI_F : 0.0f);
}

// atan2 to 5e-7, by Abramowitz and Stegun 4.4.49 on the first octant.
RECO_FN float angle_of(float y, float x) {
  float ax = fabsf(x), ay = fabsf(y);
  float t = min_f(ax, ay) / max_f(max_f(ax, ay), 1e-30f);
  float u = t * t, u2 = u * u;
  float low = (-0.3333314528f + 0.1999355085f * u) + u2 * (-0.1420889944f + 0.1065626393f * u);
  float high = (-0.0752896400f + 0.0429096138f * u) + u2 * (-0.0161657367f + 0.0028662257f * u);
  float angle = t + t * u * (low + u2 * u2 * high);
  angle = ay > ax ? 0.5f * PI_F - angle : angle;
  angle = x < 0.0f ? PI_F - angle : angle;
  return y < 0.0f ? -angle : angle;
}

typedef struct {
  float cosine, sine;
} Direction;

// Of an angle within pi of zero, to 1e-6: the series at a quarter of it, doubled twice.
RECO_FN Direction direction_of(float angle) {
  float x = 0.25f * angle, u = x * x;
  Direction at = {1.0f + u * (-0.5f + u * (0.041666667f + u * (-0.0013888889f + u * 2.4634e-5f))),
                  x + x * u * (-0.16666667f + u * (0.0083333333f + u * (-1.984127e-4f + u * 2.7403e-6f)))};
  FOR_UNROLLED (doubling, 2) {
    Direction twice = {(at.cosine - at.sine) * (at.cosine + at.sine), 2.0f * at.cosine * at.sine};
    at = twice;
  }
  return at;
}

// The natural logarithm of a normal, positive x: x = m 2^e with m near 1, and ln m = 2 atanh((m-1)/(m+1)).
RECO_FN float log_of(float x) {
  int32_t exponent = (int32_t)(float_bits(x) - float_bits(0.70710678f)) >> 23;
  float m = bits_float(float_bits(x) - ((uint32_t)exponent << 23));
  float t = (m - 1.0f) / (m + 1.0f), u = t * t;
  return (float)exponent * 0.69314718f + t * (2.0f + u * (0.66666667f + u * (0.4f + u * 0.28571429f)));
}

RECO_FN float asinh_of(float x) {
  float magnitude = log_of(fabsf(x) + sqrtf(1.0f + x * x));
  return x < 0.0f ? -magnitude : magnitude;
}

// The arc over a chord: chord asin(h) / h with h = curvature chord / 2. Good to 2e-5 up to h = 0.5.
RECO_FN float arc_length(float chord, float curvature) {
  float u = square(0.5f * curvature * chord);
  return chord * (1.0f + u * (0.16666667f + u * (0.075f + u * (0.04464286f + u * 0.036f))));
}

#endif
