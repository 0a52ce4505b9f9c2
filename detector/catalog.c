#include "detector/catalog.h"

#include "base/settings_file.h"
#include "base/system.h"
#include "base/table.h"
#include "detector/settings.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#define TABLE "validity"
#define BUILT_IN "built-in"
enum { MOST_RANGES = 1000000, MOST_SETS = 10000 };
enum { FIRST_RUN, FIRST_LUMISECTION, LAST_RUN, LAST_LUMISECTION, CONDITIONS, DETECTOR };

static const char *const columns[] = {"first_run",  "first_lumisection", "last_run", "last_lumisection",
                                      "conditions", "detector",          NULL};

typedef struct {
  Catalog *catalog;
  const char *settings, *folder;
} Reader;

static char *copy_text(const char *text) {
  return text ? memcpy(allocate(strlen(text) + 1, 1), text, strlen(text) + 1) : NULL;
}

static bool same_text(const char *one, const char *other) {
  return one && other ? strcmp(one, other) == 0 : one == other;
}

static void add_range(Catalog *catalog, Validity range, const char *settings, const char *folder) {
  while (range.set < catalog->set_count && !(same_text(catalog->sets[range.set].settings, settings) &&
                                             same_text(catalog->sets[range.set].folder, folder)))
    range.set++;
  if (range.set == catalog->set_count) {
    catalog->sets = reallocate(catalog->sets, ++catalog->set_count, sizeof(ConditionSet));
    catalog->sets[range.set] = (ConditionSet){.settings = copy_text(settings), .folder = copy_text(folder)};
  }
  if ((catalog->range_count & (catalog->range_count - 1)) == 0)
    catalog->ranges = reallocate(catalog->ranges, 2 * catalog->range_count, sizeof(Validity));
  catalog->ranges[catalog->range_count++] = range;
}

// Digits only, or with the .0 that data frames add to a column with gaps. 362.616 and 362,616 are how
// spreadsheets write a run, and 362.000 would pass for run 362.
static bool read_number(const char *const *fields, size_t column, uint32_t if_empty, uint32_t *number,
                        Error *error) {
  const char *text = fields[column];
  double value = if_empty;
  const char *rest = text + strspn(text, "0123456789");
  if ((*rest && (rest == text || strcmp(rest, ".0") != 0)) || (!*text && column == FIRST_RUN))
    return fail(error, "%s must be a whole number, in digits only, not '%s'", columns[column], text);
  if (*text && !setting_number(columns[column], text, 0, UINT32_MAX, true, &value, error))
    return false;
  *number = (uint32_t)value;
  return true;
}

static Path resolve(const Reader *reader, const char *name) {
  return path_join(*name == '/' ? "" : reader->folder, name);
}

static bool take_row(void *context, const char *const *fields, Error *error) {
  Reader *reader = context;
  uint32_t numbers[CONDITIONS];
  for (size_t column = 0; column < CONDITIONS; column++)
    if (!read_number(fields, column, column < LAST_RUN ? 0 : UINT32_MAX, &numbers[column], error))
      return false;
  Validity range = {moment_of(numbers[FIRST_RUN], numbers[FIRST_LUMISECTION]),
                    moment_of(numbers[LAST_RUN], numbers[LAST_LUMISECTION]), .open = !*fields[LAST_RUN]};
  if (range.open && *fields[LAST_LUMISECTION])
    return fail(error, "it has a last_lumisection, and no last_run");
  if (range.last < range.first)
    return fail(error, "it ends before it begins");
  if (!*fields[CONDITIONS])
    return fail(error, "conditions must name a folder, or be " BUILT_IN);
  if (reader->catalog->range_count == MOST_RANGES || reader->catalog->set_count > MOST_SETS)
    return fail(error, "the limits are %d rows and %d sets", MOST_RANGES, MOST_SETS);
  const char *settings = fields[DETECTOR];
  Path settings_path = resolve(reader, settings), folder = resolve(reader, fields[CONDITIONS]);
  add_range(reader->catalog, range,
            !*settings                    ? reader->settings
            : settings_built_in(settings) ? settings
                                          : settings_path.text,
            strcasecmp(fields[CONDITIONS], BUILT_IN) == 0 ? NULL : folder.text);
  return true;
}

static int by_first(const void *one, const void *other) {
  uint64_t a = ((const Validity *)one)->first, b = ((const Validity *)other)->first;
  return (a > b) - (a < b);
}

static bool put_in_order(Catalog *catalog, Error *error) {
  if (catalog->range_count == 0)
    return fail(error, "it has no rows");
  qsort(catalog->ranges, catalog->range_count, sizeof(Validity), by_first);
  for (Validity *range = catalog->ranges; range + 1 < catalog->ranges + catalog->range_count; range++) {
    uint64_t next = range[1].first;
    if (range->open && next > range->first)
      range->last = next - 1;
    if (range->last >= next)
      return fail(error, "two rows cover run %lu, lumisection %u", next >> 32, (uint32_t)next);
  }
  return true;
}

// A broken link counts, so that the table is not passed over in silence.
static bool has_table(const char *folder) {
  struct stat status;
  return folder && (lstat(path_join(folder, TABLE ".csv").text, &status) == 0 ||
                    lstat(path_join(folder, TABLE ".csv.gz").text, &status) == 0);
}

static bool read_ranges(Catalog *catalog, const char *settings, const char *conditions, Error *error) {
  *catalog = (Catalog){0};
  if (!has_table(conditions)) {
    add_range(catalog, (Validity){.last = UINT64_MAX}, settings, conditions);
    return true;
  }
  Reader reader = {catalog, settings, conditions};
  return table_read(conditions, TABLE, columns, take_row, &reader, error) &&
         (put_in_order(catalog, error) || fail(error, "%s/" TABLE ".csv: %s", conditions, error->text));
}

// Most sets differ in one small file, such as the beam spot.
static void share_sources(const ConditionSet *earlier, ConditionSet *set) {
  for (size_t i = 0; i < set->sources.count && i < earlier->sources.count; i++) {
    Buffer *own = &set->sources.contents[i], theirs = earlier->sources.contents[i];
    if (own->size != theirs.size || own->size == 0 || memcmp(own->bytes, theirs.bytes, own->size) != 0)
      continue;
    buffer_free(own);
    *own = theirs;
    set->borrowed |= 1U << i;
  }
}

static bool load_sets(Catalog *catalog, uint64_t most_bytes, Error *error) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < catalog->set_count; i++) {
    ConditionSet *set = &catalog->sets[i];
    if (!(set->detector = detector_load(set->settings, set->folder, &set->sources, error)))
      return false;
    if (i > 0)
      share_sources(set - 1, set);
    if ((bytes += set->detector->bytes) > most_bytes)
      return fail(error,
                  "%zu sets of conditions need about %lu MB; remove old rows of " TABLE
                  ".csv, or raise --conditions-mb",
                  catalog->set_count, (bytes / (i + 1) * catalog->set_count >> 20) + 1);
  }
  return true;
}

static uint64_t checksum(const Catalog *catalog) {
  Sources all = {0};
  Buffer *bytes = sources_add(&all, TABLE);
  for (const Validity *range = catalog->ranges; range < catalog->ranges + catalog->range_count; range++) {
    uint64_t row[] = {range->first, range->last, catalog->sets[range->set].detector->id};
    buffer_append(bytes, row, sizeof row);
  }
  uint64_t id = sources_id(&all);
  sources_free(&all);
  return id;
}

bool catalog_load(Catalog *catalog, const char *settings, const char *conditions, uint64_t most_bytes,
                  Error *error) {
  bool ok = read_ranges(catalog, settings, conditions, error) && load_sets(catalog, most_bytes, error);
  if (ok)
    catalog->id = checksum(catalog);
  else
    catalog_free(catalog);
  return ok;
}

void catalog_free(Catalog *catalog) {
  for (size_t s = 0; s < catalog->set_count; s++) {
    ConditionSet *set = &catalog->sets[s];
    for (size_t i = 0; i < set->sources.count; i++)
      if (set->borrowed >> i & 1)
        set->sources.contents[i] = (Buffer){0};
    sources_free(&set->sources);
    free(set->detector);
    free(set->settings);
    free(set->folder);
  }
  free(catalog->sets);
  free(catalog->ranges);
  *catalog = (Catalog){0};
}

static int against_range(const void *key, const void *element) {
  uint64_t moment = *(const uint64_t *)key;
  const Validity *range = element;
  return (moment > range->last) - (moment < range->first);
}

const Validity *catalog_find(const Catalog *catalog, uint32_t run, uint32_t lumisection) {
  uint64_t moment = moment_of(run, lumisection);
  return bsearch(&moment, catalog->ranges, catalog->range_count, sizeof(Validity), against_range);
}

Detector *catalog_load_one(const char *settings, const char *conditions, uint32_t run, uint32_t lumisection,
                           Error *error) {
  Catalog catalog;
  Detector *detector = NULL;
  if (read_ranges(&catalog, settings, conditions, error)) {
    const Validity *range = catalog_find(&catalog, run, lumisection);
    if (range)
      detector =
          detector_load(catalog.sets[range->set].settings, catalog.sets[range->set].folder, NULL, error);
    else
      error_set(error, "%s/" TABLE ".csv has no conditions for --run %u --lumisection %u", conditions, run,
                lumisection);
  }
  catalog_free(&catalog);
  return detector;
}
