// CURVE keys in text files: lines of `secret = KEY` or `public = KEY`, in Z85.
#ifndef CLIENT_KEYS_H
#define CLIENT_KEYS_H

#include "base/buffer.h"

enum { KEY_BYTES = 32 };

// Appends the file's keys of one kind, "secret" or "public". It must have at least one.
bool keys_read(const char *path, const char *kind, Buffer *keys, Error *error);

// The same for a file with exactly one.
bool key_read(const char *path, const char *kind, uint8_t key[KEY_BYTES], Error *error);

// Creates NAME.key, which only its owner can read, and NAME.pub. It replaces neither.
bool keys_create(const char *name, Error *error);

#endif
