// The CPUs that worker threads are pinned to.
#ifndef SERVICE_CPU_LIST_H
#define SERVICE_CPU_LIST_H

#include "base/error.h"

#include <sched.h>
#include <stdint.h>

// An empty one pins nothing.
typedef struct {
  unsigned count;
  uint16_t of[CPU_SETSIZE];
} CpuList;

// Reads a list such as 0-3,8, of CPUs that this process may use.
bool cpu_list_parse(CpuList *list, const char *text, Error *error);

// Confines the calling thread to `count` of the CPUs from the `first` on, going round the list.
bool cpu_list_pin(const CpuList *list, unsigned first, unsigned count, Error *error);

#endif
