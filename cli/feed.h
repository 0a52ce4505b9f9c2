// The events of the input files, held in memory and numbered from 1 across files and repeats.
#ifndef CLI_FEED_H
#define CLI_FEED_H

#include "base/buffer.h"
#include "cli/options.h"
#include "proto/outcome.h"

typedef struct {
  Buffer *files;
  size_t file_count;
  Input *inputs;
  size_t input_count;
  uint64_t total; // with the repeats
  uint32_t run, lumisection;
} Feed;

// A file that is cut short, or goes wrong after its first event, ends in one input that will get an error.
// Call feed_free after a failure too.
bool feed_load(Feed *feed, const Options *options, uint32_t products, Error *error);
void feed_free(Feed *feed);

static inline Input feed_input(const Feed *feed, uint64_t index) {
  return feed->inputs[index % feed->input_count];
}

static inline EventId feed_id(const Feed *feed, uint64_t index) {
  return (EventId){index + 1, feed->run, feed->lumisection};
}

#endif
