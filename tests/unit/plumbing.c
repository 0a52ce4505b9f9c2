// Digits, regions and the queue.
#include "cli/digits.h"
#include "service/queue.h"
#include "sim/random.h"
#include "tests/unit/check.h"

#include <float.h>
#include <inttypes.h>

static void check_float(float value) {
  char text[DIGITS_ROOM + 1], *end;
  *digits_float(text, value) = 0;
  assert_int_equal(float_bits(strtof(text, &end)), float_bits(value));
  assert_int_equal(*end, 0);
  assert_int_equal(float_bits((float)strtod(text, NULL)), float_bits(value));
}

TEST(floats_read_back_exactly) {
  Random random = {1};
  for (int i = 0; i < 500000; i++) {
    float value = bits_float((uint32_t)random_bits(&random));
    check_float(isfinite(value) ? value : (float)i);
  }
  for (int exponent = -45; exponent <= 38; exponent++)
    for (uint32_t step = 0; step < 3; step++)
      check_float(bits_float(float_bits((float)pow(10, exponent)) + step - 1));
  check_float(FLT_MAX);
  static const struct {
    float value;
    const char *text;
  } cases[] = {{0, "0"},
               {-0.0f, "-0"},
               {1500, "1500"},
               {-2.5f, "-2.5"},
               {0x1p-10f, "0.0009765625"},
               {0x1p-20f, "9.53674316e-7"},
               {1e10f, "1e10"},
               {NAN, "nan"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char text[DIGITS_ROOM + 1];
    *digits_float(text, cases[i].value) = 0;
    assert_string_equal(text, cases[i].text);
  }
}

TEST(integers_are_as_printf_has_them) {
  Random random = {2};
  for (int i = 0; i < 100000; i++) {
    uint64_t value = i == 0 ? UINT64_MAX : i == 1 ? (uint64_t)1 << 63 : random_bits(&random) >> i % 64;
    char ours[2 * DIGITS_ROOM + 2], theirs[2 * DIGITS_ROOM + 2];
    *digits_signed(digits_unsigned(ours, value), (int64_t)value) = 0;
    snprintf(theirs, sizeof theirs, "%" PRIu64 "%" PRId64, value, (int64_t)value);
    assert_string_equal(ours, theirs);
  }
}

TEST(spans_never_overlap_and_all_come_back) {
  enum { START = 4096, SIZE = 1 << 16, HELD = 50 };
  Region region;
  Span held[HELD] = {{0}};
  Random random = {3};
  region_start(&region, (Span){START, SIZE});
  for (int step = 0; step < 20000; step++) {
    Span *span = &held[random_below(&random, HELD)];
    region_give(&region, span);
    uint64_t size = 1 + random_below(&random, 3000);
    if (!region_take(&region, size, span))
      continue;
    assert_true(span->size >= size && span->at >= START && span->at + span->size <= START + SIZE);
    for (const Span *other = held; other < held + HELD; other++)
      assert_true(other == span || other->at + other->size <= span->at || span->at + span->size <= other->at);
  }
  for (size_t i = 0; i < HELD; i++)
    region_give(&region, &held[i]);
  assert_int_equal(region.used, 0);
  assert_false(region_take(&region, SIZE + 1, held));
  assert_true(region_take(&region, SIZE, held));
  region_free(&region);
}

TEST(producers_take_turns) {
  Producer producers[2] = {{0}};
  Batch *batches[2];
  Queue queue = {0};
  for (size_t p = 0; p < 2; p++) {
    size_t count = p ? 3 : 100;
    batches[p] = allocate(1, sizeof(Batch) + count * sizeof(Ticket));
    batches[p]->producer = &producers[p];
    for (size_t i = 0; i < count; i++) {
      batches[p]->tickets[i] = (Ticket){.batch = batches[p], .task.input_size = 10};
      queue_add(&queue, &batches[p]->tickets[i]);
    }
  }
  for (size_t turn = 0; turn < 6; turn++) {
    Ticket *job = NULL;
    assert_int_equal(queue_take(&queue, 64, 10, &job), 1);
    assert_ptr_equal(job, &batches[turn % 2]->tickets[turn / 2]);
  }
  assert_int_equal(queue.waiting, 97);
  free(batches[0]);
  free(batches[1]);
}

RUN_TESTS(T(floats_read_back_exactly), T(integers_are_as_printf_has_them),
          T(spans_never_overlap_and_all_come_back), T(producers_take_turns))
