// Reads CSV tables as programs and spreadsheets save them: plain or gzip; with commas, semicolons or tabs;
// with columns in any order and letter case; and with a title above the header, or empty rows.
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/error.h"

enum { MOST_TABLE_COLUMNS = 16 };

// Takes the fields of one row, in the order in which their columns were asked for.
typedef bool (*RowHandler)(void *context, const char *const *fields, Error *error);

// Reads NAME.csv, or else NAME.csv.gz, in a folder. `columns` ends with NULL. A message names file and row.
bool table_read(const char *folder, const char *name, const char *const *columns, RowHandler handler,
                void *context, Error *error);

#endif
