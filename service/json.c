#include "service/json.h"

#include <stdlib.h>
#include <string.h>

json_t *json_text(const char *text) {
  json_t *string = json_string(text);
  if (string)
    return string;
  char *plain = allocate(strlen(text) + 1, 1);
  for (size_t i = 0; text[i]; i++)
    plain[i] = (char)(text[i] & 0x80 ? '?' : text[i]);
  string = json_string(plain);
  free(plain);
  return string;
}

static int append(const char *bytes, size_t size, void *text) {
  buffer_append(text, bytes, size);
  return 0;
}

void json_print(Buffer *text, json_t *value, size_t flags) {
  json_dump_callback(value, append, text, flags | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
  json_decref(value);
}
