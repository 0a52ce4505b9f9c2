#include "sim/sensor.h"

#include "reco/hit.h"

#define MOST_STEPS 256
#define LIKELIEST_ELECTRONS_PER_CM 7.6e5
#define MOST_MONOLITHIC_CM 0.006
#define FULL_THRESHOLD_CM 0.025

typedef struct {
  double step_cm, diffusion_cm, noise_electrons, threshold_electrons;
} SensorKind;

// A very thin sensor is monolithic, as ALPIDE is: it is hardly depleted, so its charge spreads far, and its
// amplifiers are quiet. Any other is a hybrid, whose threshold is set to suit its signal.
static SensorKind sensor_kind(const Module *module) {
  double thickness = module->frame.thickness, signal = fmin(thickness / FULL_THRESHOLD_CM, 1);
  return thickness < MOST_MONOLITHIC_CM ? (SensorKind){0.0001, 0.0008, 5, 150}
                                        : (SensorKind){0.0025, 0.0004, 250 * signal, 2000 * signal};
}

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
  SensorKind kind = sensor_kind(module);
  double thickness = module->frame.thickness;
  double path =
      thickness * sqrt(1 + crossing.slope[0] * crossing.slope[0] + crossing.slope[1] * crossing.slope[1]);
  int steps = (int)fmin(ceil(path / kind.step_cm), MOST_STEPS);
  // Moyal's approximation of the Landau distribution, for the whole path.
  double landau = 1 - 0.16 * log(fabs(random_normal(random)) + 1e-3);
  for (int step = 0; step < steps; step++) {
    double depth = (step + random_between(random, 0, 1)) / steps - 0.5; // in thicknesses
    int32_t pixel[2];
    for (int axis = 0; axis < 2; axis++) {
      const ModuleAxis *drift = &module->axes[axis];
      pixel[axis] = pixel_at(module_axis(detector->axes[axis], module, axis),
                             crossing.position[axis] - (double)drift->shift +
                                 kind.diffusion_cm * random_normal(random) +
                                 depth * (thickness * crossing.slope[axis] - (double)drift->lorentz_width));
    }
    double electrons =
        LIKELIEST_ELECTRONS_PER_CM * path / steps * landau * (0.7 + 0.3 * random_exponential(random));
    if (pixel[0] < 0 || pixel[1] < 0)
      continue;
    uint64_t deposit = pixel_item(detector, crossing.module, (uint32_t)pixel[0], (uint32_t)pixel[1],
                                  (uint32_t)fmin(electrons, PIXEL_MOST_CHARGE));
    buffer_append(&sensors->deposits, &deposit, sizeof deposit);
  }
}

const Fired *sensors_collect(Sensors *sensors, const Detector *detector, Random *random,
                             size_t *fired_count) {
  uint32_t count = (uint32_t)(sensors->deposits.size / sizeof(uint64_t));
  uint64_t *spare = (uint64_t *)buffer_reserve(&sensors->deposits, sensors->deposits.size);
  const uint64_t *items = block_sort(spare - count, spare, count, PIXEL_KEY_SHIFT, pixel_key_bits(detector));
  sensors->fired.size = sensors->deposits.size = 0;
  for (uint32_t i = 0; i < count;) {
    uint64_t key = items[i] >> PIXEL_KEY_SHIFT;
    uint32_t module = pixel_module(detector, items[i]);
    SensorKind kind = sensor_kind(&detector_modules(detector)[module]);
    double electrons = kind.noise_electrons * random_normal(random);
    for (; i < count && items[i] >> PIXEL_KEY_SHIFT == key; i++)
      electrons += (double)(items[i] & PIXEL_MOST_CHARGE);
    Fired fired = {module, (uint16_t)(key % (1U << detector->row_bits)),
                   (uint16_t)((key >> detector->row_bits) % (1U << detector->column_bits)), (float)electrons,
                   (float)kind.threshold_electrons};
    if (electrons > kind.threshold_electrons)
      buffer_append(&sensors->fired, &fired, sizeof fired);
  }
  *fired_count = sensors->fired.size / sizeof(Fired);
  return (const Fired *)sensors->fired.bytes;
}

void sensors_read_out(Sensors *sensors, Packer *packer, Random *random) {
  size_t count;
  const Fired *fired = sensors_collect(sensors, packer->detector, random, &count);
  for (size_t i = 0; i < count; i++)
    packer_add(packer, fired[i].module, fired[i].row, fired[i].column, fired[i].electrons);
}
