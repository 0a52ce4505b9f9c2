#include "base/table.h"

#include <csv.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { HEADER_WITHIN_BYTES = 16 << 10 };

typedef struct {
  const char *const *columns;
  RowHandler handler; // NULL while only the header is sought
  void *context;
  Error *error;
  bool has_header, failed;
  size_t row, field, header_fields, last_text_field;
  size_t places[MOST_TABLE_COLUMNS]; // of each column in a row, from 1
  size_t starts[MOST_TABLE_COLUMNS]; // of each column in `texts`
  Buffer texts;
  size_t most_found;
  const char *lacking; // of the row that came nearest to being the header
} Reader;

static void take_field(void *text, size_t length, void *context) {
  Reader *reader = context;
  reader->field++;
  reader->last_text_field = length > 0 ? reader->field : reader->last_text_field;
  for (size_t c = 0; reader->columns[c]; c++) {
    if (!reader->has_header && length > 0 && strcasecmp(text, reader->columns[c]) == 0) {
      reader->places[c] = reader->field;
    } else if (reader->has_header && reader->places[c] == reader->field) {
      reader->starts[c] = reader->texts.size;
      buffer_append(&reader->texts, length ? text : "", length + 1);
      return;
    }
  }
}

static void try_header(Reader *reader) {
  size_t found = 0;
  const char *lacking = NULL;
  for (size_t c = 0; reader->columns[c]; c++) {
    found += reader->places[c] != 0;
    lacking = lacking || reader->places[c] ? lacking : reader->columns[c];
  }
  if (found > reader->most_found) {
    reader->most_found = found;
    reader->lacking = lacking;
  }
  reader->has_header = !lacking;
  reader->header_fields = reader->field;
  if (lacking)
    memset(reader->places, 0, sizeof reader->places);
}

static bool pass_row(Reader *reader) {
  const char *fields[MOST_TABLE_COLUMNS];
  if (reader->last_text_field > reader->header_fields)
    return fail(reader->error, "it has %zu fields, and the header %zu", reader->last_text_field,
                reader->header_fields);
  for (size_t c = 0; reader->columns[c]; c++) {
    if (reader->places[c] > reader->field)
      return fail(reader->error, "it ends before the column '%s'", reader->columns[c]);
    fields[c] = (const char *)reader->texts.bytes + reader->starts[c];
  }
  return reader->handler(reader->context, fields, reader->error);
}

static void take_row(int terminator, void *context) {
  (void)terminator;
  Reader *reader = context;
  reader->row += !reader->failed;
  if (!reader->has_header)
    try_header(reader);
  else if (reader->handler && reader->last_text_field && !reader->failed)
    reader->failed = !pass_row(reader);
  reader->field = reader->last_text_field = reader->texts.size = 0;
}

static bool parse(Reader *reader, const uint8_t *bytes, size_t size, unsigned char separator) {
  struct csv_parser parser;
  csv_init(&parser, CSV_APPEND_NULL);
  csv_set_delim(&parser, separator);
  reader->has_header = false;
  reader->row = 0;
  memset(reader->places, 0, sizeof reader->places);
  bool whole = csv_parse(&parser, bytes, size, take_field, take_row, reader) == size &&
               csv_fini(&parser, take_field, take_row, reader) == 0;
  csv_free(&parser);
  return whole ? !reader->failed : fail(reader->error, "no memory to read it");
}

// The separator is the one with which a header is found.
static bool read_rows(Reader *reader, const uint8_t *bytes, size_t size, RowHandler handler) {
  for (const char *separator = ",;\t"; *separator; separator++) {
    parse(reader, bytes, size < HEADER_WITHIN_BYTES ? size : HEADER_WITHIN_BYTES, (unsigned char)*separator);
    if (reader->has_header) {
      reader->handler = handler;
      return parse(reader, bytes, size, (unsigned char)*separator) ||
             fail(reader->error, "row %zu: %s", reader->row, reader->error->text);
    }
  }
  return fail(reader->error, "no header has the column '%s'; the table must be UTF-8 text", reader->lacking);
}

bool table_parse(const Buffer *file, const char *const *columns, RowHandler handler, void *context,
                 Error *error) {
  Reader reader = {.columns = columns, .context = context, .error = error, .lacking = columns[0]};
  size_t mark = file->size >= 3 && memcmp(file->bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  bool ok = read_rows(&reader, mark ? file->bytes + mark : file->bytes, file->size - mark, handler);
  buffer_free(&reader.texts);
  return ok;
}

Path table_path(const char *folder, const char *name) {
  char plain[64], packed[64];
  snprintf(plain, sizeof plain, "%s.csv", name);
  snprintf(packed, sizeof packed, "%s.csv.gz", name);
  bool is_packed =
      access(path_join(folder, plain).text, F_OK) != 0 && access(path_join(folder, packed).text, F_OK) == 0;
  return path_join(folder, is_packed ? packed : plain);
}

bool table_exists(const char *folder, const char *name) {
  return access(table_path(folder, name).text, F_OK) == 0;
}

bool table_read(const char *folder, const char *name, const char *const *columns, RowHandler handler,
                void *context, Error *error) {
  Path path = table_path(folder, name);
  Buffer file = {0};
  bool ok =
      buffer_read_file(&file, path.text, MOST_TABLE_BYTES, error) &&
      (table_parse(&file, columns, handler, context, error) || fail(error, "%s: %s", path.text, error->text));
  buffer_free(&file);
  return ok;
}
