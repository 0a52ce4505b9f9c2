#include "sim/strobe.h"

#include "reco/its_layout.h"

#define LONGEST_PULSE_CROSSINGS 320.0 // 8 microseconds, which a pulse nears as its charge grows
#define NOISE_PER_PIXEL 1e-8          // the chance to fire in a frame
#define NOISE_PER_MASKED_PIXEL 0.01

static void raise_pixel(Strobe *strobe, uint64_t item) {
  buffer_append(&strobe->high, &item, sizeof item);
}

void strobe_take(Strobe *strobe, Sensors *sensors, const Detector *detector, uint32_t crossing,
                 Random *random) {
  size_t count;
  const Fired *fired = sensors_collect(sensors, detector, random, &count);
  for (size_t i = 0; i < count; i++) {
    double pulse = LONGEST_PULSE_CROSSINGS * (double)(1 - fired[i].threshold / fired[i].electrons);
    raise_pixel(strobe, pixel_item(detector, fired[i].module, fired[i].row, fired[i].column,
                                   crossing + (uint32_t)pulse));
  }
}

static void add_noise(Strobe *strobe, const Detector *detector, Random *random) {
  for (uint32_t left = random_poisson(random, NOISE_PER_PIXEL * ITS_CHIPS * ITS_ROWS * ITS_COLUMNS); left > 0;
       left--) {
    uint32_t chip = random_below(random, ITS_CHIPS), pixel = random_below(random, ITS_ROWS * ITS_COLUMNS);
    raise_pixel(strobe, pixel_item(detector, chip, pixel % ITS_ROWS, pixel / ITS_ROWS, 0));
  }
  for (uint32_t left = random_poisson(random, NOISE_PER_MASKED_PIXEL * detector->noisy_pixels); left > 0;
       left--)
    raise_pixel(strobe, detector_noise(detector)[random_below(random, detector->noisy_pixels)]);
}

void strobe_close(Strobe *strobe, const Detector *detector, uint32_t length, Random *random) {
  add_noise(strobe, detector, random);
  uint32_t count = (uint32_t)(strobe->high.size / sizeof(uint64_t)), still_high = 0;
  uint64_t *spare = (uint64_t *)buffer_reserve(&strobe->high, strobe->high.size), *high = spare - count;
  const uint64_t *sorted = block_sort(high, spare, count, PIXEL_KEY_SHIFT, pixel_key_bits(detector));
  strobe->frame.size = 0;
  uint64_t last = 0;
  for (uint32_t i = 0; i < count; i++) {
    uint64_t item = sorted[i], pixel = item >> PIXEL_KEY_SHIFT << PIXEL_KEY_SHIFT | 1;
    if (pixel != last)
      buffer_append(&strobe->frame, &pixel, sizeof pixel);
    last = pixel;
    if ((item & PIXEL_MOST_CHARGE) >= length)
      high[still_high++] = item - length;
  }
  strobe->high.size = still_high * sizeof *high;
}
