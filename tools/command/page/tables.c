/* The page's lists of kernels: their times, what each one fuses, and their schedules. */
#include "base/extents.h"
#include "page.h"

#include "command/flow.h"
#include "superopt/micrograph.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void begin_row(arena *a, page *p, int launch) {
  write_format(&p->html, "<tr><td class=number>%d<td><a href=#kernel-%d><code>%s</code></a>",
               launch, launch, escaped(a, p->parts->launches[launch].info.name));
}

/* ---- Times ---- */

/* A figure that comes of no measurement is 0 or not finite. */
static void write_figure(arena *a, page *p, double value) {
  write_format(&p->html, "<td class=number>%s", isnormal(value) ? rounded(a, value) : "–");
}

static int slowest_first(const void *left, const void *right, void *data) {
  int x = *(const int *)left, y = *(const int *)right;
  double first = page_seconds(data, x), second = page_seconds(data, y);
  return first != second ? (first < second) - (first > second) : x - y;
}

static void write_time(arena *a, page *p, int launch, double total, double longest) {
  writer *w = &p->html;
  const ts_kernel_info *k = &p->parts->launches[launch].info;
  double seconds = page_seconds(p, launch);
  roof r = p->not_run ? (roof){"unknown"} : roof_of(&p->profile, (uint32_t)launch);
  begin_row(a, p, launch);
  write_figure(a, p, seconds * 1e3);
  write_format(
      w, "<td class=number>%.1f%%<td class=share><div class='bar %s' style=width:%.1f%%></div>",
      100 * seconds / total, r.limit, 100 * seconds / longest);
  write_figure(a, p, (double)k->operations / seconds * 1e-9);
  if (!p->not_run)
    write_format(w, "<td class='number %s'>%.0f%% of %s", r.limit, 100 * r.share, r.limit);
  if (p->parts->trials) {
    write_format(w, "<td class=number>%" PRIu64, k->trials);
    write_figure(a, p, k->start_seconds * 1e3);
    write_figure(a, p, k->seconds * 1e3);
  }
  write_format(w, "\n");
}

void write_times(arena *a, page *p) {
  writer *w = &p->html;
  double total = page_total_seconds(p);
  if (!(total > 0)) {
    write_format(w, "<p>No kernel has been timed.</p>\n");
    return;
  }
  int count = p->parts->launch_count, *order = NEW_ARRAY(a, int, count);
  for (int i = 0; i < count; i++)
    order[i] = i;
  qsort_r(order, (size_t)count, sizeof *order, slowest_first, p);
  write_format(w, "<p>%s, the slowest first.%s</p>\n",
               p->not_run ? "The times from tuning"
                          : "The median of each kernel within whole runs on random inputs",
               p->parts->trials ? " Tuning timed each alone, and equal kernels share their trials."
                                : "");
  write_format(w,
               "<div class=scroll><table>\n<tr><th class=number>#<th>kernel<th class=number>ms"
               "<th class=number>share<th><th class=number>GFLOP/s%s%s\n",
               p->not_run ? "" : "<th class=number>roof",
               p->parts->trials ? "<th class=number>trials<th class=number>start, ms"
                                  "<th class=number>tuned, ms"
                                : "");
  for (int i = 0; i < count; i++)
    write_time(a, p, order[i], total, page_seconds(p, order[0]));
  write_format(w, "</table></div>\n");
}

/* ---- Fusions ---- */

static void write_tensors(arena *a, page *p, const int *makers, int n, bool written) {
  const module_launch *launch = &p->parts->launches[n];
  write_format(&p->html, "<td>");
  for (int i = 0; i < p->parts->images[launch->image].parameter_count; i++) {
    const module_value *v = &p->parts->values[launch->values[i]];
    int maker = makers[launch->values[i]];
    if (value_is_stored(v) || (maker == n) != written)
      continue;
    const char *origin = maker == GIVEN ? "&nbsp;<small>input</small>"
                                        : arena_format(a, "&nbsp;<small>of&nbsp;%d</small>", maker);
    write_format(&p->html, "<div title='%s'>%s%s%s</div>", escaped(a, v->name),
                 ts_type_name(v->type), extents_text(a, (uint32_t)v->shape.rank, v->shape.extents),
                 written ? "" : origin);
  }
}

void write_fusions(arena *a, page *p) {
  writer *w = &p->html;
  const int *makers = find_makers(a, p->parts);
  write_format(
      w, "<p>The kernels in the order of a run, each with the model's nodes that it "
         "computes. A node may be spread over several, or folded into the weights. The "
         "weights are not listed, but count in the traffic.</p>\n"
         "<div class=scroll><table>\n<tr><th class=number>#<th>kernel<th class=nodes>nodes<th>reads"
         "<th>writes<th class=number>work<th class=number>traffic\n");
  for (int n = 0; n < p->parts->launch_count; n++) {
    const ts_kernel_info *k = &p->parts->launches[n].info;
    begin_row(a, p, n);
    if (strstr(k->trace, "\n" DESCRIPTION_LINE))
      write_format(w, " <small>discovered by the superoptimiser</small>");
    write_format(w, "<td>");
    for (uint32_t i = 0; i < k->source_count; i++)
      write_format(w, "<code class=node>%s</code> ", escaped(a, k->sources[i]));
    write_tensors(a, p, makers, n, false);
    write_tensors(a, p, makers, n, true);
    write_format(w, "<td class=number>%s<td class=number>%s\n",
                 with_prefix(a, (double)k->operations, "FLOP"),
                 with_prefix(a, (double)k->bytes, "B"));
  }
  write_format(w, "</table></div>\n");
}

/* ---- Schedules ---- */

/* A link's target is inside the <details>, so that following the link opens it. */
void write_schedules(arena *a, page *p) {
  enum { MOST_OPEN = 4 };
  for (int n = 0; n < p->parts->launch_count; n++) {
    const ts_kernel_info *k = &p->parts->launches[n].info;
    write_format(&p->html,
                 "<details%s><summary>%d <code>%s</code> <small>%s</small></summary>\n"
                 "<pre id=kernel-%d>%s</pre></details>\n",
                 p->parts->launch_count <= MOST_OPEN ? " open" : "", n, escaped(a, k->name),
                 k->checked ? "" : "not checked against the reference", n,
                 *k->trace ? escaped(a, k->trace) : "# unscheduled");
  }
}
