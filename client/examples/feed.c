// Sends the events of a CMS raw.bin through daemons, and prints each one's hardest track.
//
//   cc feed.c $(pkg-config --cflags --libs pixseed) -o feed
//   ./feed raw.bin REPEAT tcp://127.0.0.1:5770 [ENDPOINT...]
#include <pixseed.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t word_at(const unsigned char *bytes) {
  uint32_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

// An event is a count of fragments, and then each one's FED id, size and bytes. The daemon judges one that
// is cut short.
static size_t event_size(const unsigned char *bytes, size_t left) {
  size_t size = 4;
  for (uint32_t fragments = left >= 4 ? word_at(bytes) : 0; fragments > 0 && size <= left; fragments--)
    size += 8 + (size + 8 <= left ? (size_t)word_at(bytes + size + 4) : 0);
  return size < left ? size : left;
}

static unsigned char *read_file(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return NULL;
  long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  unsigned char *bytes = length > 0 ? (unsigned char *)malloc((size_t)length) : NULL;
  rewind(file);
  *size = bytes ? fread(bytes, 1, (size_t)length, file) : 0;
  fclose(file);
  return bytes;
}

static void print_event(const pixseed_event *event) {
  printf("event %" PRIu64 ": %s, %u tracks", event->event, pixseed_status_name(event->status),
         event->tracks_count);
  if (event->reason)
    printf(", %s", pixseed_reason_name(event->reason));
  if (event->tracks && event->tracks_count > 0)
    printf(", the hardest of %.3f GeV", event->tracks->pt[0]);
  putchar('\n');
}

static int feed(pixseed_client *client, const unsigned char *raw, size_t size, long passes,
                pixseed_error *error) {
  pixseed_input input;
  memset(&input, 0, sizeof input);
  input.format = PIXSEED_CMS_RAW;
  input.products = PIXSEED_TRACKS | PIXSEED_VERTICES;
  input.event = 1;
  for (size_t at = 0; passes > 0 || pixseed_unanswered(client) > 0;) {
    input.bytes = raw + at;
    input.size = event_size(raw + at, size - at);
    int result = passes > 0 ? pixseed_submit(client, &input, 1, error) : 0;
    if (result > 0) {
      input.event++;
      at = (at + input.size) % size;
      passes -= at == 0;
    } else if (result == 0) { // no credit, or nothing left to send
      pixseed_outcome outcome;
      result = pixseed_receive(client, -1, &outcome, error);
      for (size_t i = 0; i < outcome.event_count; i++)
        print_event(outcome.events[i]);
    }
    if (result < 0)
      return result;
  }
  return 0;
}

int main(int argc, char **argv) {
  size_t size = 0;
  unsigned char *raw = argc > 3 ? read_file(argv[1], &size) : NULL;
  if (size == 0) {
    fprintf(stderr, "usage: %s RAW.BIN REPEAT ENDPOINT..., with a file that can be read\n", argv[0]);
    free(raw);
    return EXIT_FAILURE;
  }
  pixseed_options options;
  memset(&options, 0, sizeof options);
  options.endpoints = (const char *const *)argv + 3;
  options.endpoint_count = (size_t)argc - 3;
  options.flags = PIXSEED_BORROW;
  pixseed_client *client;
  pixseed_error error;
  int code = pixseed_connect(&client, &options, &error);
  if (code == 0)
    code = feed(client, raw, size, strtol(argv[2], NULL, 10), &error);
  if (code < 0)
    fprintf(stderr, "%s\n", error.text);
  pixseed_close(client);
  free(raw);
  return code < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
