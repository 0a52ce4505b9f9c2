#include "cli/report.h"

#include <jansson.h>
#include <sysexits.h>
#include <unistd.h>

enum { SHOWN_TRACKS = 8, SHOWN_VERTICES = 4, PROGRESS_INTERVAL_NS = 100000000 };

uint32_t report_products(const Options *options) {
  return options->csv || options->hits ? PRODUCT_ALL : PRODUCT_TRACKS | PRODUCT_VERTICES;
}

bool report_is_ordered(const Report *report) {
  return report->options->csv || report->options->show || report->line_per_event;
}

// With --json, standard output holds nothing but the object.
static FILE *text_stream(const Report *report) {
  return report->options->json ? stderr : stdout;
}

bool report_open(Report *report, const Options *options, Error *error) {
  *report = (Report){.options = options};
  bool ok = !options->csv || folder_create(options->csv, error);
  for (size_t i = 0; ok && options->csv && i < CSV_FILES; i++) {
    char name[32];
    snprintf(name, sizeof name, "%s.csv", csv_name(i));
    Buffer header = {0};
    csv_header(i, &header);
    ok = output_open(&report->files[i], path_join(options->csv, name), error) &&
         output_write(&report->files[i], header.bytes, header.size, error);
    buffer_free(&header);
  }
  report->start_ns = report->end_ns = report->progress_ns = clock_ns();
  return ok;
}

static void print_line(Buffer *text, EventId id, const Summary *summary) {
  buffer_print(text, "event %lu: %s", id.event, status_name(summary->status));
  if (summary->status == STATUS_ERROR) {
    buffer_print(text, " (%s in %s: %lu, limit %lu)\n", reason_name(summary->reason),
                 reason_stage(summary->reason), summary->value, summary->limit);
    return;
  }
  if (summary->status == STATUS_DEGRADED)
    buffer_print(text, " (%s)", reason_name(summary->reason));
  buffer_print(text, ", %u hits, %u tracks, %u vertices\n", summary->hits, summary->tracks,
               summary->vertices);
}

static void print_hardest(Buffer *text, const Result *result) {
  const Tracks *tracks = &result->tables.tracks;
  const Vertices *vertices = &result->tables.vertices;
  for (uint32_t t = 0; result->products & PRODUCT_TRACKS && t < min_u32(result->summary.tracks, SHOWN_TRACKS);
       t++)
    buffer_print(
        text,
        "  track   pT %7.2f GeV  charge %+d  eta %+.3f  phi %+.3f  tip %+.4f cm  zip %+8.4f cm  %u hits\n",
        (double)tracks->pt[t], tracks->charge[t], (double)tracks->eta[t], (double)tracks->phi[t],
        (double)tracks->tip[t], (double)tracks->zip[t], tracks->hit_count[t]);
  for (uint32_t v = 0;
       result->products & PRODUCT_VERTICES && v < min_u32(result->summary.vertices, SHOWN_VERTICES); v++)
    buffer_print(text, "  vertex  z %+8.4f +- %.4f cm  %3u tracks  sum pT^2 %.1f GeV^2\n",
                 (double)vertices->z[v], sqrt((double)vertices->var_z[v]), vertices->ndof[v] + 1,
                 (double)vertices->sum_pt2[v]);
}

void page_add(void *context, EventId id, const Result *result) {
  Page *page = context;
  const Options *options = page->report->options;
  bool shown = page->position++ < options->show;
  page->totals.events++;
  page->totals.by_status[result->summary.status]++;
  page->totals.pixels += result->summary.pixels;
  page->totals.candidates += result->summary.candidates;
  page->totals.hits += result->summary.hits;
  page->totals.tracks += result->summary.tracks;
  page->totals.vertices += result->summary.vertices;
  if (options->csv)
    csv_rows(page->tables, id, result);
  if (shown || page->report->line_per_event)
    print_line(&page->text, id, &result->summary);
  if (shown)
    print_hardest(&page->text, result);
}

void page_clear(Page *page) {
  for (size_t i = 0; i < CSV_FILES; i++)
    page->tables[i].size = 0;
  page->text.size = 0;
  page->totals = (Totals){0};
}

void page_free(Page *page) {
  for (size_t i = 0; i < CSV_FILES; i++)
    buffer_free(&page->tables[i]);
  buffer_free(&page->text);
}

static double report_seconds(const Report *report) {
  return (double)(report->end_ns - report->start_ns) * 1e-9;
}

static double report_rate(const Report *report) {
  return report->totals.events ? (double)report->totals.events / report_seconds(report) : 0;
}

static void erase_progress(const Report *report) {
  if (report->expected && isatty(STDERR_FILENO))
    fputs("\r\033[K", stderr);
}

bool report_add(Report *report, Page *page, Error *error) {
  bool ok = true;
  for (size_t i = 0; ok && i < CSV_FILES; i++)
    ok = output_write(&report->files[i], page->tables[i].bytes, page->tables[i].size, error);
  if (page->text.size) {
    erase_progress(report);
    fwrite(page->text.bytes, page->text.size, 1, text_stream(report));
  }
  Totals *totals = &report->totals;
  totals->events += page->totals.events;
  for (size_t status = 0; status < COUNT_OF(totals->by_status); status++)
    totals->by_status[status] += page->totals.by_status[status];
  totals->pixels += page->totals.pixels;
  totals->candidates += page->totals.candidates;
  totals->hits += page->totals.hits;
  totals->tracks += page->totals.tracks;
  totals->vertices += page->totals.vertices;
  report->end_ns = clock_ns();
  if (page->start_ns)
    latencies_add(&report->latencies, report->end_ns - page->start_ns, page->totals.events);
  page_clear(page);
  if (report->expected && report->end_ns - report->progress_ns > PROGRESS_INTERVAL_NS) {
    report->progress_ns = report->end_ns;
    if (isatty(STDERR_FILENO))
      fprintf(stderr, "\r%lu of %lu events (%lu%%), %.0f events/s\033[K", totals->events, report->expected,
              100 * totals->events / report->expected, report_rate(report));
  }
  return ok;
}

static void print_totals(const Report *report) {
  const Totals *totals = &report->totals;
  if (!report->options->json) {
    printf("%lu events (%lu ok, %lu degraded, %lu error): %lu hits, %lu tracks, %lu vertices in %.3f s, %.0f "
           "events/s\n",
           totals->events, totals->by_status[STATUS_OK], totals->by_status[STATUS_DEGRADED],
           totals->by_status[STATUS_ERROR], totals->hits, totals->tracks, totals->vertices,
           report_seconds(report), report_rate(report));
    return;
  }
  json_t *object = json_pack("{sI sI sI sI sf sf sI sI sI}", "events", (json_int_t)totals->events, "ok",
                             (json_int_t)totals->by_status[STATUS_OK], "degraded",
                             (json_int_t)totals->by_status[STATUS_DEGRADED], "error",
                             (json_int_t)totals->by_status[STATUS_ERROR], "seconds", report_seconds(report),
                             "events_per_second", report_rate(report), "hits", (json_int_t)totals->hits,
                             "tracks", (json_int_t)totals->tracks, "vertices", (json_int_t)totals->vertices);
  json_object_set_new(object, "pixels", json_integer((json_int_t)totals->pixels));
  if (report->latencies.count) {
    json_object_set_new(object, "latency_p50_ms", json_real(latencies_ms(&report->latencies, 0.5)));
    json_object_set_new(object, "latency_p99_ms", json_real(latencies_ms(&report->latencies, 0.99)));
  }
  if (report->stage_ns[STAGE_UNPACK]) {
    json_t *stages = json_object();
    for (size_t stage = 0; stage < STAGE_COUNT; stage++)
      json_object_set_new(stages, stage_name((Stage)stage),
                          json_real((double)report->stage_ns[stage] * 1e-9));
    json_object_set_new(object, "stage_seconds", stages);
    json_object_set_new(object, "candidates", json_integer((json_int_t)totals->candidates));
  }
  json_dumpf(object, stdout, JSON_REAL_PRECISION(9));
  putchar('\n');
  json_decref(object);
}

int report_close(Report *report, int status, Error *error) {
  erase_progress(report);
  for (size_t i = 0; i < CSV_FILES; i++) {
    if (!output_finish(&report->files[i], status == EX_OK, error) && status == EX_OK)
      status = EX_IOERR;
  }
  if (status != EX_OK)
    return exit_with(status, error);
  print_totals(report);
  return EX_OK;
}
