#include "cli/columns.h"

#include "base/error.h"
#include "cli/digits.h"

#define TYPE_OF(type) \
  _Generic((type)0, uint32_t : COLUMN_UNSIGNED, int32_t : COLUMN_SIGNED, float : COLUMN_FLOAT)
#define DESCRIBE_COLUMN(table, type, name) {#name, TYPE_OF(type), offsetof(Tables, table.name)},
#define DESCRIBE_COLUMNS(Type, table, COLUMNS, products) \
  static const Column table##_columns[] = {COLUMNS(DESCRIBE_COLUMN)};
RESULT_TABLES(DESCRIBE_COLUMNS)

#define DESCRIBE_TABLE(Type, table, COLUMNS, products) \
  {#table, table##_columns, COUNT_OF(table##_columns), offsetof(Summary, table), products},
const Table result_tables[TABLE_COUNT] = {RESULT_TABLES(DESCRIBE_TABLE)};

uint32_t table_rows(const Table *table, const Result *result) {
  uint32_t rows;
  memcpy(&rows, (const char *)&result->summary + table->rows_offset, sizeof rows);
  return table_wanted(table->products, result->products) ? rows : 0;
}

char *column_print(char *text, const Column *column, uint32_t bits) {
  if (column->type == COLUMN_FLOAT)
    return digits_float(text, bits_float(bits));
  return digits_signed(text, column->type == COLUMN_SIGNED ? (int64_t)(int32_t)bits : (int64_t)bits);
}
