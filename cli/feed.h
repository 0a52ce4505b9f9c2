// The inputs in the files of a command line, held in memory. Those of a raw file are numbered from 1 and
// those of a pixels.csv keep their numbers; where a later file or a repeat would clash, its numbers run on.
#ifndef CLI_FEED_H
#define CLI_FEED_H

#include "base/buffer.h"
#include "cli/options.h"
#include "proto/outcome.h"

// Of an input's first event, in the first pass through the files.
typedef struct {
  uint64_t number, position;
} FeedPlace;

typedef struct {
  Buffer *files; // the memory that the inputs point into
  size_t file_count;
  Input *inputs;
  FeedPlace *places;
  size_t input_count;
  FeedPlace step;  // from one pass to the next
  uint64_t total;  // of inputs, with the repeats
  uint64_t events; // that they give; but a time frame that gets an error as a whole gives only one
  uint32_t run, lumisection;
} Feed;

// A raw file that is cut short, or goes wrong after its first event, ends in one input that will get an error
// or a note. Call feed_free after a failure too.
bool feed_load(Feed *feed, const Options *options, uint32_t products, Error *error);
void feed_free(Feed *feed);

static inline Input feed_input(const Feed *feed, uint64_t index) {
  return feed->inputs[index % feed->input_count];
}

static inline EventId feed_id(const Feed *feed, uint64_t index) {
  return (EventId){feed->places[index % feed->input_count].number +
                       index / feed->input_count * feed->step.number,
                   feed->run, feed->lumisection};
}

// How many events come before an input's first.
static inline uint64_t feed_position(const Feed *feed, uint64_t index) {
  return feed->places[index % feed->input_count].position + index / feed->input_count * feed->step.position;
}

#endif
