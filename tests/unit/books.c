// What is counted of an input's events, and of the detector's errors.
#include "cli/results.h"
#include "service/tally.h"
#include "service/task.h"
#include "sim/random.h"
#include "tests/unit/check.h"

static void count_event(void *count, EventId id, const Result *result) {
  assert_int_equal(id.event, 100);
  assert_int_equal(result->frame.index, (*(uint32_t *)count)++);
}

static TaskReport record_time_frame(uint8_t *outcome, uint32_t room) {
  const Summary summaries[] = {{.status = STATUS_OK},
                               summary_error(REASON_TOO_MANY_WORDS, 9, 8),
                               {.status = STATUS_DEGRADED, .reason = REASON_NO_SUCH_MODULE},
                               summary_error(REASON_TOO_MUCH_WORK, 7, 6)};
  Task task = {.id.event = 100, .output_room = room};
  TaskReport report = {0};
  for (uint32_t i = 0; i < COUNT_OF(summaries); i++)
    task_record(&task, &(Result){summaries[i], .frame.index = i}, outcome, &report);
  return report;
}

TEST(each_event_of_a_time_frame_counts_by_its_own_status) {
  uint8_t outcome[1024];
  TaskReport report = record_time_frame(outcome, sizeof outcome);
  assert_memory_equal(report.by_status, ((uint32_t[]){1, 1, 2}), sizeof report.by_status);
  assert_int_equal(report.by_reason[REASON_TOO_MUCH_WORK], 1);
  assert_memory_equal(&report.failure, (&(Failure){1, REASON_TOO_MANY_WORDS, 9, 8}), sizeof(Failure));
  uint32_t events = 0;
  Error error;
  assert_true(outcome_decode(outcome, report.output_size, count_event, &events, &error));
  assert_int_equal(events, 4);
}

TEST(an_outcome_without_room_is_measured_and_writes_nothing_past_it) {
  uint8_t outcome[1024];
  uint64_t size = record_time_frame(outcome, sizeof outcome).output_size;
  for (uint32_t room = 0; room < size; room++) {
    memset(outcome, 0xee, sizeof outcome);
    assert_int_equal(record_time_frame(outcome, room).output_size, size);
    for (size_t at = room; at < size; at++)
      assert_int_equal(outcome[at], 0xee);
  }
}

TEST(feds_stay_in_order_and_bounded) {
  static FedTable table;
  static uint64_t expected[2 * MOST_FEDS];
  Random random = {4};
  for (int i = 0; i < 20000; i++) {
    uint64_t fed = random_bits(&random) % COUNT_OF(expected);
    expected[fed] += 2;
    tally_fed(&table, (FedCount){fed, 2, 1});
  }
  assert_int_equal(table.count, MOST_FEDS);
  for (const FedCount *row = table.rows; row < table.rows + table.count; row++) {
    assert_true(row == table.rows || row[-1].fed < row->fed);
    assert_int_equal(row->errors, expected[row->fed]);
    assert_int_equal(2 * row->drops, row->errors);
  }
}

RUN_TESTS(T(each_event_of_a_time_frame_counts_by_its_own_status),
          T(an_outcome_without_room_is_measured_and_writes_nothing_past_it),
          T(feds_stay_in_order_and_bounded))
