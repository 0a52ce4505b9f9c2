// All the code that is specific to a CPU instruction set. Everything else is vectorised by the compiler.
#ifndef RECO_LANES_H
#define RECO_LANES_H

#include "reco/maths.h"

#include <immintrin.h>

#if defined(__AVX512F__)
#define LANES 16

RECO_FN uint32_t lanes_mask(const int32_t *all_or_no_bits) {
  return _mm512_movepi32_mask(_mm512_loadu_si512(all_or_no_bits));
}

RECO_FN uint32_t lanes_flag_mask(const uint8_t *flags) {
  __m128i bytes = _mm_loadu_si128((const __m128i *)flags);
  return _mm_test_epi8_mask(bytes, bytes);
}

// Compressing in a register and storing every lane is far faster on AMD than a compressing store.
RECO_FN void lanes_compress(uint32_t *out, const uint32_t *values, uint32_t mask) {
  _mm512_storeu_si512(out, _mm512_maskz_compress_epi32((__mmask16)mask, _mm512_loadu_si512(values)));
}

#elif defined(__AVX2__)
#define LANES 8

RECO_FN uint32_t lanes_mask(const int32_t *all_or_no_bits) {
  return (uint32_t)_mm256_movemask_ps(
      _mm256_castsi256_ps(_mm256_loadu_si256((const __m256i *)all_or_no_bits)));
}

RECO_FN uint32_t lanes_flag_mask(const uint8_t *flags) {
  return ~(uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si64(flags), _mm_setzero_si128())) & 0xff;
}

// Byte k of LANES_ORDER(mask) is the position of the mask's k-th set bit.
#define LANES_BIT(mask, bit) \
  ((uint64_t)((mask) >> (bit)&1) * (bit) << 8 * __builtin_popcount((mask) & ((1 << (bit)) - 1)))
#define LANES_ORDER(m)                                                                       \
  (LANES_BIT(m, 1) | LANES_BIT(m, 2) | LANES_BIT(m, 3) | LANES_BIT(m, 4) | LANES_BIT(m, 5) | \
   LANES_BIT(m, 6) | LANES_BIT(m, 7))
#define LANES_ORDER4(m) LANES_ORDER(m), LANES_ORDER((m) + 1), LANES_ORDER((m) + 2), LANES_ORDER((m) + 3)
#define LANES_ORDER16(m) LANES_ORDER4(m), LANES_ORDER4((m) + 4), LANES_ORDER4((m) + 8), LANES_ORDER4((m) + 12)
#define LANES_ORDER64(m) \
  LANES_ORDER16(m), LANES_ORDER16((m) + 16), LANES_ORDER16((m) + 32), LANES_ORDER16((m) + 48)
static const uint64_t lanes_orders[256] = {LANES_ORDER64(0), LANES_ORDER64(64), LANES_ORDER64(128),
                                           LANES_ORDER64(192)};

RECO_FN void lanes_compress(uint32_t *out, const uint32_t *values, uint32_t mask) {
  __m256i order = _mm256_cvtepu8_epi32(_mm_loadu_si64(&lanes_orders[mask]));
  _mm256_storeu_si256((__m256i *)out,
                      _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)values), order));
}

#else
#define LANES 4

RECO_FN uint32_t lanes_mask(const int32_t *all_or_no_bits) {
  return (uint32_t)_mm_movemask_ps(_mm_castsi128_ps(_mm_loadu_si128((const __m128i *)all_or_no_bits)));
}

RECO_FN uint32_t lanes_flag_mask(const uint8_t *flags) {
  return ~(uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si64(flags), _mm_setzero_si128())) & 0xf;
}

RECO_FN void lanes_compress(uint32_t *out, const uint32_t *values, uint32_t mask) {
  FOR_UNROLLED (lane, LANES) {
    *out = values[lane];
    out += mask >> lane & 1;
  }
}
#endif

// A Quads holds four words each of the records of lanes k, k + 4, k + 8 and k + 12, as far as those exist.
// Shuffles work on each set of four separately, so one 4 x 4 transposition serves every width.
#if LANES == 16
typedef __m512 Quads;
#define QUADS(operation) _mm512_##operation##_ps
#elif LANES == 8
typedef __m256 Quads;
#define QUADS(operation) _mm256_##operation##_ps
#else
typedef __m128 Quads;
#define QUADS(operation) _mm_##operation##_ps
#endif

RECO_FN Quads quads_load(const float *const *records, int word) {
#if LANES == 16
  __m256 low = _mm256_loadu2_m128(records[4] + word, records[0] + word);
  return _mm512_insertf32x8(_mm512_castps256_ps512(low),
                            _mm256_loadu2_m128(records[12] + word, records[8] + word), 1);
#elif LANES == 8
  return _mm256_loadu2_m128(records[4] + word, records[0] + word);
#else
  return _mm_loadu_ps(records[0] + word);
#endif
}

RECO_FN void quads_transpose(Quads *quads) {
  Quads ab_low = QUADS(unpacklo)(quads[0], quads[1]), ab_high = QUADS(unpackhi)(quads[0], quads[1]);
  Quads cd_low = QUADS(unpacklo)(quads[2], quads[3]), cd_high = QUADS(unpackhi)(quads[2], quads[3]);
  quads[0] = QUADS(shuffle)(ab_low, cd_low, 0x44);
  quads[1] = QUADS(shuffle)(ab_low, cd_low, 0xee);
  quads[2] = QUADS(shuffle)(ab_high, cd_high, 0x44);
  quads[3] = QUADS(shuffle)(ab_high, cd_high, 0xee);
}

// rows[w][lane] = word w of record indices[lane]; `words` is a multiple of 4. Lanes from `count` on repeat
// the last record, so that they compute on real values.
RECO_FN void lanes_gather(uint32_t rows[][LANES], size_t words, const void *table, size_t stride,
                          const uint32_t *indices, uint32_t count) {
  uint32_t filled[LANES];
  if (count < LANES) {
    FOR_UNROLLED (lane, LANES)
      filled[lane] = indices[min_u32((uint32_t)lane, count - 1)];
    indices = filled;
  }
  const float *records[LANES];
  FOR_UNROLLED (lane, LANES)
    records[lane] = (const float *)((const char *)table + indices[lane] * stride);
  FOR_UNROLLED (quad, words / 4) {
    int word = 4 * quad;
    Quads quads[4];
    FOR_UNROLLED (k, 4)
      quads[k] = quads_load(records + k, word);
    quads_transpose(quads);
    FOR_UNROLLED (k, 4)
      QUADS(storeu)((float *)rows[word + k], quads[k]);
  }
}

// The reverse, into LANES consecutive records.
RECO_FN void lanes_scatter(uint32_t rows[][LANES], size_t words, void *records) {
  FOR_UNROLLED (quad, words / 4) {
    Quads quads[4];
    FOR_UNROLLED (k, 4)
      quads[k] = QUADS(loadu)((const float *)rows[4 * quad + k]);
    quads_transpose(quads);
    FOR_UNROLLED (lane, LANES)
      memcpy((float *)records + (size_t)lane * words + 4 * (size_t)quad,
             (const __m128 *)&quads[lane % 4] + lane / 4, 16);
  }
}

// The mask of the first `count` lanes, or of all.
RECO_FN uint32_t lanes_first(size_t count) {
  return (1U << (count < LANES ? count : LANES)) - 1;
}

#endif
