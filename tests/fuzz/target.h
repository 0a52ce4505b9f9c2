// A fuzz target, for libFuzzer or for the seeded pass of driver.c.
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include "base/buffer.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// Appends the valid input `index`, from which mutation starts. False past the last.
bool fuzz_seed(size_t index, Buffer *input);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

#endif
