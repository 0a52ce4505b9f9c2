// The CPU back end.
#ifndef CPU_FALLBACK_CPU_H
#define CPU_FALLBACK_CPU_H

#include "base/backend.h"
#include "base/high_water.h"

typedef enum { ISA_AUTO, ISA_BASELINE, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa;

extern const char *const isa_names[ISA_COUNT + 1]; // ends with NULL

// Replaces ISA_AUTO by the best that this CPU has. Fails if it lacks the one asked for.
bool isa_resolve(Isa *isa, Error *error);

// The detector must outlive the back end.
Backend *cpu_open(const Detector *detector, Isa isa, Error *error);

// The marks of a back end that cpu_open gave. Its thread may clear them.
HighWater *cpu_high_water(Backend *backend);

#endif
