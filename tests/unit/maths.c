// The scalar functions and the matrix routines, against double precision.
#include "reco/matrix.h"
#include "sim/random.h"
#include "tests/unit/check.h"

enum { MOST = 8, TRIES = 200 };

TEST(functions_agree_with_the_c_library) {
  Random random = {1};
  for (int i = 0; i < 100000; i++) {
    float x = (float)random_normal(&random) * 20, y = (float)random_normal(&random) * 20;
    assert_near(angle_of(y, x), atan2((double)y, (double)x), 5e-7);
    assert_near(log_of(fabsf(x) + 1e-3f), log((double)(fabsf(x) + 1e-3f)), 1e-6);
    assert_near(asinh_of(x), asinh((double)x), 1e-6);
    float curvature = (float)random_between(&random, -0.05, 0.05);
    assert_near(arc_length(20, curvature) / 20, asin(10 * (double)curvature) / (10 * (double)curvature),
                2e-5);
    assert_int_equal(float_order(x) < float_order(y), x < y);
  }
  assert_near(angle_of(0, 0), 0, 0);
  assert_near(angle_of(0, -1), M_PI, 2e-7);
  assert_near(clamp_f(NAN, 2, 3), 2, 0);
  assert_near(wrap_angle(4), 4 - 2 * M_PI, 1e-6);
}

// Gauss-Jordan elimination with partial pivoting.
static void solve_in_double(int n, const float *matrix, const float *right, double *x) {
  double a[MOST][MOST + 1] = {{0}};
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= n; j++)
      a[i][j] = j < n ? matrix[i * n + j] : right[i];
  for (int k = 0; k < n; k++) {
    for (int i = k + 1; i < n; i++)
      if (fabs(a[i][k]) > fabs(a[k][k]))
        for (int j = 0; j <= n; j++) {
          double kept = a[k][j];
          a[k][j] = a[i][j];
          a[i][j] = kept;
        }
    for (int i = 0; i < n; i++)
      for (int j = n; j >= k && i != k; j--)
        a[i][j] -= a[i][k] / a[k][k] * a[k][j];
  }
  for (int i = 0; i < n; i++)
    x[i] = a[i][n] / a[i][i];
}

static void fill(Random *random, float *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = (float)random_normal(random);
}

RECO_FN void try_cholesky(int n) {
  Random random = {2};
  for (int attempt = 0; attempt < TRIES; attempt++) {
    float root[MOST * MOST], matrix[MOST * MOST] = {0}, factor[MOST * MOST], inverse[MOST * MOST], x[MOST],
                                           right[MOST];
    fill(&random, root, MOST * MOST);
    fill(&random, right, MOST);
    for (int i = 0; i < n * n; i++)
      matrix[i] = dot_product(n, root + (ptrdiff_t)(i / n * n), root + (ptrdiff_t)(i % n * n)) +
                  (i / n == i % n ? 1.0f : 0.0f);
    double expected[MOST] = {0};
    solve_in_double(n, matrix, right, expected);
    memcpy(factor, matrix, sizeof factor);
    memcpy(x, right, sizeof x);
    assert_true(cholesky_factor(n, factor));
    cholesky_solve(n, factor, x);
    cholesky_invert(n, factor, inverse);
    for (int i = 0; i < n; i++) {
      assert_near(x[i], expected[i], 1e-5);
      assert_near(dot_product(n, inverse + (ptrdiff_t)i * n, right), expected[i], 1e-5);
    }
  }
}

TEST(cholesky_solves_and_inverts) {
  try_cholesky(1);
  try_cholesky(2);
  try_cholesky(3);
  try_cholesky(5);
  try_cholesky(MOST);
  assert_false(cholesky_factor(2, (float[]){1, 2, 2, 1}));
  assert_false(cholesky_factor(2, (float[]){1, 0, 0, NAN}));
}

// The large elements lie off the diagonal, which is tiny: without pivoting nothing would be right.
RECO_FN void try_lu(int n) {
  Random random = {3};
  for (int attempt = 0; attempt < TRIES; attempt++) {
    int shift = (int)random_below(&random, (uint32_t)n), pivots[MOST];
    float matrix[MOST * MOST], x[MOST];
    fill(&random, matrix, MOST * MOST);
    fill(&random, x, MOST);
    for (int i = 0; i < n; i++) {
      matrix[i * n + i] *= 1e-12f;
      matrix[i * n + (i + shift) % n] = i % 2 ? 12.0f : -12.0f;
    }
    double expected[MOST] = {0};
    solve_in_double(n, matrix, x, expected);
    assert_true(lu_factor(n, matrix, pivots));
    lu_solve(n, matrix, pivots, x);
    for (int i = 0; i < n; i++)
      assert_near(x[i], expected[i], 1e-6);
  }
}

TEST(lu_pivots_and_solves) {
  try_lu(1);
  try_lu(2);
  try_lu(3);
  try_lu(5);
  try_lu(MOST);
  assert_false(lu_factor(2, (float[]){1, 2, 2, 4}, (int[2]){0}));
}

RUN_TESTS(T(functions_agree_with_the_c_library), T(cholesky_solves_and_inverts), T(lu_pivots_and_solves))
