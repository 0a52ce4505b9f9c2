// The benchmark's child processes.
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include "base/buffer.h"

#include <stdio.h>
#include <sys/types.h>

#define THIS_PROGRAM "/proc/self/exe"

// A command line. A zeroed one is empty; process_start uses it up.
typedef struct {
  Buffer words;         // each ends with a zero
  const char *variable; // NAME=VALUE for its environment, or NULL
} Line;

// Adds one word, which may hold spaces; or several that spaces separate.
__attribute__((format(printf, 2, 3))) void line_word(Line *line, const char *format, ...);
void line_words(Line *line, const char *words);

typedef struct {
  pid_t pid;
  FILE *output; // standard output and error together
  uint64_t start_ns;
  double seconds, peak_mb; // once it has ended; the peak is that of the largest among it and its children
} Process;

// The process is sent SIGTERM if this one ends first.
bool process_start(Process *process, Line *line, Error *error);

// Reads the rest of its output, which a zero follows, and waits for it. If it has failed, the error is that
// output.
bool process_finish(Process *process, Buffer *output, Error *error);

static inline bool process_run(Process *process, Line *line, Buffer *output, Error *error) {
  return process_start(process, line, error) && process_finish(process, output, error);
}

#endif
