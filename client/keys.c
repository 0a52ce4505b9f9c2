#include "client/keys.h"

#include "base/settings_file.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

enum { KEY_CHARACTERS = 40, MOST_KEY_FILE_BYTES = 8192 };

typedef struct {
  const char *kind;
  size_t count;
  uint8_t key[KEY_BYTES]; // the latest
  Buffer *keys;
} KeyReader;

// A key stands in quotes, since Z85 has the character that starts a comment. No message shows a key.
static bool take_key(void *context, const char *section, const char *name, const char *value, Error *error) {
  (void)section;
  KeyReader *reader = context;
  if (strcmp(name, reader->kind) != 0)
    return fail(error, "expected a %s key here, as in a %s file", reader->kind,
                *reader->kind == 's' ? ".key" : ".pub");
  char text[KEY_CHARACTERS + 1];
  snprintf(text, sizeof text, "%s", value + (*value == '"'));
  if (strlen(value) != KEY_CHARACTERS + (*value == '"' ? 2 : 0) || !zmq_z85_decode(reader->key, text))
    return fail(error, "a key is %d characters of Z85, in quotes", KEY_CHARACTERS);
  reader->count++;
  return true;
}

static bool collect_key(void *context, const char *section, const char *name, const char *value,
                        Error *error) {
  KeyReader *reader = context;
  if (!take_key(reader, section, name, value, error))
    return false;
  buffer_append(reader->keys, reader->key, KEY_BYTES);
  return true;
}

bool keys_read(const char *path, const char *kind, Buffer *keys, Error *error) {
  KeyReader reader = {.kind = kind, .keys = keys};
  return settings_read_file(path, collect_key, &reader, error) &&
         (keys->size > 0 || fail(error, "%s: holds no %s key", path, kind));
}

// libpixseed calls this, so it uses no Buffer.
bool key_read(const char *path, const char *kind, uint8_t key[KEY_BYTES], Error *error) {
  char text[MOST_KEY_FILE_BYTES + 1] = "";
  FILE *file = fopen(path, "rbe");
  size_t size = file ? fread(text, 1, MOST_KEY_FILE_BYTES, file) : 0;
  bool ok = (file && !ferror(file)) || fail(error, "%s: %s", path, strerror(errno));
  if (file)
    fclose(file);
  KeyReader reader = {.kind = kind};
  ok = ok && (size < MOST_KEY_FILE_BYTES || fail(error, "%s: too large for a file of one key", path)) &&
       (strlen(text) == size || fail(error, "%s: holds zero bytes; save it as UTF-8 text", path)) &&
       settings_read_text(path, text, take_key, &reader, error) &&
       (reader.count == 1 ||
        fail(error, "%s: holds %s %s key", path, reader.count ? "more than one" : "no", kind));
  if (ok)
    memcpy(key, reader.key, KEY_BYTES);
  return ok;
}

static bool write_key(const char *path, mode_t mode, const char *kind, const char *key, Error *error) {
  int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  bool written = fd >= 0 && dprintf(fd, "%s = \"%s\"\n", kind, key) > 0;
  if (fd >= 0)
    written &= close(fd) == 0;
  return written || fail(error, "cannot create %s: %s", path, strerror(errno));
}

bool keys_create(const char *name, Error *error) {
  char public_key[KEY_CHARACTERS + 1], secret_key[KEY_CHARACTERS + 1];
  if (zmq_curve_keypair(public_key, secret_key) != 0)
    return fail(error, "cannot make CURVE keys: %s", zmq_strerror(errno));
  Path secret_path, public_path;
  snprintf(secret_path.text, sizeof secret_path.text, "%s.key", name);
  snprintf(public_path.text, sizeof public_path.text, "%s.pub", name);
  if (!write_key(secret_path.text, 0600, "secret", secret_key, error))
    return false;
  if (write_key(public_path.text, 0644, "public", public_key, error))
    return true;
  unlink(secret_path.text);
  return false;
}
