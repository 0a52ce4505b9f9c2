#include "cli/feed.h"

#include "cli/pixel_file.h"
#include "detector/its_raw_split.h"
#include "reco/unpack_cms.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
  Buffer inputs, places;
  FeedPlace next; // its number is the least that is still free
  uint32_t products;
  const char *path;
} Splitter;

// `number` is the one that the input's first event would like.
static void add_input(Splitter *splitter, Input input, uint64_t number, uint64_t events) {
  input.products = splitter->products;
  FeedPlace place = {number > splitter->next.number ? number : splitter->next.number,
                     splitter->next.position};
  buffer_append(&splitter->inputs, &input, sizeof input);
  buffer_append(&splitter->places, &place, sizeof place);
  splitter->next = (FeedPlace){place.number + events, place.position + events};
}

static bool split_cms(Splitter *splitter, const Buffer *file, Error *error) {
  for (size_t at = 0; at < file->size;) {
    size_t left = file->size - at;
    Input input = {file->bytes + at, cms_walk(file->bytes + at, left, NULL, NULL).bytes,
                   .format = FORMAT_CMS_RAW};
    if (input.size > left && at == 0)
      return fail(
          error,
          "not a CMS raw.bin, an ITS .raw or a pixels.csv, or cut short: as a raw.bin, its first event "
          "needs %lu bytes, and it has %zu",
          input.size, left);
    if (input.size > left) {
      fprintf(stderr, "pixseed: %s: the event at byte %zu needs %lu bytes, and only %zu follow\n",
              splitter->path, at, input.size, left);
      input.size = left;
    }
    add_input(splitter, input, 1, 1);
    at += input.size;
  }
  return true;
}

// The records take the place of the file's text.
static bool split_pixels(Splitter *splitter, Buffer *file, Error *error) {
  Buffer records = {0}, list = {0};
  bool ok = pixel_file_parse(file, &records, &list, error);
  buffer_free(file);
  *file = records;
  const PixelEvent *events = (const PixelEvent *)list.bytes;
  size_t count = ok ? list.size / sizeof *events : 0;
  uint64_t shift =
      count && events[0].number < splitter->next.number ? splitter->next.number - events[0].number : 0;
  for (size_t i = 0; ok && i < count; i++) {
    Input input = {file->bytes + events[i].first * sizeof(PixelRecord), events[i].count * sizeof(PixelRecord),
                   .format = FORMAT_PIXELS};
    add_input(splitter, input, events[i].number + shift, 1);
    ok = splitter->next.number - 1 <= INT64_MAX || fail(error, "its event numbers would run on past 2^63");
  }
  buffer_free(&list);
  return ok;
}

static bool split_its(Splitter *splitter, Buffer *file) {
  Buffer sizes = {0};
  its_split(file, MOST_INPUT_BYTES, &sizes);
  ItsIndex index = {0};
  const uint8_t *bytes = file->bytes;
  for (size_t i = 0; i < sizes.size / sizeof(size_t); i++) {
    size_t size = ((const size_t *)sizes.bytes)[i];
    bool indexed = size <= MOST_INPUT_BYTES && its_index_build(&index, bytes, (uint32_t)size);
    add_input(splitter, (Input){bytes, size, .format = FORMAT_ITS_RAW}, 1, indexed ? index.frame_count : 1);
    bytes += size;
  }
  its_index_free(&index);
  buffer_free(&sizes);
  return true;
}

static bool ends_with(const char *path, const char *ending) {
  return strlen(path) >= strlen(ending) && strcasecmp(path + strlen(path) - strlen(ending), ending) == 0;
}

// The content decides, and the name only for an ITS file whose first page is damaged. A raw.bin starts with a
// small count, whose upper bytes are zero. UTF-16 is text too, so that the table reader can say what is
// wrong.
static Format file_format(const Buffer *file, const char *path) {
  enum { SAMPLE_BYTES = 64 };
  if (its_is_page(file->bytes, file->size))
    return FORMAT_ITS_RAW;
  if ((ends_with(path, ".raw") || ends_with(path, ".raw.gz")) &&
      (cms_walk(file->bytes, file->size, NULL, NULL).bytes > file->size || !load_unaligned32(file->bytes)))
    return FORMAT_ITS_RAW;
  if (file->size < 4)
    return FORMAT_CMS_RAW;
  bool utf16 = memcmp(file->bytes, "\xff\xfe", 2) == 0 || memcmp(file->bytes, "\xfe\xff", 2) == 0;
  bool text = !memchr(file->bytes, 0, file->size < SAMPLE_BYTES ? file->size : SAMPLE_BYTES);
  return text || (utf16 && (file->bytes[2] || file->bytes[3])) ? FORMAT_PIXELS : FORMAT_CMS_RAW;
}

static bool split_file(Splitter *splitter, Buffer *file, Error *error) {
  Format format = file_format(file, splitter->path);
  bool ok = format == FORMAT_PIXELS    ? split_pixels(splitter, file, error)
            : format == FORMAT_ITS_RAW ? split_its(splitter, file)
                                       : split_cms(splitter, file, error);
  return ok || fail(error, "%s: %s", splitter->path, error->text);
}

bool feed_load(Feed *feed, const Options *options, uint32_t products, Error *error) {
  *feed = (Feed){.files = allocate(options->file_count, sizeof(Buffer)),
                 .file_count = options->file_count,
                 .run = options->run,
                 .lumisection = options->lumisection};
  size_t room = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
  Splitter splitter = {.products = products};
  bool ok = true;
  for (size_t i = 0; ok && i < feed->file_count; i++) {
    splitter.path = options->files[i];
    ok = buffer_read_file(&feed->files[i], splitter.path, room, error) &&
         split_file(&splitter, &feed->files[i], error);
    room -= feed->files[i].size < room ? feed->files[i].size : room;
  }
  feed->inputs = (Input *)splitter.inputs.bytes;
  feed->places = (FeedPlace *)splitter.places.bytes;
  feed->input_count = splitter.inputs.size / sizeof(Input);
  feed->total = feed->input_count * (uint64_t)options->repeat;
  feed->events = splitter.next.position * options->repeat;
  if (!ok || feed->total == 0)
    return ok;
  feed->step = (FeedPlace){splitter.next.number - feed->places[0].number, splitter.next.position};
  return options->repeat <= (UINT64_MAX - feed->places[0].number) / feed->step.number ||
         fail(error, "with --repeat %u, the event numbers would run on past 2^64", options->repeat);
}

void feed_free(Feed *feed) {
  for (size_t i = 0; i < feed->file_count; i++)
    buffer_free(&feed->files[i]);
  free(feed->files);
  free(feed->inputs);
  free(feed->places);
}
