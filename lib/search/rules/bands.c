/* Chooses the bands that a kernel runs in, and puts its stages there. */
#include "search/rules/bands.h"

#include "base/integer.h"
#include "search/rules/rules.h"

#include <math.h>

/* In bytes for a cycle: of what is read again while it is cached, of the same when it must be
 * fetched ahead, and of a temporary that is written and read beyond the cache. */
static const double CACHED_BYTES = 96, FETCHED_BYTES = 10, SPILLED_BYTES = 2;
static const double STAGE_CYCLES = 500;
/* What a task keeps, as a share of the second cache, in the bands on offer. */
static const double LEAST_KEPT = 1.0 / 16, MOST_KEPT = 4;

/* ---- The estimate ---- */

typedef struct load {
  double kept, given; /* bytes for one task, of temporaries and of all else */
  double repeated;    /* bytes that all tasks read again */
  double cycles;      /* of all tasks' arithmetic */
} load;

/* For each tensor, whether it will only ever be in registers. */
static const bool *find_transient(const schedule *s) {
  bool *transient = NEW_ARRAY(s->arena, bool, s->tensor_count);
  for (int i = 0; i < s->stage_count; i++) {
    const scheduled_stage *guest = case_guest(s, s->stages[i]);
    if (guest)
      transient[stage_name(guest)] = true;
    transient[stage_name(s->stages[i])] |= finisher_of(s, s->stages[i]) != NULL;
  }
  return transient;
}

/* What only a shared stage reads, that reads once. */
static bool is_used_in_bands(const schedule *s, const band *b, int t) {
  for (int i = 0; i < s->stage_count; i++)
    if (!b->shared[stage_name(s->stages[i])] && stage_reads(&s->stages[i]->definition, t))
      return true;
  return false;
}

static load band_load(const sketch *k, band *b, const bool *transient) {
  const schedule *s = k->schedule;
  find_parts(s, b);
  double tasks = (double)band_count(b);
  load l = {0};
  for (int t = 0; t < s->tensor_count; t++) {
    const tensor *whole = &s->tensors[t].definition;
    const scheduled_stage *producer = s->tensors[t].producer;
    double bytes = (double)shape_elements(&b->parts[t]) * (double)ts_type_size(whole->type);
    if (producer && !b->shared[t]) {
      l.kept += whole->role == ROLE_TEMPORARY && !transient[t] ? bytes : 0;
      l.cycles +=
          tasks * (STAGE_CYCLES + bytes * (double)shape_elements(&producer->definition.reduction) /
                                      (2.0 * k->setting->target.vector_bytes));
    } else if ((producer || whole->role != ROLE_TEMPORARY) && is_used_in_bands(s, b, t)) {
      l.given += bytes;
      l.repeated += fmax(tasks * bytes - (double)tensor_bytes(whole), 0);
    }
  }
  return l;
}

static double miss_rate(const sketch *k, double bytes) {
  return fmin(fmax(2 * bytes / (double)k->setting->target.cache_bytes[1] - 1.2, 0), 1);
}

static double band_cycles(const sketch *k, const band *b, load l) {
  double tasks = (double)band_count(b), threads = k->setting->threads;
  double share = tasks > 1 ? ceil(tasks / threads) / tasks : 1 / threads;
  /* Memory is slower than the last cache. */
  double spilled = 2 * l.kept > (double)k->setting->target.cache_bytes[2] ? 2 * l.kept : l.kept;
  return share *
         (l.cycles +
          l.repeated * (1 / CACHED_BYTES + miss_rate(k, l.kept + l.given) / FETCHED_BYTES) +
          tasks * spilled * miss_rate(k, l.kept + fmin(l.given, l.kept / 4)) / SPILLED_BYTES);
}

/* ---- The choices ---- */

/* Whether one reduction's results are read in another way than by its epilogue. */
static bool has_bands(const sketch *k) {
  const schedule *s = k->schedule;
  bool passes_on = false;
  for (int i = 0, folds = 0; i < s->stage_count; i++) {
    const stage *definition = &s->stages[i]->definition;
    bool is_last = i == s->stage_count - 1;
    if (is_claimed(k, definition->results[0]) || definition->width > 1 ||
        (s->tensors[definition->results[0]].definition.role == ROLE_OUTPUT) != is_last ||
        stage_is_empty(definition))
      return false;
    if (definition->combiner)
      passes_on |= folds++ || (!is_last && !finisher_of(s, s->stages[i]));
  }
  return passes_on;
}

/* An axis of the last stage that bands may cut. */
typedef struct cut {
  int axis;
  int divided;  /* tensors */
  int64_t unit; /* a band holds whole periods of any cases along it */
} cut;

/* It must divide every reduction, and none of their weights. */
static bool may_cut(const schedule *s, const band *b) {
  for (int i = 0; i < s->stage_count; i++) {
    const stage *definition = &s->stages[i]->definition;
    const expr *term = definition->values[0];
    if (definition->combiner && b->shared[definition->results[0]])
      return false;
    for (int side = 0; definition->combiner && op_is_product(term->op) && side < 2; side++)
      if (term->args[side]->op == OP_LOAD && !b->shared[term->args[side]->id] &&
          s->tensors[term->args[side]->id].definition.role == ROLE_CONSTANT)
        return false;
  }
  return true;
}

static cut cut_of(const schedule *s, const band *b, int axis) {
  cut c = {axis, .unit = 1};
  for (int t = 0; t < s->tensor_count; t++)
    c.divided += !b->shared[t];
  for (int i = 0; i < s->stage_count; i++) {
    const stage *definition = &s->stages[i]->definition;
    shape periods = case_periods(definition);
    for (int d = 0; d < periods.rank; d++)
      if (b->parts[definition->results[0]].extents[d] == 1)
        c.unit = max64(c.unit, periods.extents[d]);
  }
  return c;
}

typedef struct cuts {
  cut items[MAX_RANK];
  int count;
} cuts;

/* Those that divide more tensors come first, as attention's heads do before its queries. */
static cuts find_cuts(const schedule *s, band b) {
  cuts found = {0};
  for (int axis = 0; axis < b.whole.rank; axis++) {
    if (b.whole.extents[axis] == 1)
      continue;
    b.box = b.whole;
    b.box.extents[axis] = 1;
    find_parts(s, &b);
    if (!may_cut(s, &b))
      continue;
    cut c = cut_of(s, &b, axis);
    int at = found.count++;
    for (; at > 0 && found.items[at - 1].divided < c.divided; at--)
      found.items[at] = found.items[at - 1];
    found.items[at] = c;
  }
  return found;
}

/* About half. A size that leaves a remainder doubles the code, so a divisor is preferred. But a
 * long axis has the rows of register tiles, and a band should hold a whole number of those. */
static int64_t smaller_size(int64_t extent, int64_t size) {
  enum { SHORT = 8, LONGEST_SEARCH = 256, LONG = 128, TILE_ROWS = 12 };
  if (extent >= LONG && size > TILE_ROWS)
    return round_up(size / 2, TILE_ROWS);
  int64_t half = ceil_div(size, 2),
          least = size <= SHORT ? 1 : half - min64(half / 3, LONGEST_SEARCH);
  for (int64_t divisor = half; divisor >= least; divisor--)
    if (extent % divisor == 0)
      return divisor;
  return half;
}

typedef struct offer {
  choices counts;
  shape boxes[MAX_CHOICES];
  int64_t start;
} offer;

static offer offer_boxes(const sketch *k, band b, const cuts *axes) {
  const bool *transient = find_transient(k->schedule);
  double cache = (double)k->setting->target.cache_bytes[1];
  load l = band_load(k, &b, transient);
  double fewest = band_cycles(k, &b, l);
  offer o = {CHOICES(1), {b.whole}, 1};
  for (int i = 0; i < axes->count; i++) {
    int axis = axes->items[i].axis;
    int64_t unit = axes->items[i].unit, units = ceil_div(b.whole.extents[axis], unit);
    for (int64_t size = units;
         size > 1 && o.counts.count < MAX_CHOICES &&
         (l.kept > 2 * LEAST_KEPT * cache || band_count(&b) < k->setting->threads);) {
      size = smaller_size(units, size);
      b.box.extents[axis] = size * unit;
      l = band_load(k, &b, transient);
      if (l.kept > MOST_KEPT * cache || !may_cut(k->schedule, &b))
        continue;
      o.boxes[o.counts.count] = b.box;
      choices_add(&o.counts, band_count(&b));
      double cycles = band_cycles(k, &b, l);
      o.start = cycles < fewest ? band_count(&b) : o.start;
      fewest = fmin(fewest, cycles);
    }
  }
  return o;
}

/* ---- The loops ---- */

void loop_over_bands(sketch *k, band *b, int count, const int *axes) {
  schedule *s = k->schedule;
  for (int axis = 0; axis < b->whole.rank; axis++)
    b->loops[axis] = axis;
  loop_list order = {0};
  for (int i = 0; i < count; i++) {
    split parts = schedule_split(s, b->host, axes[i], b->box.extents[axes[i]]);
    list_add(&order, parts.outer);
    b->loops[axes[i]] = parts.inner;
  }
  if (b->accumulator && b->accumulator == b->host)
    list_add(&order, b->whole.rank);
  for (int axis = 0; axis < b->whole.rank; axis++)
    list_add(&order, b->loops[axis]);
  schedule_reorder(s, b->host, order.count, order.loops);
  b->task = (place){b->host, fuse_loops(s, b->host, count, order.loops)};
  schedule_parallel(s, b->host, b->task.loop);
}

void run_by_bands(sketch *k, scheduled_stage *st) {
  const schedule *s = k->schedule;
  if (st != s->stages[s->stage_count - 1] || !has_bands(k))
    return;
  band b = {st->definition.space, st->definition.space, stage_name(st), .setting = *k->setting};
  cuts axes = find_cuts(s, b);
  offer o = offer_boxes(k, b, &axes);
  int64_t count = decide_branch(k, stage_name(st), "bands", &o.counts, o.start);
  for (int i = 0; i < o.counts.count; i++)
    b.box = o.counts.values[i] == count ? o.boxes[i] : b.box;
  if (count == 1)
    return;
  load l = band_load(k, &b, find_transient(s));
  b.setting.threads = 1;
  b.setting.cold_weights = miss_rate(k, l.kept + l.given) > 0.5;
  if (st->definition.combiner)
    schedule_cache_write(k->schedule, b.host);
  loop_list divided = {0};
  for (const cut *c = axes.items; c < axes.items + axes.count; c++)
    if (b.box.extents[c->axis] < b.whole.extents[c->axis])
      list_add(&divided, c->axis);
  loop_over_bands(k, &b, divided.count, divided.loops);
  k->band = COPY_ARRAY(k->arena, band, &b, 1);
}

const band *band_of(const sketch *k, int tensor) {
  if (!k->band)
    return NULL;
  if (k->band->tensor_count != k->schedule->tensor_count)
    find_parts(k->schedule, k->band);
  return k->band->shared[tensor] ? NULL : k->band;
}

int axis_loop(const sketch *k, int stage, int axis) {
  bool is_split = k->band && stage == k->band->task.stage && axis < k->band->box.rank;
  return is_split ? k->band->loops[axis] : axis;
}

/* Whether all its readers run in the accumulator's loop. */
static bool is_read_in_steps(const schedule *s, const scheduled_stage *st, int accumulator) {
  for (int i = 0; i < s->stage_count; i++) {
    const scheduled_stage *host = s->stages[i];
    while (stage_name(host) != accumulator && host->place.stage != AT_ROOT)
      host = schedule_stage(s, host->place.stage);
    if (stage_name(host) != accumulator && stage_feeds(st, s->stages[i]))
      return false;
  }
  return true;
}

void gather_into_bands(sketch *k) {
  schedule *s = k->schedule;
  const band *b = k->band;
  const bool *stepped = b && b->accumulator ? find_stepped(s, b) : NULL;
  for (int i = s->stage_count - 2; b && i >= 0; i--) {
    int name = stage_name(s->stages[i]);
    if (s->stages[i]->place.stage != AT_ROOT || name == b->host || !band_of(k, name))
      continue;
    if (stepped && stepped[name] && is_read_in_steps(s, s->stages[i], b->accumulator))
      schedule_compute_at(s, name, b->accumulator, b->whole.rank);
    else
      schedule_compute_at(s, name, b->task.stage, b->task.loop);
  }
}
