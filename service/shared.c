#include "service/shared.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static Span span_after(Span before, uint64_t size) {
  enum { HUGE_PAGE = 2 << 20 };
  return (Span){(before.at + before.size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE, size};
}

static bool map(Shared *shared) {
  shared->size = shared->header.outputs.at + shared->header.outputs.size;
  void *base = mmap(NULL, shared->size, PROT_READ | PROT_WRITE, MAP_SHARED, shared->fd, 0);
  shared->base = base == MAP_FAILED ? NULL : base;
  // A core dump of a worker would otherwise fill in every page.
  return shared->base && madvise(base, shared->size, MADV_DONTDUMP) == 0;
}

bool shared_create(Shared *shared, const ServeOptions *options, const EngineOptions *engine,
                   const Detector *detector, Error *error) {
  SharedHeader header = {.engine = *engine,
                         .detector = span_after((Span){0, sizeof header}, detector->bytes)};
  uint64_t bank_bytes = (uint64_t)(options->conditions_mb + 1) << 20; // with room to align each set
  header.banks[0] = span_after(header.detector, bank_bytes);
  header.banks[1] = span_after(header.banks[0], bank_bytes);
  header.inputs = span_after(header.banks[1], (uint64_t)options->queue_mb << 20);
  header.sample = span_after(header.inputs, sizeof(Sample));
  header.outputs = span_after(header.sample, (uint64_t)options->reply_mb << 20);
  *shared = (Shared){.fd = memfd_create("pixseed", MFD_CLOEXEC), .header = header};
  if (shared->fd < 0 || ftruncate(shared->fd, (off_t)(header.outputs.at + header.outputs.size)) != 0 ||
      !map(shared))
    return fail(error, "cannot create %lu MB of shared memory: %s",
                (header.outputs.at + header.outputs.size) >> 20, strerror(errno));
  memcpy(shared->base, &header, sizeof header);
  memcpy(shared->base + header.detector.at, detector, detector->bytes);
  return true;
}

bool shared_attach(Shared *shared, int fd, Error *error) {
  *shared = (Shared){.fd = fd};
  return (pread(fd, &shared->header, sizeof shared->header, 0) == sizeof shared->header && map(shared) &&
          mprotect(shared->base, shared->header.inputs.at, PROT_READ) == 0) ||
         fail(error, "a worker cannot map the daemon's memory: %s", strerror(errno));
}

void shared_close(Shared *shared) {
  if (!shared->base)
    return;
  munmap(shared->base, shared->size);
  close(shared->fd);
}
