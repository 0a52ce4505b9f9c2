// Without arguments: a quick, seeded pass of mutations. With a folder: writes the seeds there, for libFuzzer.
#include "base/system.h"
#include "sim/random.h"
#include "tests/fuzz/target.h"

#include <string.h>

enum { ROUNDS_PER_SEED = 400 };

static void mutate(Buffer *input, Random *random) {
  for (uint32_t left = 1 + random_below(random, 6); left > 0 && input->size > 0; left--) {
    uint32_t size = (uint32_t)input->size, kind = random_below(random, 16);
    uint32_t at = random_below(random, kind % 2 || size < 64 ? size : 64), from = random_below(random, size);
    if (kind == 1)
      input->size = at;
    else if (kind < 6)
      memmove(input->bytes + at, input->bytes + from,
              random_below(random, size - (at > from ? at : from)) % 64);
    else if (kind < 10)
      input->bytes[at] = kind < 8 ? 0xff : 0;
    else
      input->bytes[at] ^= (uint8_t)(1 << random_below(random, 8));
  }
}

static bool write_seed(const char *folder, size_t index, const Buffer *seed) {
  char name[32];
  snprintf(name, sizeof name, "seed-%zu", index);
  Error error;
  return file_write_whole(folder, name, seed->bytes, seed->size, &error);
}

int main(int argc, char **argv) {
  Random random = {1};
  size_t index = 0;
  for (Buffer seed = {0}; fuzz_seed(index, &seed); index++, buffer_free(&seed)) {
    REQUIRE(argc < 2 || write_seed(argv[1], index, &seed));
    for (int round = 0; argc < 2 && round < ROUNDS_PER_SEED; round++) {
      Buffer input = {0};
      buffer_append(&input, seed.bytes, seed.size);
      if (round > 0)
        mutate(&input, &random);
      LLVMFuzzerTestOneInput(input.bytes = reallocate(input.bytes, input.size, 1), input.size);
      buffer_free(&input);
    }
  }
  printf("%zu seeds\n", index);
  return index == 0;
}
