#include "tests/executor/executor.h"

#include "base/error.h"
#include "sim/random.h"

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { WARP = 32, MOST_THREADS = 512, STACK_BYTES = 256 << 10, MOST_SCRATCH = 32, SAVED_REGISTERS = 6 };

#ifdef __SANITIZE_ADDRESS__
#define START_SWITCH __sanitizer_start_switch_fiber
#define FINISH_SWITCH __sanitizer_finish_switch_fiber
#else
#define START_SWITCH(fake_stack, bottom, size) ((void)(fake_stack), (void)(bottom))
#define FINISH_SWITCH(fake_stack, bottom, size) ((void)(fake_stack))
#endif

// swapcontext makes a system call at each switch, and an event takes millions.
void fibre_switch(void **save, void *resume);
__asm__(".pushsection .text\n.globl fibre_switch\nfibre_switch:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n.popsection");

typedef struct {
  Schedule schedule;
  Random random;
  void (*kernel)(void *);
  void *argument;
  char *stacks;
  void *fibres[MOST_THREADS], *scheduler;
  const void *scheduler_bottom;
  size_t scheduler_size;
  uint32_t ready[MOST_THREADS], ready_count, ended;
  uint32_t at_block_barrier, at_warp_barrier[MOST_THREADS / WARP];
  uint32_t exchanges[MOST_THREADS],
      exchanged[2][MOST_THREADS]; // two sets, for a thread may be one call ahead
  struct {
    const void *declaration;
    void *memory;
  } scratch[MOST_SCRATCH];
  size_t scratch_count;
} Executor;

_Thread_local Position executor_position;
static _Thread_local Executor *running;

static void suspend(bool for_good) {
  void *fake_stack = NULL;
  START_SWITCH(for_good ? NULL : &fake_stack, running->scheduler_bottom, running->scheduler_size);
  fibre_switch(&running->fibres[thread_index()], running->scheduler);
  FINISH_SWITCH(fake_stack, NULL, NULL);
}

static void fibre_main(void) {
  FINISH_SWITCH(NULL, &running->scheduler_bottom, &running->scheduler_size);
  running->kernel(running->argument);
  running->ended++;
  suspend(true);
}

static void meet(uint32_t *arrived, uint32_t first, uint32_t count) {
  if (++*arrived == count) {
    *arrived = 0;
    for (uint32_t thread = first; thread < first + count; thread++)
      running->ready[running->ready_count++] = thread;
  }
  suspend(false);
}

static bool is_lost(const char *site) {
  const char *lost = running->schedule.lost_barrier;
  return site && lost && strcmp(strrchr(site, '/') + 1, lost) == 0;
}

void executor_block_barrier(const char *site) {
  if (!is_lost(site))
    meet(&running->at_block_barrier, 0, thread_count());
}

void executor_warp_barrier(const char *site) {
  if (!is_lost(site))
    meet(&running->at_warp_barrier[thread_index() / WARP], thread_index() / WARP * WARP, WARP);
}

const uint32_t *executor_warp_exchange(uint32_t value) {
  uint32_t *set = running->exchanged[running->exchanges[thread_index()]++ % 2];
  set[thread_index()] = value;
  executor_warp_barrier(NULL);
  return set + (size_t)(thread_index() / WARP * WARP);
}

static uint32_t lanes_with(const uint32_t *values, uint32_t value) {
  uint32_t mask = 0;
  for (uint32_t lane = 0; lane < WARP; lane++)
    mask |= (uint32_t)(values[lane] == value) << lane;
  return mask;
}

uint32_t warp_match(uint32_t value) {
  return lanes_with(executor_warp_exchange(value), value);
}

uint32_t warp_ballot(bool vote) {
  return lanes_with(executor_warp_exchange(vote), true);
}

uint32_t warp_shuffle_up(uint32_t value, uint32_t lanes) {
  const uint32_t *values = executor_warp_exchange(value);
  return thread_index() % WARP >= lanes ? values[thread_index() % WARP - lanes] : value;
}

// Lock-free code must be right however its steps interleave.
static void maybe_yield(void) {
  if (random_below(&running->random, 8) != 0)
    return;
  running->ready[running->ready_count++] = thread_index();
  suspend(false);
}

uint32_t atomic_add32(uint32_t *target, uint32_t value) {
  *target += value;
  return *target - value;
}

uint32_t atomic_min32(uint32_t *target, uint32_t value) {
  maybe_yield();
  uint32_t old = *target;
  *target = value < old ? value : old;
  return old;
}

void atomic_max32(uint32_t *target, uint32_t value) {
  *target = value > *target ? value : *target;
}

void atomic_add64(uint64_t *target, uint64_t value) {
  *target += value;
}

void atomic_min64(uint64_t *target, uint64_t value) {
  *target = value < *target ? value : *target;
}

uint32_t relaxed_load32(const uint32_t *source) {
  maybe_yield();
  return *source;
}

void relaxed_store32(uint32_t *target, uint32_t value) {
  *target = value;
}

void *executor_scratch(const void *declaration, size_t bytes) {
  for (size_t i = 0; i < running->scratch_count; i++)
    if (running->scratch[i].declaration == declaration)
      return running->scratch[i].memory;
  running->scratch[running->scratch_count].declaration = declaration;
  return running->scratch[running->scratch_count++].memory = memset(allocate(bytes, 1), 0xa5, bytes);
}

static void run_block(Executor *executor) {
  uint32_t threads = executor->schedule.threads;
  for (uint32_t thread = 0; thread < threads; thread++) {
    void (**top)(void) = (void (**)(void))(executor->stacks + (thread + 1) * (size_t)STACK_BYTES);
    ASAN_UNPOISON_MEMORY_REGION(top - 512, 512 * sizeof *top); // the frames that the last fibre never left
    top[-2] = fibre_main; // where fibre_switch returns to, with the stack aligned as after a call
    executor->fibres[thread] = top - 2 - SAVED_REGISTERS;
    executor->ready[thread] = thread;
    executor->exchanges[thread] = 0;
  }
  for (executor->ready_count = threads, executor->ended = 0; executor->ready_count > 0;) {
    // Mostly the newest goes on, so that one warp can run far ahead of the others.
    uint32_t among = random_below(&executor->random, 64) == 0 || executor->ready_count < WARP
                         ? executor->ready_count
                         : WARP;
    uint32_t *drawn = &executor->ready[executor->ready_count - 1 - random_below(&executor->random, among)];
    uint32_t thread = executor_position.thread = *drawn;
    *drawn = executor->ready[--executor->ready_count];
    void *fake_stack = NULL;
    START_SWITCH(&fake_stack, executor->stacks + thread * (size_t)STACK_BYTES, STACK_BYTES);
    fibre_switch(&executor->scheduler, executor->fibres[thread]);
    FINISH_SWITCH(fake_stack, NULL, NULL);
  }
  if (executor->ended != threads) {
    fprintf(stderr, "executor: %u threads wait at a barrier that the others did not reach\n",
            threads - executor->ended);
    abort();
  }
  while (executor->scratch_count > 0)
    free(executor->scratch[--executor->scratch_count].memory);
}

void executor_launch(Schedule schedule, void (*kernel)(void *), void *argument) {
  size_t bytes = schedule.threads * (size_t)STACK_BYTES;
  Executor executor = {schedule,
                       {schedule.seed},
                       kernel,
                       argument,
                       .stacks =
                           mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
  if (executor.stacks == MAP_FAILED || schedule.blocks == 0 || schedule.threads % WARP != 0 ||
      schedule.threads > MOST_THREADS)
    abort();
  running = &executor;
  uint32_t *order = allocate(schedule.blocks, sizeof *order);
  for (uint32_t i = 0; i < schedule.blocks; i++) {
    uint32_t other = random_below(&executor.random, i + 1);
    order[i] = order[other];
    order[other] = i;
  }
  for (uint32_t i = 0; i < schedule.blocks; i++) {
    executor_position = (Position){0, schedule.threads, order[i], schedule.blocks};
    run_block(&executor);
  }
  running = NULL;
  free(order);
  for (size_t end = STACK_BYTES; end <= bytes; end += STACK_BYTES)
    ASAN_UNPOISON_MEMORY_REGION(executor.stacks + end - 4096, 4096);
  munmap(executor.stacks, bytes);
}
