#include "sim/sensor.h"

#include "reco/hit.h"

#include <stdlib.h>

#define STEP_CM 0.0025
#define MOST_STEPS 256
#define LIKELIEST_ELECTRONS_PER_CM 7.6e5
#define DIFFUSION_CM 0.0004
#define NOISE_ELECTRONS 250
#define THRESHOLD_ELECTRONS 2000

typedef struct {
  uint32_t module, pixel; // column x rows + row
  uint32_t electrons;
} Deposit;

// The pixel at a local position, or -1 off the module.
static int32_t pixel_at(SensorAxis sensor, double position) {
  double pitches = position / (double)sensor.pitch + 0.5 * axis_pitches(sensor);
  if (!(pitches >= 0 && pitches < axis_pitches(sensor)))
    return -1;
  int32_t pixel = (int32_t)(pitches * sensor.pixels / axis_pitches(sensor));
  while (pixel_span(sensor, pixel).lower_edge > pitches)
    pixel--;
  while (pixel + 1 < sensor.pixels && pixel_span(sensor, pixel + 1).lower_edge <= pitches)
    pixel++;
  return pixel;
}

void sensors_cross(Sensors *sensors, const Detector *detector, Crossing crossing, Random *random) {
  const Module *module = &detector_modules(detector)[crossing.module];
  double thickness = module->frame.thickness;
  double path =
      thickness * sqrt(1 + crossing.slope[0] * crossing.slope[0] + crossing.slope[1] * crossing.slope[1]);
  int steps = (int)fmin(ceil(path / STEP_CM), MOST_STEPS);
  // Moyal's approximation of the Landau distribution, for the whole path.
  double landau = 1 - 0.16 * log(fabs(random_normal(random)) + 1e-3);
  for (int step = 0; step < steps; step++) {
    double depth = (step + random_between(random, 0, 1)) / steps - 0.5; // in thicknesses
    int32_t pixel[2];
    for (int axis = 0; axis < 2; axis++) {
      const ModuleAxis *drift = &module->axes[axis];
      pixel[axis] =
          pixel_at(module_axis(detector->axes[axis], module, axis),
                   crossing.position[axis] - (double)drift->shift + DIFFUSION_CM * random_normal(random) +
                       depth * (thickness * crossing.slope[axis] - (double)drift->lorentz_width));
    }
    double electrons =
        LIKELIEST_ELECTRONS_PER_CM * path / steps * landau * (0.7 + 0.3 * random_exponential(random));
    Deposit deposit = {crossing.module, (uint32_t)(pixel[1] * detector->axes[0].pixels + pixel[0]),
                       (uint32_t)electrons};
    if (pixel[0] >= 0 && pixel[1] >= 0)
      buffer_append(&sensors->deposits, &deposit, sizeof deposit);
  }
}

void sensors_read_out(Sensors *sensors, Packer *packer, Random *random) {
  const Deposit *deposits = (const Deposit *)sensors->deposits.bytes;
  uint32_t count = (uint32_t)(sensors->deposits.size / sizeof(Deposit)),
           rows = (uint32_t)packer->detector->axes[0].pixels;
  uint64_t *memory = allocate(2 * (size_t)count, sizeof *memory);
  for (uint32_t i = 0; i < count; i++)
    memory[i] = (uint64_t)deposits[i].module << 44 | (uint64_t)deposits[i].pixel << 24 |
                min_u32(deposits[i].electrons, 0xffffff);
  const uint64_t *items = block_sort(memory, memory + count, count, 24, 20 + packer->detector->module_bits);
  for (uint32_t i = 0; i < count;) {
    uint64_t key = items[i] >> 24;
    double electrons = NOISE_ELECTRONS * random_normal(random);
    for (; i < count && items[i] >> 24 == key; i++)
      electrons += (double)(items[i] & 0xffffff);
    uint32_t pixel = key & 0xfffff;
    if (electrons > THRESHOLD_ELECTRONS)
      packer_add(packer, (uint32_t)(key >> 20), pixel % rows, pixel / rows, (float)electrons);
  }
  free(memory);
  sensors->deposits.size = 0;
}
