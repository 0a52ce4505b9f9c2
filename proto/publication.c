#include "proto/publication.h"

#include "proto/arena.h"
#include "proto/outcome.h"
#include "proto/pixseed.pb-c.h"

size_t publication_encode(Publication publication, uint8_t bytes[MOST_PUBLICATION_BYTES]) {
  Pixseed__Publication message = PIXSEED__PUBLICATION__INIT;
  message.version = WIRE_VERSION;
  message.node = publication.node;
  message.sequence = publication.sequence;
  message.batch = publication.batch;
  return pixseed__publication__pack(&message, bytes);
}

bool publication_decode(Publication *publication, const void *bytes, size_t size) {
  uint64_t memory[128];
  Arena arena;
  const Pixseed__Publication *message =
      pixseed__publication__unpack(arena_start(&arena, memory, sizeof memory), size, bytes);
  if (!message || message->version == 0)
    return false;
  *publication = (Publication){message->node, message->sequence, message->batch};
  return true;
}

uint64_t publication_follow(Publication *last, Publication next) {
  bool follows = (last->node || last->sequence) && next.node == last->node && next.sequence > last->sequence;
  uint64_t missed = follows ? next.sequence - last->sequence - 1 : 0;
  *last = next;
  return missed;
}
