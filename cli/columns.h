// The tables of a result, described so that one loop can print or compare any of them.
#ifndef CLI_COLUMNS_H
#define CLI_COLUMNS_H

#include "reco/result.h"

typedef enum { COLUMN_UNSIGNED, COLUMN_SIGNED, COLUMN_FLOAT } ColumnType;

typedef struct {
  const char *name;
  ColumnType type;
  size_t offset; // in Tables
} Column;

typedef struct {
  const char *name;
  const Column *columns;
  size_t column_count;
  size_t rows_offset; // in Summary
  uint32_t products;
} Table;

#define TABLE_INDEX(Type, table, COLUMNS, products) TABLE_##table,
enum { RESULT_TABLES(TABLE_INDEX) TABLE_COUNT };

extern const Table result_tables[TABLE_COUNT];

// 0 for a table that was not asked for.
uint32_t table_rows(const Table *table, const Result *result);

// The bits of one value.
static inline uint32_t column_bits(const Column *column, const Result *result, size_t row) {
  const char *values;
  uint32_t bits;
  memcpy(&values, (const char *)&result->tables + column->offset, sizeof values);
  memcpy(&bits, values + 4 * row, sizeof bits);
  return bits;
}

// Writes one value as digits.h does.
char *column_print(char *text, const Column *column, uint32_t bits);

#endif
