/* The frame of the page: its style, its summary and the order of its sections. */
#include "page.h"

#include "base/extents.h"

#include <inttypes.h>

static const char style[] =
    ":root{color-scheme:light dark;--paper:#fff;--ink:#1c2330;--faint:#5d6878;--rule:#dfe3ea;"
    "--tint:#f1f4f8;--compute:#2563c9;--memory:#c9620e}\n"
    "@media(prefers-color-scheme:dark){:root{--paper:#14181f;--ink:#e2e6ed;--faint:#9aa5b5;"
    "--rule:#2e3643;--tint:#1f2631;--compute:#74a7ff;--memory:#f3a35c}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:1160px;margin:2rem auto;padding:0 1rem;"
    "background:var(--paper);color:var(--ink)}\n"
    "h1,code{overflow-wrap:anywhere;unicode-bidi:isolate}\n"
    "h2{margin:2.2rem 0 .4rem}a{color:var(--compute);text-decoration:none}nav a{margin-right:1em}\n"
    "p,dt,th,small{color:var(--faint)}code,pre{font:12.5px/1.5 ui-monospace,monospace}\n"
    "dl{display:grid;grid-template-columns:max-content 1fr;gap:.2rem 1.5rem}dd{margin:0}\n"
    ".scroll{overflow:auto}@media screen{.scroll{max-height:36rem}}\n"
    "table{border-collapse:collapse;width:100%;min-width:44rem;font-size:13.5px}\n"
    "th{position:sticky;top:0;background:var(--paper)}\n"
    "th,td{text-align:left;vertical-align:top;padding:.25rem .5rem;"
    "border-bottom:1px solid var(--rule)}\n"
    "td>a{display:block;min-width:14rem}.nodes{min-width:14rem}\n"
    ".number{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}\n"
    ".share{width:12%;min-width:4rem}.bar{height:.7rem;margin-top:.3rem;min-width:1px;background:"
    "currentColor}\n"
    ".compute{color:var(--compute)}.memory{color:var(--memory)}.unknown{color:var(--faint)}\n"
    ".node{display:inline-block;margin:1px 0;padding:0 .35em;border-radius:4px;"
    "background:var(--tint)}\n"
    "summary{cursor:pointer;padding:.25rem 0;border-bottom:1px solid var(--rule)}\n"
    "pre{margin:.5rem 0;padding:.7rem;background:var(--tint);overflow:auto;scroll-margin:3rem}\n"
    "svg{display:block;width:100%;min-width:40rem}\n"
    "text{font-size:12px;fill:var(--faint);text-anchor:middle}.end{text-anchor:end}\n"
    ".start{text-anchor:start}.grid{stroke:var(--rule)}\n"
    ".line{fill:none;stroke:currentColor;stroke-width:2}\n"
    "circle{fill:currentColor;fill-opacity:.55;stroke:currentColor}\n";

static const struct {
  const char *id, *heading;
  void (*write)(arena *a, page *p);
} sections[] = {
    {"curve", "Tuning curve", write_curve},      {"times", "Time per kernel", write_times},
    {"roofline", "Roofline", write_roofline},    {"fusions", "Fusions", write_fusions},
    {"schedules", "Schedules", write_schedules},
};

static void write_ports(arena *a, page *p, const char *role,
                        const ts_tensor_info *(*tensor_at)(const ts_module *, uint32_t)) {
  const ts_tensor_info *t;
  for (uint32_t i = 0; (t = tensor_at(p->module, i)); i++)
    write_format(&p->html, "<dt>%s %u<dd><code>%s</code> <small>%s%s</small>\n", role, i,
                 escaped(a, t->name), ts_type_name(t->type), extents_text(a, t->rank, t->shape));
}

static void write_summary(arena *a, page *p) {
  writer *w = &p->html;
  write_format(w, "<dl>\n<dt>target<dd>%s", escaped(a, p->parts->target.name));
  if (!ts_module_is_cuda(p->module))
    write_format(w, "\n<dt>threads<dd>%d", p->parts->threads);
  write_format(w, "\n<dt>kernels<dd>%d\n<dt>trials<dd>%" PRIu64 "\n", p->parts->launch_count,
               p->parts->trials);
  if (p->size)
    write_format(w, "<dt>size<dd><code>%s</code>\n", escaped(a, p->size));
  write_ports(a, p, "input", ts_module_input);
  write_ports(a, p, "output", ts_module_output);
  if (p->not_run)
    write_format(w, "<dt>a run<dd>was not made: %s\n", escaped(a, p->not_run));
  else
    write_format(w, "<dt>a run<dd><b>%s ms</b> on %u thread%s\n",
                 rounded(a, page_total_seconds(p) * 1e3), p->threads, p->threads > 1 ? "s" : "");
  write_format(w, "</dl>\n");
}

void write_page(arena *a, page *p) {
  writer *w = &p->html;
  const char *title = escaped(a, p->title);
  write_format(w,
               "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
               "<meta http-equiv=Content-Security-Policy"
               " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
               "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
               "<title>%s: tensorsched report</title>\n<style>\n%s</style>\n<h1>%s</h1>\n",
               title, style, title);
  write_summary(a, p);
  write_format(w, "<nav>\n");
  for (int i = 0; i < COUNT_OF(sections); i++)
    write_format(w, "<a href=#%s>%s</a>\n", sections[i].id, sections[i].heading);
  write_format(w, "</nav>\n");
  for (int i = 0; i < COUNT_OF(sections); i++) {
    write_format(w, "<section id=%s>\n<h2>%s</h2>\n", sections[i].id, sections[i].heading);
    sections[i].write(a, p);
    write_format(w, "</section>\n");
  }
  write_format(w, "<p>Written by tensorsched %s.</p>\n</html>\n", ts_version());
}
