// Reads CSV tables as programs and spreadsheets save them: plain or gzip; with commas, semicolons or tabs;
// with columns in any order and letter case; and with a title above the header, or empty rows.
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/buffer.h"
#include "base/system.h"

enum { MOST_TABLE_COLUMNS = 16 };
#define MOST_TABLE_BYTES ((size_t)8 << 30)

// Takes the fields of one row, in the order in which their columns were asked for.
typedef bool (*RowHandler)(void *context, const char *const *fields, Error *error);

// NAME.csv in a folder, or NAME.csv.gz if only that exists.
Path table_path(const char *folder, const char *name);
bool table_exists(const char *folder, const char *name);

// Reads the bytes of a file. `columns` ends with NULL. A message names the row.
bool table_parse(const Buffer *file, const char *const *columns, RowHandler handler, void *context,
                 Error *error);

// Reads the file at table_path. A message names file and row.
bool table_read(const char *folder, const char *name, const char *const *columns, RowHandler handler,
                void *context, Error *error);

#endif
