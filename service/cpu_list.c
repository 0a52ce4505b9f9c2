#include "service/cpu_list.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool take_number(const char **text, unsigned long *number) {
  char *end;
  if (!isdigit((unsigned char)**text))
    return false;
  *number = strtoul(*text, &end, 10);
  *text = end;
  return true;
}

static bool take_range(const char **text, unsigned long *first, unsigned long *last) {
  if (!take_number(text, first))
    return false;
  *last = *first;
  if (**text != '-')
    return true;
  ++*text;
  return take_number(text, last) && *last >= *first;
}

bool cpu_list_parse(CpuList *list, const char *text, Error *error) {
  cpu_set_t allowed, listed;
  CPU_ZERO(&listed);
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return fail(error, "--cpus: cannot tell which CPUs this process may use: %s", strerror(errno));
  list->count = 0;
  for (const char *rest = text; *rest; rest += strspn(rest, ", ")) {
    unsigned long first, last;
    if (!take_range(&rest, &first, &last))
      return fail(error, "--cpus takes numbers and ranges, such as 0-3,8, not '%s'", text);
    for (unsigned long cpu = first; cpu <= last; cpu++) {
      if (cpu >= CPU_SETSIZE || !CPU_ISSET(cpu, &allowed))
        return fail(error, "--cpus: this process may not use CPU %lu", cpu);
      if (CPU_ISSET(cpu, &listed))
        return fail(error, "--cpus names CPU %lu twice", cpu);
      CPU_SET(cpu, &listed);
      list->of[list->count++] = (uint16_t)cpu;
    }
  }
  return true;
}

bool cpu_list_pin(const CpuList *list, unsigned first, unsigned count, Error *error) {
  if (list->count == 0)
    return true;
  cpu_set_t set;
  CPU_ZERO(&set);
  for (unsigned i = first; i < first + count; i++)
    CPU_SET(list->of[i % list->count], &set);
  return sched_setaffinity(0, sizeof set, &set) == 0 || fail(error, "%s", strerror(errno));
}
