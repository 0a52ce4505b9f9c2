#include "sim/figures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define QUANTITY_INFO(constant, name, statistic, of_vertices) {#name, statistic, of_vertices},
const QuantityInfo quantities[QUANTITY_COUNT] = {QUANTITIES(QUANTITY_INFO)};

typedef struct {
  Place place;
  double value;
} Sample;

void figures_add(Figures *figures, Quantity quantity, Place place, double value) {
  Sample sample = {place, isfinite(value) ? fabs(value) : 1e30};
  buffer_append(&figures->samples[quantity], &sample, sizeof sample);
  figures->most_pileup = fmax(figures->most_pileup, place.at[AXIS_PILEUP]);
  if (quantity == QUANTITY_EFFICIENCY)
    figures->most_eta = fmax(figures->most_eta, fabs(place.at[AXIS_ETA]));
}

void figures_free(Figures *figures) {
  for (size_t q = 0; q < QUANTITY_COUNT; q++)
    buffer_free(&figures->samples[q]);
}

static int compare_values(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

Figure figures_take(const Figures *figures, Quantity quantity, Place low, Place high) {
  const Sample *samples = (const Sample *)figures->samples[quantity].bytes;
  size_t all = figures->samples[quantity].size / sizeof(Sample), count = 0;
  double *values = allocate(all, sizeof *values), sum = 0;
  for (size_t i = 0; i < all; i++) {
    bool inside = true;
    for (size_t axis = 0; axis < AXES; axis++)
      inside &= samples[i].place.at[axis] > low.at[axis] && samples[i].place.at[axis] <= high.at[axis];
    if (inside)
      sum += values[count++] = samples[i].value;
  }
  bool is_share = quantities[quantity].statistic == SHARE;
  Figure figure = {.samples = count, .known = count >= (is_share ? 1 : 20)};
  if (figure.known && is_share) {
    figure.value = sum / (double)count;
    figure.error = sqrt(figure.value * (1 - figure.value) / (double)count);
  } else if (figure.known) {
    qsort(values, count, sizeof *values, compare_values);
    figure.value = values[count * 68 / 100];
    figure.error = figure.value / sqrt((double)count); // nearly so for a Gaussian
  }
  free(values);
  return figure;
}

void figures_headlines(const Figures *figures, Headline headlines[HEADLINES]) {
  static const struct {
    Quantity quantity;
    const char *suffix;
    double low, high;
  } bands[] = {{QUANTITY_EFFICIENCY, "_above_0.9_gev", 0.9, INFINITY},
               {QUANTITY_EFFICIENCY, "_0.5_to_0.9_gev", 0.5, 0.9},
               {QUANTITY_EFFICIENCY, "_0.2_to_0.5_gev", 0.2, 0.5},
               {QUANTITY_FAKES, "_above_0.9_gev", 0.9, INFINITY}};
  for (Quantity q = 0; q < QUANTITY_COUNT; q++) {
    if (q != QUANTITY_EFFICIENCY) {
      snprintf(headlines->name, sizeof headlines->name, "%s", quantities[q].name);
      headlines++->figure = figures_take(figures, q, EVERYWHERE_LOW, EVERYWHERE_HIGH);
    }
    for (size_t b = 0; b < COUNT_OF(bands); b++) {
      if (bands[b].quantity != q)
        continue;
      Place low = EVERYWHERE_LOW, high = EVERYWHERE_HIGH;
      low.at[AXIS_PT] = bands[b].low;
      high.at[AXIS_PT] = bands[b].high;
      snprintf(headlines->name, sizeof headlines->name, "%s%s", quantities[q].name, bands[b].suffix);
      headlines++->figure = figures_take(figures, q, low, high);
    }
  }
}
