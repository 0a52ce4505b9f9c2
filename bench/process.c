#include "bench/process.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

enum { MOST_WORDS = 64 };

void line_word(Line *line, const char *format, ...) {
  Path word;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(word.text, sizeof word.text, format, arguments);
  va_end(arguments);
  buffer_append(&line->words, word.text, strlen(word.text) + 1);
}

void line_words(Line *line, const char *words) {
  for (int length; *words; words += length + (words[length] == ' '))
    line_word(line, "%.*s", length = (int)strcspn(words, " "), words);
}

_Noreturn static void become(const Line *line, int output) {
  char *words[MOST_WORDS + 1] = {0}, *text = (char *)line->words.bytes;
  for (size_t at = 0, count = 0; at < line->words.size && count < MOST_WORDS; at += strlen(text + at) + 1)
    words[count++] = text + at;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  if (line->variable)
    putenv((char *)line->variable);
  execvp(text, words);
  dprintf(STDERR_FILENO, "%s: %s\n", text, strerror(errno));
  _exit(EX_UNAVAILABLE);
}

bool process_start(Process *process, Line *line, Error *error) {
  int ends[2];
  *process = (Process){.pid = -1, .start_ns = clock_ns()};
  if (pipe2(ends, O_CLOEXEC) == 0) {
    if ((process->pid = fork()) == 0)
      become(line, ends[1]);
    close(ends[1]);
    if (process->pid < 0 || !(process->output = fdopen(ends[0], "r")))
      close(ends[0]);
  }
  buffer_free(&line->words);
  return process->output || fail(error, "cannot start a process: %s", strerror(errno));
}

bool process_finish(Process *process, Buffer *output, Error *error) {
  output->size = 0;
  for (size_t got = 1; got > 0; output->size += got)
    got = fread(buffer_reserve(output, BUFSIZ), 1, BUFSIZ, process->output);
  while (output->size > 0 && output->bytes[output->size - 1] == '\n')
    output->size--;
  output->bytes[output->size] = 0;
  fclose(process->output);
  int status = -1;
  struct rusage usage = {0};
  TEMP_FAILURE_RETRY(wait4(process->pid, &status, 0, &usage));
  process->seconds = (double)(clock_ns() - process->start_ns) * 1e-9;
  process->peak_mb = (double)usage.ru_maxrss / 1024;
  const char *last_line = strrchr((char *)output->bytes, '\n');
  return status == 0 || fail(error, "%s",
                             last_line      ? last_line + 1
                             : output->size ? (char *)output->bytes
                                            : "it was killed");
}
