// Fault injection. The linker puts these in front of the real functions (--wrap), in the tests' programs
// only; pixseed itself has no such code. An event asks for a fault with the id of its first fragment, which
// is no pixel FED's, so that any other back end reconstructs it as usual.
#include "cpu_fallback/cpu.h"
#include "gpu/device.h"

#include <stdlib.h>
#include <unistd.h>

enum { CRASH_CPU = 9001, STALL_CPU = 9002, FAULT_GPU = 9003, DIFFER_ON_CPU = 9004 };

Backend *real_cpu_open(const Detector *detector, Isa isa, Error *error) __asm__("__real_cpu_open");
Backend *faulty_cpu_open(const Detector *detector, Isa isa, Error *error) __asm__("__wrap_cpu_open");
void real_upload(DeviceStream *stream, void *target, const void *source,
                 size_t bytes) __asm__("__real_device_upload");
void faulty_upload(DeviceStream *stream, void *target, const void *source,
                   size_t bytes) __asm__("__wrap_device_upload");
void real_launch(DeviceStream *stream, Launch launch, Step step) __asm__("__real_device_launch");
void faulty_launch(DeviceStream *stream, Launch launch, Step step) __asm__("__wrap_device_launch");

static uint32_t first_id(const void *bytes, size_t size) {
  uint32_t id = 0;
  if (size >= 12)
    memcpy(&id, (const char *)bytes + 4, sizeof id);
  return id;
}

static Backend real_cpu;

typedef struct {
  const Input *inputs;
  Deliver deliver;
  void *context;
} Relay;

static void relay(void *context, size_t index, const Result *result) {
  const Relay *to = context;
  if (first_id(to->inputs[index].bytes, to->inputs[index].size) == DIFFER_ON_CPU &&
      result->summary.tracks > 2)
    result->tables.tracks.zip[2] += 1;
  to->deliver(to->context, index, result);
}

static bool faulty_run(Backend *backend, const Input *inputs, size_t count, Deliver deliver, void *context,
                       Error *error) {
  for (size_t i = 0; i < count; i++) {
    if (first_id(inputs[i].bytes, inputs[i].size) == CRASH_CPU)
      abort();
    while (first_id(inputs[i].bytes, inputs[i].size) == STALL_CPU)
      pause();
    const char *slow_ms = getenv("PIXSEED_SLOW_MS"); // for every event, whatever its format
    if (slow_ms)
      usleep(1000 * (unsigned)strtoul(slow_ms, NULL, 10));
  }
  return real_cpu.run(backend, inputs, count, relay, &(Relay){inputs, deliver, context}, error);
}

Backend *faulty_cpu_open(const Detector *detector, Isa isa, Error *error) {
  Backend *backend = real_cpu_open(detector, isa, error);
  if (backend && !real_cpu.run)
    real_cpu = *backend;
  if (backend)
    backend->run = faulty_run;
  return backend;
}

// Only the first event of a copy is seen, so a test puts the faulty one at the head of a batch.
static _Thread_local bool fault_due;

void faulty_upload(DeviceStream *stream, void *target, const void *source, size_t bytes) {
  fault_due |= first_id(source, bytes) == FAULT_GPU;
  real_upload(stream, target, source, bytes);
}

// On a real device the null pointer is a real illegal address.
void faulty_launch(DeviceStream *stream, Launch launch, Step step) {
  if (fault_due && step.stage == STAGE_CLUSTER)
    launch.detector = NULL;
  real_launch(stream, launch, step);
}
