#include "cli/feed.h"

#include "reco/unpack_cms.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool split_events(const Buffer *file, const char *path, uint32_t products, Buffer *inputs,
                         Error *error) {
  for (size_t at = 0; at < file->size;) {
    size_t left = file->size - at;
    Input input = {file->bytes + at, cms_walk(file->bytes + at, left, NULL, NULL).bytes,
                   .products = products};
    if (input.size > left && at == 0)
      return fail(error,
                  "%s: not a CMS raw.bin, or cut short: its first event needs %lu bytes, and it has %zu",
                  path, input.size, left);
    if (input.size > left) {
      fprintf(stderr, "pixseed: %s: the event at byte %zu needs %lu bytes, and only %zu follow\n", path, at,
              input.size, left);
      input.size = left;
    }
    buffer_append(inputs, &input, sizeof input);
    at += input.size;
  }
  return true;
}

bool feed_load(Feed *feed, const Options *options, uint32_t products, Error *error) {
  *feed = (Feed){.files = allocate(options->file_count, sizeof(Buffer)),
                 .file_count = options->file_count,
                 .run = options->run,
                 .lumisection = options->lumisection};
  size_t room = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
  Buffer inputs = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < feed->file_count; i++) {
    ok = buffer_read_file(&feed->files[i], options->files[i], room, error) &&
         split_events(&feed->files[i], options->files[i], products, &inputs, error);
    room -= feed->files[i].size;
  }
  feed->inputs = (Input *)inputs.bytes;
  feed->input_count = inputs.size / sizeof(Input);
  feed->total = feed->input_count * (uint64_t)options->repeat;
  return ok;
}

void feed_free(Feed *feed) {
  for (size_t i = 0; i < feed->file_count; i++)
    buffer_free(&feed->files[i]);
  free(feed->files);
  free(feed->inputs);
}
