// What the writers and readers of JSON share.
#ifndef SERVICE_JSON_H
#define SERVICE_JSON_H

#include "base/buffer.h"

#include <jansson.h>

// A string, also of text that is not UTF-8, such as a path may be.
json_t *json_text(const char *text);

// Appends the value, and lets go of it.
void json_print(Buffer *text, json_t *value, size_t flags);

// 0 if the object has no such number.
static inline double number_in(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

#endif
