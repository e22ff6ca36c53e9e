/* The page of `tensorsched report`: one HTML file, with no script and nothing to fetch. */
#pragma once

#include "command/roofline.h"
#include "markup.h"
#include "runtime/module.h"

typedef struct page {
  writer html;
  const char *title;
  const ts_module *module; /* at one size */
  const module_parts *parts;
  const char *size;    /* that size, or null if the module has no ranges */
  const char *not_run; /* the reason, or null if there is a profile */
  profile profile;
  uint32_t threads; /* of the profile */
} page;

/* From the profile, or else from tuning. It is 0 if the launch was never timed. */
static inline double page_seconds(const page *p, int launch) {
  return p->not_run ? p->parts->launches[launch].info.seconds : p->profile.seconds[launch];
}

static inline double page_total_seconds(const page *p) {
  double total = 0;
  for (int i = 0; i < p->parts->launch_count; i++)
    total += page_seconds(p, i);
  return total;
}

void write_page(arena *a, page *p);

/* Its sections, in figures.c and tables.c. */
void write_curve(arena *a, page *p);
void write_roofline(arena *a, page *p);
void write_times(arena *a, page *p);
void write_fusions(arena *a, page *p);
void write_schedules(arena *a, page *p);
