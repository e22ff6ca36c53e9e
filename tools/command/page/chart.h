/* The frame of a chart in SVG: two axes, with their ticks, grid and titles. */
#pragma once

#include "base/bytes.h"

/* Starts with only its title and kind, and must include a value before it is drawn. */
typedef struct chart_axis {
  const char *title;
  bool is_logarithmic; /* its values are then above 0 */
  bool has_values;
  double low, high; /* logarithms, on such an axis */
} chart_axis;

void axis_include(chart_axis *axis, double value);

typedef struct chart {
  chart_axis x, y;
} chart;

/* Widens the axes to round numbers, and leaves an <svg> open for the caller to draw in. */
void chart_begin(writer *w, chart *c, const char *description);
void chart_end(writer *w);

/* Where a value lies in the drawing. */
double chart_x(const chart *c, double value);
double chart_y(const chart *c, double value);
