#include "bench/cases.h"

#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  char name[96];
  bool wanted;
  Error skipped; // why, or empty
  double repeat;
  Trial trials[BENCH_MOST_ROUNDS];
} Row;

typedef struct {
  const BenchOptions *options;
  unsigned seed;
  Path folder;
  Cases cases;
  Row *rows;
} Table;

// A case brings the one that it is compared with.
static bool choose(Table *table, Error *error) {
  const Strings *only = &table->options->only;
  bool any = false;
  for (size_t i = 0; i < table->cases.count; i++) {
    const Case *which = &table->cases.of[i];
    Row *row = &table->rows[i];
    snprintf(row->name, sizeof row->name, "%s: %s", which->sample->name, which->name);
    row->wanted = only->count == 0;
    for (size_t k = 0; k < only->count; k++)
      row->wanted |= strstr(row->name, only->of[k]) != NULL;
    any |= (row - which->versus)->wanted |= row->wanted;
  }
  return any || fail(error, "no case has such a name");
}

// The first trial is not counted: it shows how many repeats fill the time.
static bool time_case(Table *table, size_t i, unsigned round, Error *error) {
  const Case *which = &table->cases.of[i];
  Row *row = &table->rows[i];
  const Trial *other = &(row - which->versus)->trials[round];
  Trial *trial = &row->trials[round];
  if (round == 0) {
    if (!sample_prepare(which->sample, table->folder.text, table->seed, error) ||
        !trial_run(trial, which, table->options, table->folder.text, 1, other->rate, error))
      return false;
    double repeat = table->options->seconds * trial->rate / fmax(trial->events, 1);
    // The peer goes through as many events as ours does in a pass, so that both see the same ones.
    double unit = which->way == WAY_PEER ? which->sample->events : 1;
    row->repeat = which->traits & CASE_START_UP ? unit : unit * fmax(ceil(repeat / unit), 2);
  }
  return trial_run(trial, which, table->options, table->folder.text, row->repeat, other->rate, error);
}

// Cases take turns, so that a machine's slow moments fall on all alike.
static bool time_all(Table *table, Error *error) {
  bool shows_progress = isatty(STDERR_FILENO);
  for (unsigned round = 0; round < table->options->rounds; round++)
    for (size_t i = 0; i < table->cases.count; i++) {
      Row *row = &table->rows[i];
      if (!row->wanted || *row->skipped.text)
        continue;
      if (shows_progress)
        fprintf(stderr, "round %u of %u, %s\033[K\r", round + 1, table->options->rounds, row->name);
      if (!time_case(table, i, round, &row->skipped) && !(table->cases.of[i].traits & CASE_OPTIONAL))
        return fail(error, "%s: %s", row->name, row->skipped.text);
    }
  if (shows_progress)
    fputs("\033[K", stderr);
  return true;
}

// The round whose rate, or ratio of rates, is the median.
static unsigned median_round(const Row *row, const Row *other, unsigned rounds) {
  double values[BENCH_MOST_ROUNDS];
  for (unsigned r = 0; r < rounds; r++)
    values[r] = row->trials[r].rate / (other ? other->trials[r].rate : 1);
  for (unsigned r = 0; r + 1 < rounds; r++) {
    unsigned lower = 0;
    for (unsigned k = 0; k < rounds; k++)
      lower += values[k] < values[r] || (values[k] == values[r] && k < r);
    if (lower == rounds / 2)
      return r;
  }
  return rounds - 1;
}

static void print_figure(int width, double value) {
  if (value > 0)
    printf(" %*.*f", width, value < 10 ? 2 : value < 100 ? 1 : 0, value);
  else
    printf(" %*s", width, "-");
}

static void print_row(const Table *table, size_t i) {
  const Row *row = &table->rows[i], *other = row - table->cases.of[i].versus;
  printf("%2zu %-34s", i + 1, row->name);
  if (*row->skipped.text) {
    printf(" skipped: %s\n", row->skipped.text);
    return;
  }
  const Trial *trial = &row->trials[median_round(row, NULL, table->options->rounds)];
  unsigned round = median_round(row, other, table->options->rounds);
  print_figure(8, trial->rate);
  if (other == row)
    printf(" %10s", "");
  else
    printf(" %5.2f x %2td", row->trials[round].rate / other->trials[round].rate, other - table->rows + 1);
  print_figure(7, trial->p50_ms);
  print_figure(7, trial->p99_ms);
  print_figure(5, trial->peak_mb);
  for (size_t stage = 0; stage < STAGE_COUNT; stage++)
    print_figure(7, trial->stage_us[stage]);
  print_figure(6, trial->ns_per_pixel);
  print_figure(6, trial->ns_per_candidate);
  putchar('\n');
}

static void print_table(const Table *table) {
  printf("%-37s %8s %10s %7s %7s %5s", "   case", "events/s", "x row", "p50 ms", "p99 ms", "MB");
  for (size_t stage = 0; stage < STAGE_COUNT; stage++)
    printf(" %7s", stage_name((Stage)stage));
  printf(" %6s %6s\n", "/pixel", "/seed");
  for (size_t i = 0; i < table->cases.count; i++)
    if (table->rows[i].wanted)
      print_row(table, i);
  puts("\nOne worker and TCP, unless a case says otherwise. Latency is a batch's, with its wait in the "
       "queue. MB is the"
       "\npeak of the largest process. Stages are in us for an event; then come ns up to the hits for each "
       "pixel, and ns"
       "\nof seeding for each doublet or chain.");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

bool bench_run(const BenchOptions *options, unsigned seed, char **data, size_t data_count, Error *error) {
  const char *parent = getenv("TMPDIR");
  Table table = {options, seed, .folder = path_join(parent ? parent : P_tmpdir, "pixseed-bench-XXXXXX")};
  if (!mkdtemp(table.folder.text))
    return fail(error, "%s: %s", table.folder.text, strerror(errno));
  table.cases = cases_list(options->peer, data, data_count);
  table.rows = allocate(table.cases.count, sizeof(Row));
  bool ok = choose(&table, error) && time_all(&table, error);
  if (ok)
    print_table(&table);
  nftw(table.folder.text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  free(table.rows);
  cases_free(&table.cases);
  return ok;
}
