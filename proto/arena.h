// Memory with a cap for protobuf-c to unpack into: a hostile message can otherwise take 68 times its size.
#ifndef PROTO_ARENA_H
#define PROTO_ARENA_H

#include <protobuf-c/protobuf-c.h>

typedef struct {
  ProtobufCAllocator allocator;
  char *next;
  size_t left;
} Arena;

static inline void *arena_take(void *context, size_t size) {
  Arena *arena = context;
  size_t rounded = (size + 7) / 8 * 8;
  if (rounded < size || rounded > arena->left)
    return NULL;
  arena->left -= rounded;
  arena->next += rounded;
  return arena->next - rounded;
}

static inline void arena_keep(void *context, void *memory) {
  (void)context;
  (void)memory;
}

// What is unpacked with the returned allocator lives as long as `memory`, which is aligned to 8 bytes.
static inline ProtobufCAllocator *arena_start(Arena *arena, void *memory, size_t size) {
  *arena = (Arena){{arena_take, arena_keep, arena}, memory, size};
  return &arena->allocator;
}

#endif
