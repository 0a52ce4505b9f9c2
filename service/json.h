// What the daemon's writers of JSON share.
#ifndef SERVICE_JSON_H
#define SERVICE_JSON_H

#include "base/buffer.h"

#include <jansson.h>

// A string, also of text that is not UTF-8, such as a path may be.
json_t *json_text(const char *text);

// Appends the value, and lets go of it.
void json_print(Buffer *text, json_t *value, size_t flags);

#endif
