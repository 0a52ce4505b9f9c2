// The first frame of a published or pushed result, and what a consumer learns from its numbers.
#ifndef PROTO_PUBLICATION_H
#define PROTO_PUBLICATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_PUBLICATION_BYTES = 32 };

typedef struct {
  uint64_t node, sequence, batch;
} Publication;

size_t publication_encode(Publication publication, uint8_t bytes[MOST_PUBLICATION_BYTES]);

// False if no daemon wrote the bytes.
bool publication_decode(Publication *publication, const void *bytes, size_t size);

// Moves `last` on to `next`, and returns how many lie between them. After a zeroed one, or another node's,
// that is unknown and counts as none.
uint64_t publication_follow(Publication *last, Publication next);

#endif
