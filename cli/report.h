// What the tools make of results: tables, text for people, and totals. Any thread may fill a Page of its own;
// pages are handed to the Report one at a time, in the order of their events.
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "base/system.h"
#include "cli/csv.h"
#include "cli/latencies.h"
#include "cli/options.h"
#include "cli/results.h"

typedef struct {
  uint64_t events, by_status[STATUS_ERROR + 1], pixels, hits, candidates, tracks, vertices;
} Totals;

typedef struct {
  const Options *options;
  bool line_per_event;
  OutputFile files[CSV_FILES];
  Totals totals;
  uint64_t start_ns, end_ns;
  Latencies latencies;            // of the pages that have a start
  uint64_t stage_ns[STAGE_COUNT]; // summed over workers, where they ran in this process
  uint64_t expected, progress_ns; // with `expected` set, a terminal is shown the progress
} Report;

typedef struct {
  const Report *report;
  uint64_t position; // of the next event among all, from 0
  uint64_t start_ns; // when its batch was submitted, or 0
  Buffer tables[CSV_FILES], text;
  Totals totals;
} Page;

// The products that the options make use of.
uint32_t report_products(const Options *options);

// Whether pages have text, which makes their order matter.
bool report_is_ordered(const Report *report);

// Creates the files and starts the clock. Call report_close after a failure too.
bool report_open(Report *report, const Options *options, Error *error);

// An EventHandler whose context is a Page.
void page_add(void *context, EventId id, const Result *result);
void page_clear(Page *page);
void page_free(Page *page);

// Writes the page and clears it.
bool report_add(Report *report, Page *page, Error *error);

// Closes the files and, if `status` is EX_OK, prints the totals; otherwise the error. Returns the exit
// status.
int report_close(Report *report, int status, Error *error);

#endif
