// Results as CSV text.
#ifndef CLI_CSV_H
#define CLI_CSV_H

#include "base/buffer.h"
#include "proto/outcome.h"

enum { CSV_FILES = 5 };

// The name of file `index`, without its ending.
const char *csv_name(size_t index);
void csv_header(size_t index, Buffer *text);

// Appends an event's rows to the text of each file.
void csv_rows(Buffer texts[CSV_FILES], EventId id, const Result *result);

#endif
