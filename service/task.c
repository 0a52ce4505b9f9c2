#include "service/task.h"

#include "detector/its_raw.h"

_Static_assert(ITS_MOST_FRAMES <= UINT16_MAX, "a report counts reasons in 16 bits");

void task_record(const Task *task, const Result *result, uint8_t *outcome, TaskReport *report) {
  const Summary *summary = &result->summary;
  Result narrowed;
  if (result->products != task->products) {
    narrowed = *result;
    narrowed.products = task->products;
    result = &narrowed;
  }
  size_t at = report->output_size < task->output_room ? report->output_size : task->output_room;
  report->output_size += outcome_encode(task->id, result, outcome + at, task->output_room - at);
  report->hits += summary->hits;
  report->tracks += summary->tracks;
  report->vertices += summary->vertices;
  report->by_reason[summary->reason]++;
  if (report->by_status[summary->status - STATUS_OK]++ == 0 && summary->status == STATUS_ERROR)
    report->failure = (Failure){result->frame.index, summary->reason, summary->value, summary->limit};
}
