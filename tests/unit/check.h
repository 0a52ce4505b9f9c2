// cmocka, after the headers that it needs.
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // the product has its own

#include "base/error.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...)                                \
  int main(void) {                                    \
    const struct CMUnitTest tests[] = {__VA_ARGS__};  \
    return cmocka_run_group_tests(tests, NULL, NULL); \
  }
#define T cmocka_unit_test

static inline void check_near(double value, double expected, double tolerance, const char *file, int line) {
  if (value - expected <= tolerance && expected - value <= tolerance)
    return;
  print_error("%.9g is not within %g of %.9g\n", value, tolerance, expected);
  _fail(file, line);
}

#define assert_near(value, expected, tolerance) \
  check_near((double)(value), (double)(expected), (double)(tolerance), __FILE__, __LINE__)

#endif
