#include "cli/plots.h"

#include <math.h>

enum { BINS = 14, LEFT = 52, RIGHT = 330, TOP = 10, BOTTOM = 170 };

// The pT axis is logarithmic.
typedef struct {
  const char *label;
  double low, high;
  double ticks[6];
} Scale;

static Scale scale_of(Axis axis, const Figures *figures) {
  if (axis == AXIS_PT)
    return (Scale){"pT (GeV)", 0.1, 20, {0.2, 0.5, 1, 2, 5, 10}};
  double tick = figures->most_eta > 2.8 ? 2 : figures->most_eta > 1.4 ? 1 : 0.5;
  if (axis == AXIS_ETA)
    return (Scale){"eta", -2.8 * tick, 2.8 * tick, {-2 * tick, -tick, 0, tick, 2 * tick, NAN}};
  double step = 2 * ceil(figures->most_pileup / 10 + 0.01);
  return (Scale){"collisions in the event", 0, 5 * step, {0, step, 2 * step, 3 * step, 4 * step, 5 * step}};
}

static double scale_value(Axis axis, Scale scale, double share) {
  return axis == AXIS_PT ? scale.low * pow(scale.high / scale.low, share)
                         : scale.low + share * (scale.high - scale.low);
}

static double scale_x(Axis axis, Scale scale, double value) {
  double share = axis == AXIS_PT ? log(value / scale.low) / log(scale.high / scale.low)
                                 : (value - scale.low) / (scale.high - scale.low);
  return LEFT + share * (RIGHT - LEFT);
}

// The least of 1, 2 or 5 times a power of ten that is not below the value.
static double round_up(double value) {
  double power = pow(10, floor(log10(fmax(value, 1e-4))));
  return power * (value <= power ? 1 : value <= 2 * power ? 2 : value <= 5 * power ? 5 : 10);
}

static void draw_frame(Buffer *html, Axis axis, Scale scale, double top) {
  for (int i = 0; i <= 5; i++) {
    double y = BOTTOM - (BOTTOM - TOP) * i / 5.0;
    buffer_print(html, "<path class=g d='M%d %.1fH%d'/><text x=%d y=%.1f text-anchor=end>%g</text>", LEFT, y,
                 RIGHT, LEFT - 6, y + 4, top * i / 5);
  }
  for (size_t i = 0; i < COUNT_OF(scale.ticks) && !isnan(scale.ticks[i]); i++) {
    double x = scale_x(axis, scale, scale.ticks[i]);
    buffer_print(html, "<path class=g d='M%.1f %dV%d'/><text x=%.1f y=%d>%g</text>", x, TOP, BOTTOM, x,
                 BOTTOM + 15, scale.ticks[i]);
  }
  buffer_print(html, "<text x=%d y=%d>%s</text>", (LEFT + RIGHT) / 2, BOTTOM + 32, scale.label);
}

static void draw_plot(Buffer *html, const Figures *figures, Quantity quantity, Axis axis) {
  Scale scale = scale_of(axis, figures);
  Figure bins[BINS];
  double greatest = 0;
  for (int b = 0; b < BINS; b++) {
    Place low = EVERYWHERE_LOW, high = EVERYWHERE_HIGH;
    if (quantity == QUANTITY_EFFICIENCY)
      low.at[AXIS_PT] = 0.9;
    low.at[axis] = scale_value(axis, scale, (double)b / BINS);
    high.at[axis] = scale_value(axis, scale, (double)(b + 1) / BINS);
    bins[b] = figures_take(figures, quantity, low, high);
    greatest = fmax(greatest, bins[b].value);
  }
  double top = round_up(greatest), per_unit = (BOTTOM - TOP) / top;
  buffer_print(html, "<svg viewBox='0 0 345 210' role=img aria-label='%s against %s'>",
               quantities[quantity].name, scale.label);
  draw_frame(html, axis, scale, top);
  for (int b = 0; b < BINS; b++) {
    double x = LEFT + (RIGHT - LEFT) * (b + 0.5) / BINS, y = BOTTOM - bins[b].value * per_unit,
           bar = bins[b].error * per_unit;
    if (bins[b].known)
      buffer_print(html,
                   "<path class=e d='M%.1f %.1fV%.1f'/><circle cx=%.1f cy=%.1f r=3><title>%.4g of %zu "
                   "samples</title></circle>",
                   x, fmax(y - bar, TOP), fmin(y + bar, BOTTOM), x, y, bins[b].value, bins[b].samples);
  }
  buffer_print(html, "</svg>\n");
}

void plots_page(const Figures *figures, Buffer *html) {
  buffer_print(
      html,
      "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>"
      "<title>pixseed validation</title>\n<style>body{font:15px "
      "system-ui,sans-serif;max-width:70em;margin:2em auto;"
      "padding:0 1em}td,th{padding:.15em 1.2em .15em "
      "0;text-align:right}td:first-child,th:first-child{text-align:left}"
      "svg{width:345px;max-width:100%%;font-size:11px;text-anchor:middle}.g{stroke:#ddd}.e{stroke:#1761a0}"
      "circle{fill:#1761a0}h2{font-size:1.05em;margin-bottom:.3em}</style>\n<h1>pixseed validation: %zu "
      "events</h1>\n"
      "<table><tr><th>Figure<th>Value<th>Error<th>Samples\n",
      figures->events);
  Headline headlines[HEADLINES];
  figures_headlines(figures, headlines);
  for (const Headline *line = headlines; line < headlines + HEADLINES; line++)
    if (line->figure.known)
      buffer_print(html, "<tr><td>%s<td>%.4f<td>%.4f<td>%zu\n", line->name, line->figure.value,
                   line->figure.error, line->figure.samples);
  buffer_print(html, "</table>\n<p>Efficiency against eta and pile-up is for pT above 0.9 GeV. Resolutions "
                     "and pulls are the distance "
                     "from the truth that holds 68%% of the tracks with four or more hits, above 0.9 GeV.\n");
  for (Quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
    buffer_print(html, "<h2>%s</h2>\n", quantities[quantity].name);
    for (Axis axis = quantities[quantity].of_vertices ? AXIS_PILEUP : AXIS_PT; axis < AXES; axis++)
      draw_plot(html, figures, quantity, axis);
  }
  buffer_print(html, "</html>\n");
}
