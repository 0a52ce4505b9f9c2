#include "cli/csv.h"

#include "cli/columns.h"
#include "cli/digits.h"

// File 0 is events.csv. A track's hits stand in its own row, in place of their count.
static const Table *const file_tables[CSV_FILES] = {
    NULL, &result_tables[TABLE_hits], &result_tables[TABLE_tracks], &result_tables[TABLE_vertices],
    &result_tables[TABLE_notes]};

static bool lists_hits(const Column *column) {
  return column->offset == offsetof(Tables, tracks.hit_count);
}

const char *csv_name(size_t index) {
  return index == 0 ? "events" : file_tables[index]->name;
}

void csv_header(size_t index, Buffer *text) {
  buffer_print(text, "event%s",
               index == 0 ? ",status,hits,tracks,vertices,reason,stage,value,limit,run,lumisection,fragments,"
                            "pixels,conditions,"
                            "orbit,bunch_crossing"
                          : "");
  for (size_t c = 0; index > 0 && c < file_tables[index]->column_count; c++) {
    const Column *column = &file_tables[index]->columns[c];
    buffer_print(text, ",%s", lists_hits(column) ? "hits" : column->name);
  }
  buffer_print(text, "\n");
}

static void table_rows_text(Buffer *buffer, const Table *table, EventId id, const Result *result) {
  enum { ROOM_FOR_NAME = 64 };
  const uint32_t *hits = result->tables.track_hits.hit;
  uint32_t rows = table_rows(table, result);
  for (uint32_t row = 0; row < rows; row++) {
    size_t listed = table == &result_tables[TABLE_tracks] ? result->tables.tracks.hit_count[row] : 0;
    char *start =
        (char *)buffer_reserve(buffer, (table->column_count + listed + 2) * DIGITS_ROOM + ROOM_FOR_NAME);
    char *text = digits_unsigned(start, id.event + result->frame.index);
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
      uint32_t bits = column_bits(column, result, row);
      *text++ = ',';
      if (lists_hits(column)) {
        for (size_t k = 0; k < listed; k++) {
          *text = ' ';
          text = digits_unsigned(text + (k > 0), *hits++);
        }
      } else if (column->offset == offsetof(Tables, notes.reason)) {
        text = stpcpy(text, reason_name(bits));
      } else {
        text = column_print(text, column, bits);
      }
    }
    *text++ = '\n';
    buffer->size += (size_t)(text - start);
  }
}

void csv_rows(Buffer texts[CSV_FILES], EventId id, const Result *result) {
  const Summary *summary = &result->summary;
  buffer_print(&texts[0], "%lu,%s,%u,%u,%u,%s,%s,%lu,%lu,%u,%u,%u,%u,%016lx,%u,%u\n",
               id.event + result->frame.index, status_name(summary->status), summary->hits, summary->tracks,
               summary->vertices, reason_name(summary->reason), reason_stage(summary->reason), summary->value,
               summary->limit, id.run, id.lumisection, summary->fragments, summary->pixels,
               result->conditions, result->frame.orbit, result->frame.bunch_crossing);
  for (size_t index = 1; index < CSV_FILES; index++)
    table_rows_text(&texts[index], file_tables[index], id, result);
}
