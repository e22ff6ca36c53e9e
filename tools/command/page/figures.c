/* The page's charts: the tuning curve and the roofline. */
#include "chart.h"
#include "page.h"

#include <inttypes.h>
#include <math.h>

/* ---- The tuning curve ---- */

static void describe_curve(arena *a, page *p, const curve_point *first, const curve_point *last) {
  write_format(&p->html,
               "<p>In %" PRIu64 " trials and %s s, the sum of the kernels' best times, each "
               "measured alone, went from <b>%s ms</b> to <b>%s ms</b>.%s",
               last->trials, rounded(a, last->seconds), rounded(a, first->run_seconds * 1e3),
               rounded(a, last->run_seconds * 1e3),
               p->size ? " It counts the kernels of every size, with more weight on the small ones."
                       : "");
  double starts = 0, winners = 0;
  for (int i = 0; i < p->parts->launch_count; i++) {
    const ts_kernel_info *k = &p->parts->launches[i].info;
    starts += k->start_seconds > 0 ? k->start_seconds : NAN;
    winners += k->seconds;
  }
  if (isnormal(starts / winners))
    write_format(&p->html,
                 " By their last timings, the chosen schedules are <b>%.2f×</b> as fast as the "
                 "analytic starts.",
                 starts / winners);
  write_format(&p->html, "</p>\n");
}

void write_curve(arena *a, page *p) {
  writer *w = &p->html;
  if (!p->parts->curve.count) {
    write_format(w, "<p>There is none: %s.</p>\n",
                 p->parts->trials ? "tuning ended before every kernel had a time"
                                  : "the module was made with no trials");
    return;
  }
  const curve_point *first = p->parts->curve.points, *end = first + p->parts->curve.count;
  describe_curve(a, p, first, end - 1);
  chart c = {{"seconds of tuning"}, {"ms"}};
  axis_include(&c.x, 0);
  for (const curve_point *at = first; at < end; at++) {
    axis_include(&c.x, at->seconds);
    axis_include(&c.y, at->run_seconds * 1e3);
  }
  chart_begin(w, &c, "The best time so far, over the course of tuning");
  write_format(w, "<g class=compute><path class=line d='M%.1f %.1f", chart_x(&c, first->seconds),
               chart_y(&c, first->run_seconds * 1e3));
  for (const curve_point *at = first + 1; at < end; at++)
    write_format(w, "H%.1fV%.1f", chart_x(&c, at->seconds), chart_y(&c, at->run_seconds * 1e3));
  write_format(w, "'/>\n");
  for (const curve_point *at = first; at < end; at++)
    write_format(
        w, "<circle cx=%.1f cy=%.1f r=3><title>%s ms after %" PRIu64 " trials</title></circle>\n",
        chart_x(&c, at->seconds), chart_y(&c, at->run_seconds * 1e3),
        rounded(a, at->run_seconds * 1e3), at->trials);
  write_format(w, "</g>");
  chart_end(w);
}

/* ---- The roofline ---- */

typedef struct dot {
  int launch;
  double intensity, gigaflops;
} dot;

/* A kernel that only moves data has no place on logarithmic axes. */
static const dot *place_kernels(arena *a, const page *p, chart *c, int *count) {
  dot *dots = NULL;
  for (int i = 0; i < p->parts->launch_count; i++) {
    const ts_kernel_info *k = &p->parts->launches[i].info;
    if (!k->operations || !k->bytes || !(page_seconds(p, i) > 0))
      continue;
    dot d = {i, (double)k->operations / (double)k->bytes,
             (double)k->operations / page_seconds(p, i) * 1e-9};
    axis_include(&c->x, d.intensity);
    axis_include(&c->y, d.gigaflops);
    PUSH(a, dots, *count, d);
  }
  return dots;
}

/* The intensity at which the two roofs meet. */
static double ridge(const profile *limits) {
  return limits->operations_per_second / limits->bytes_per_second;
}

/* Leaves room on both sides of the ridge for a roof and its label. */
static void include_roofs(chart *c, const profile *limits) {
  double peak = limits->operations_per_second * 1e-9, room = 3;
  axis_include(&c->x, ridge(limits) / room);
  axis_include(&c->x, ridge(limits) * room);
  axis_include(&c->y, peak / room);
  axis_include(&c->y, peak * 1.6);
}

static void draw_roofs(arena *a, writer *w, const chart *c, const profile *limits) {
  double peak = limits->operations_per_second * 1e-9, bandwidth = limits->bytes_per_second * 1e-9;
  double least = fmax(pow(10, c->x.low), pow(10, c->y.low) / bandwidth);
  double left = chart_x(c, least), foot = chart_y(c, least * bandwidth);
  double corner = chart_x(c, ridge(limits)), top = chart_y(c, peak);
  double right = chart_x(c, pow(10, c->x.high));
  write_format(w, "<path class='line memory' d='M%.1f %.1fL%.1f %.1f'/>\n", left, foot, corner,
               top);
  write_format(w, "<path class='line compute' d='M%.1f %.1fH%.1f'/>\n", corner, top, right);
  write_format(w,
               "<text class=start transform='translate(%.1f %.1f) rotate(%.1f)' x=12 y=-7>"
               "memory, %s GB/s</text>\n",
               left, foot, atan2(top - foot, corner - left) * 180 / M_PI, rounded(a, bandwidth));
  write_format(w, "<text class=end x=%.1f y=%.1f>f32 FMA peak, %s GFLOP/s</text>\n", right - 4,
               top - 13, rounded(a, peak));
}

static void draw_dots(arena *a, page *p, const chart *c, const dot *dots, int count) {
  double longest = 0;
  for (const dot *d = dots; d < dots + count; d++)
    longest = fmax(longest, page_seconds(p, d->launch));
  for (const dot *d = dots; d < dots + count; d++)
    write_format(&p->html,
                 "<a href=#kernel-%d><circle class=%s cx=%.1f cy=%.1f r=%.1f><title>%d %s: %s "
                 "GFLOP/s, at %s operations a byte</title></circle></a>\n",
                 d->launch,
                 p->not_run ? "unknown" : roof_of(&p->profile, (uint32_t)d->launch).limit,
                 chart_x(c, d->intensity), chart_y(c, d->gigaflops),
                 fmax(2.5, 9 * sqrt(page_seconds(p, d->launch) / longest)), d->launch,
                 escaped(a, p->parts->launches[d->launch].info.name), rounded(a, d->gigaflops),
                 rounded(a, d->intensity));
}

void write_roofline(arena *a, page *p) {
  writer *w = &p->html;
  chart c = {{"operations for each byte read or written", true}, {"GFLOP/s", true}};
  int count = 0;
  const dot *dots = place_kernels(a, p, &c, &count);
  if (!count) {
    write_format(w, "<p>There is none: no kernel has both arithmetic and a time.</p>\n");
    return;
  }
  write_format(w, "<p>Each kernel is a circle, which grows with its time. %s%s</p>\n",
               p->not_run ? "The module was not run, so its device's limits are not drawn."
                          : "Both limits were probed after the run. Data in a cache, and "
                            "arithmetic narrower than f32, can pass them.",
               count < p->parts->launch_count ? " Kernels with no arithmetic or time are left out."
                                              : "");
  if (!p->not_run)
    include_roofs(&c, &p->profile);
  chart_begin(w, &c, "The speed of each kernel, against its operations for each byte");
  if (!p->not_run)
    draw_roofs(a, w, &c, &p->profile);
  draw_dots(a, p, &c, dots, count);
  chart_end(w);
}
