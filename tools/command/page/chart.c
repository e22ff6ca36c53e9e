/* The frame of a chart in SVG: two axes, with their ticks, grid and titles. */
#include "chart.h"

#include <math.h>

enum { WIDTH = 960, HEIGHT = 380, LEFT = 76, RIGHT = WIDTH - 24, TOP = 16, BOTTOM = HEIGHT - 48 };
enum { USUAL_STEPS = 7, MOST_TICKS = 40 };
/* The room around the values, as a share of their spread. */
static const double MARGIN = 0.025;

static double scaled(const chart_axis *axis, double value) {
  return axis->is_logarithmic ? log10(value) : value;
}

void axis_include(chart_axis *axis, double value) {
  double at = scaled(axis, value);
  axis->low = axis->has_values ? fmin(axis->low, at) : at;
  axis->high = axis->has_values ? fmax(axis->high, at) : at;
  axis->has_values = true;
}

/* The least of 1, 2, 5, 10, 20 and so on that is enough. */
static double round_step(double least) {
  double power = pow(10, floor(log10(least))), digit = least / power;
  return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

/* Gives the step between its ticks. */
static double widen(chart_axis *axis) {
  double spread = fmax(axis->high - axis->low, axis->is_logarithmic ? 1 : axis->high / 10);
  double low = axis->low - MARGIN * spread, high = axis->high + MARGIN * spread;
  double step = axis->is_logarithmic ? 1 : round_step(spread / USUAL_STEPS);
  axis->low = floor((axis->is_logarithmic ? low : fmax(low, 0)) / step) * step;
  axis->high = ceil(high / step) * step;
  return step;
}

static double between(const chart_axis *axis, double at, double from, double to) {
  return from + (to - from) * (at - axis->low) / (axis->high - axis->low);
}

double chart_x(const chart *c, double value) {
  return between(&c->x, scaled(&c->x, value), LEFT, RIGHT);
}

double chart_y(const chart *c, double value) {
  return between(&c->y, scaled(&c->y, value), BOTTOM, TOP);
}

static void draw_axis(writer *w, chart_axis *axis, bool is_upright) {
  double step = widen(axis);
  for (int i = 0; i < MOST_TICKS && axis->low + (i - 0.5) * step < axis->high; i++) {
    double at = axis->low + i * step, value = axis->is_logarithmic ? pow(10, at) : at;
    if (is_upright) {
      double y = between(axis, at, BOTTOM, TOP);
      write_format(w, "<path class=grid d='M%d %.1fH%d'/><text class=end x=%d y=%.1f>%g</text>\n",
                   LEFT, y, RIGHT, LEFT - 8, y + 4, value);
    } else {
      double x = between(axis, at, LEFT, RIGHT);
      write_format(w, "<path class=grid d='M%.1f %dV%d'/><text x=%.1f y=%d>%g</text>\n", x, TOP,
                   BOTTOM, x, BOTTOM + 18, value);
    }
  }
  write_format(w, "<text transform='translate(%d %d) rotate(%d)'>%s</text>\n",
               is_upright ? 14 : (LEFT + RIGHT) / 2, is_upright ? (TOP + BOTTOM) / 2 : HEIGHT - 8,
               is_upright ? -90 : 0, axis->title);
}

void chart_begin(writer *w, chart *c, const char *description) {
  write_format(w, "<div class=scroll><svg viewBox='0 0 %d %d' role=group aria-label='%s'>\n", WIDTH,
               HEIGHT, description);
  draw_axis(w, &c->x, false);
  draw_axis(w, &c->y, true);
}

void chart_end(writer *w) { write_format(w, "</svg></div>\n"); }
