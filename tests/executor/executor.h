// Runs the GPU's code path on a CPU. A block's threads are fibres: each runs until it has to wait, and the
// next is drawn at random, so a missing barrier shows as a wrong result. Include this before anything of
// reco; it provides the primitives that gpu/primitives.cuh has for CUDA.
#ifndef TESTS_EXECUTOR_H
#define TESTS_EXECUTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint32_t blocks, threads; // a multiple of 32 threads
  uint64_t seed;
  const char *lost_barrier; // "file.h:line" of a barrier to leave out, or NULL
} Schedule;

// Runs the blocks one after another, in a shuffled order. It aborts if threads wait for one that has ended.
void executor_launch(Schedule schedule, void (*kernel)(void *), void *argument);

typedef struct {
  uint32_t thread, threads, block, blocks;
} Position;

extern _Thread_local Position executor_position;

void executor_block_barrier(const char *site);
void executor_warp_barrier(const char *site);

// What each thread of the warp gave, valid until this thread's next call.
const uint32_t *executor_warp_exchange(uint32_t value);

// The block's memory for one declaration. It starts as garbage.
void *executor_scratch(const void *declaration, size_t bytes);

#define RECO_MANY_THREADS
#define EXECUTOR_TEXT(x) #x
#define EXECUTOR_SITE(line) __FILE__ ":" EXECUTOR_TEXT(line)
#define block_barrier() executor_block_barrier(EXECUTOR_SITE(__LINE__))
#define warp_barrier() executor_warp_barrier(EXECUTOR_SITE(__LINE__))
#define BLOCK_SCRATCH(Type, name) \
  static char name##_declaration; \
  Type *const name = executor_scratch(&name##_declaration, sizeof(Type))

static inline uint32_t thread_index(void) {
  return executor_position.thread;
}
static inline uint32_t thread_count(void) {
  return executor_position.threads;
}
static inline uint32_t block_index(void) {
  return executor_position.block;
}
static inline uint32_t block_count(void) {
  return executor_position.blocks;
}
static inline uint32_t count_bits(uint32_t mask) {
  return (uint32_t)__builtin_popcount(mask);
}

uint32_t warp_match(uint32_t value);
uint32_t warp_ballot(bool vote);
uint32_t warp_shuffle_up(uint32_t value, uint32_t lanes);

uint32_t atomic_add32(uint32_t *target, uint32_t value);
uint32_t atomic_min32(uint32_t *target, uint32_t value);
void atomic_max32(uint32_t *target, uint32_t value);
void atomic_add64(uint64_t *target, uint64_t value);
void atomic_min64(uint64_t *target, uint64_t value);
uint32_t relaxed_load32(const uint32_t *source);
void relaxed_store32(uint32_t *target, uint32_t value);

#endif
