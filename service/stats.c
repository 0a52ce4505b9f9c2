#include "service/stats.h"

#include "base/system.h"
#include "service/log.h"

static bool is_balanced(const Lumisection *totals) {
  return totals->received == totals->by_status[0] + totals->by_status[1] + totals->by_status[2];
}

static void forget_lumisection(Stats *stats, Lumisection *totals) {
  HASH_DEL(stats->lumisections, totals);
  free(totals);
}

// Those with unfinished events stay, so the table is bounded by the queue.
static Lumisection *lumisection_of(Stats *stats, EventId id) {
  uint64_t key = moment_of(id.run, id.lumisection);
  Lumisection *totals = stats->latest;
  if (!totals || totals->key != key)
    HASH_FIND(hh, stats->lumisections, &key, sizeof key, totals);
  if (totals)
    return stats->latest = totals;
  // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that deleting the head moves the head
  while (HASH_COUNT(stats->lumisections) >= KEPT_LUMISECTIONS) {
    Lumisection *oldest = stats->lumisections;
    if (is_balanced(oldest)) {
      forget_lumisection(stats, oldest);
      continue;
    }
    HASH_DEL(stats->lumisections, oldest); // to the back, so that a busy one cannot hold up the others
    HASH_ADD(hh, stats->lumisections, key, sizeof key, oldest);
    break;
  }
  totals = allocate(1, sizeof *totals);
  totals->key = key;
  HASH_ADD(hh, stats->lumisections, key, sizeof key, totals);
  return stats->latest = totals;
}

void stats_count_received(Stats *stats, const Task *task) {
  stats->received++;
  stats->bytes_in += task->input_size;
  lumisection_of(stats, task->id)->received++;
}

void stats_count_job(Stats *stats, const JobReport *report, size_t size, uint64_t now_ns) {
  stats->progress_ns = now_ns;
  for (size_t stage = 0; stage < STAGE_COUNT; stage++)
    stats->stage_ns[stage] += report->stage_ns[stage];
  for (size_t reason = 0; reason < REASON_COUNT; reason++)
    stats->notes[reason] += report->notes[reason];
  stats->rechecked += report->rechecked;
  stats->mismatches += report->mismatches;
  high_water_merge(&stats->high_water, &report->high_water);
  const FedCount *feds = (const FedCount *)((const char *)report + size) - report->fed_count;
  for (size_t i = 0; i < report->fed_count; i++)
    tally_fed(&stats->feds, feds[i]);
}

// A time frame was received as one event; its other events are known only now.
void stats_count_outcome(Stats *stats, const Ticket *ticket, const TaskReport *report, bool on_gpu) {
  uint64_t events = status_sum(report->by_status);
  Lumisection *totals = lumisection_of(stats, ticket->task.id);
  stats->received += events - 1;
  totals->received += events - 1;
  for (size_t status = 0; status < STATUS_COUNT; status++) {
    stats->by_status[status] += report->by_status[status];
    totals->by_status[status] += report->by_status[status];
  }
  for (size_t reason = 1; report->by_reason[REASON_NONE] != events && reason < REASON_COUNT; reason++)
    stats->by_reason[reason] += report->by_reason[reason];
  stats->by_backend[on_gpu] += events;
  stats->hits += report->hits;
  stats->tracks += report->tracks;
  stats->vertices += report->vertices;
  uint64_t arrival_ns = ticket->batch->arrival_ns,
           end_ns = stats->progress_ns > arrival_ns ? stats->progress_ns : arrival_ns;
  histogram_add(&stats->latency, end_ns - arrival_ns, events);
  if (report->failure.reason != REASON_NONE)
    stats->failures[stats->failed_inputs++ % KEPT_FAILURES] =
        (RecentFailure){end_ns, ticket->task.id, report->failure};
}

void stats_free(Stats *stats) {
  if (stats->received)
    log_line(LOG_INFO, "totals", LOG_NUMBER("received", stats->received),
             LOG_NUMBER("ok", stats->by_status[0]), LOG_NUMBER("degraded", stats->by_status[1]),
             LOG_NUMBER("error", stats->by_status[2]));
  Lumisection *totals = stats->lumisections;
  HASH_CLEAR(hh, stats->lumisections);
  for (Lumisection *next; totals; totals = next) {
    next = totals->hh.next;
    free(totals);
  }
}
