// Numbered copies of every outcome, for subscribers. A slow one misses some, and slows nobody.
#ifndef SERVICE_PUBLISHER_H
#define SERVICE_PUBLISHER_H

#include "service/log.h"
#include "service/socket.h"

#include <stdatomic.h>

typedef struct {
  BoundSocket socket;
  uint64_t node, sequence;
  uint64_t subscriptions;    // distinct prefixes; with none, nothing is copied
  atomic_size_t large_bytes; // of the large outcomes that ZeroMQ holds for subscribers
  uint64_t most_large_bytes;
  RateLimit skip_lines;
} Publisher;

bool publisher_start(struct Daemon *daemon, Error *error);

// Follows some changes of subscription; true if there may be more.
bool publisher_pump(Publisher *publisher);
void publisher_send(Publisher *publisher, const uint8_t *outcome, size_t size);

// Sends the first frame of a numbered message. False if the socket has no room.
bool publication_begin(void *socket, uint64_t node, uint64_t sequence, uint64_t batch);

#endif
