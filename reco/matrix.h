// Small dense matrices, row by row in an n x n array. With a constant n the loops unroll and nothing
// branches, so a caller's loop over many matrices is vectorised.
#ifndef RECO_MATRIX_H
#define RECO_MATRIX_H

#include "reco/maths.h"

RECO_FN float dot_product(int n, const float *a, const float *b) {
  float sum = a[0] * b[0];
  FOR_UNROLLED (i, n - 1)
    sum += a[i + 1] * b[i + 1];
  return sum;
}

// Factors a symmetric matrix, given by its lower triangle, as L L^T in place. The diagonal receives
// 1 / L[i][i]. Returns false, with a useless factor, unless the matrix is positive definite.
RECO_FN bool cholesky_factor(int n, float *a) {
  bool positive = true;
  FOR_UNROLLED (row, n) {
    FOR_UNROLLED (column, n) {
      if (column > row)
        continue;
      float rest = a[row * n + column];
      FOR_UNROLLED (k, n)
        if (k < column)
          rest -= a[row * n + k] * a[column * n + k];
      if (column == row)
        positive &= rest > 0.0f;
      a[row * n + column] = column == row ? 1.0f / sqrtf(rest) : rest * a[column * n + column];
    }
  }
  return positive;
}

// b becomes L^-1 b. If the matrix is a covariance, that makes the elements independent, of variance 1.
RECO_FN void cholesky_whiten(int n, const float *factor, float *b) {
  FOR_UNROLLED (row, n) {
    FOR_UNROLLED (k, n)
      if (k < row)
        b[row] -= factor[row * n + k] * b[k];
    b[row] *= factor[row * n + row];
  }
}

// b becomes the x of L L^T x = b.
RECO_FN void cholesky_solve(int n, const float *factor, float *b) {
  cholesky_whiten(n, factor, b);
  FOR_UNROLLED (step, n) {
    int row = n - 1 - step;
    FOR_UNROLLED (k, n)
      if (k > row)
        b[row] -= factor[k * n + row] * b[k];
    b[row] *= factor[row * n + row];
  }
}

RECO_FN void cholesky_invert(int n, const float *factor, float *inverse) {
  FOR_UNROLLED (row, n) {
    FOR_UNROLLED (column, n)
      inverse[row * n + column] = row == column ? 1.0f : 0.0f;
    cholesky_solve(n, factor, &inverse[(ptrdiff_t)row * n]);
  }
}

RECO_FN void swap_if(bool swap, float *a, float *b) {
  float first = *a, second = *b;
  *a = swap ? second : first;
  *b = swap ? first : second;
}

// Factors P A = L U in place, with partial pivoting: step k exchanges rows k and pivots[k]. L has a unit
// diagonal, which is not stored. Returns false, with a useless factor, if a pivot is zero or NaN.
RECO_FN bool lu_factor(int n, float *a, int *pivots) {
  bool regular = true;
  FOR_UNROLLED (k, n) {
    float greatest = fabsf(a[k * n + k]);
    pivots[k] = k;
    FOR_UNROLLED (row, n)
      if (row > k) {
        pivots[k] = fabsf(a[row * n + k]) > greatest ? row : pivots[k];
        greatest = max_f(fabsf(a[row * n + k]), greatest);
      }
    regular &= greatest > 0.0f;
    FOR_UNROLLED (row, n)
      FOR_UNROLLED (column, n)
        if (row > k)
          swap_if(row == pivots[k], &a[k * n + column], &a[row * n + column]);
    FOR_UNROLLED (row, n) {
      if (row <= k)
        continue;
      a[row * n + k] /= a[k * n + k];
      FOR_UNROLLED (column, n)
        if (column > k)
          a[row * n + column] -= a[row * n + k] * a[k * n + column];
    }
  }
  return regular;
}

// b becomes the x of A x = b.
RECO_FN void lu_solve(int n, const float *factor, const int *pivots, float *b) {
  FOR_UNROLLED (row, n) {
    FOR_UNROLLED (other, n)
      if (other > row)
        swap_if(other == pivots[row], &b[row], &b[other]);
    FOR_UNROLLED (k, n)
      if (k < row)
        b[row] -= factor[row * n + k] * b[k];
  }
  FOR_UNROLLED (step, n) {
    int row = n - 1 - step;
    FOR_UNROLLED (k, n)
      if (k > row)
        b[row] -= factor[row * n + k] * b[k];
    b[row] /= factor[row * n + row];
  }
}

#endif
