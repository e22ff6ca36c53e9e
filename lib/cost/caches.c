/* Estimates the bytes that each access touches in each loop, and brings into each cache. */
#include "base/integer.h"
#include "cost/survey.h"

#include <math.h>
#include <stdlib.h>

/* Reuse fades as what lies between two uses grows from the first share of a cache to the second. */
static const double ALL_HIT = 0.6, ALL_MISS = 1.1;
/* What is touched between the writing and the reading of scratch, in sizes of that scratch. */
static const double SCRATCH_DISTANCE = 3;

/* How far an index moves while the write's innermost `loops` loops run. */
static double span(const work *w, int loops, const expr *e) {
  if (e->op == OP_VARIABLE) {
    for (const level *l = w->innermost; loops--; l = l->outer)
      if (l->variable == e->id)
        return l->trips.mean - 1;
    return 0;
  }
  double sum = 0;
  for (int i = 0; i < e->count; i++)
    sum += span(w, loops, e->args[i]);
  if (expr_is_by_constant(e, OP_MUL))
    return sum * (double)e->args[1]->integer;
  if (expr_is_by_constant(e, OP_FLOOR_DIV))
    return floor(sum / (double)e->args[1]->integer);
  if (expr_is_by_constant(e, OP_FLOOR_MOD))
    return fmin(sum, (double)e->args[1]->integer - 1);
  return sum;
}

static int by_scale(const void *left, const void *right) {
  double x = fabs((double)((const term *)left)->scale),
         y = fabs((double)((const term *)right)->scale);
  return (x > y) - (x < y);
}

/* Takes the terms by rising scale. Each lengthens the last dimension of a box if it leaves no gap
 * there, as a window's does, and otherwise adds a dimension. */
static double touched_bytes(const survey *s, const work *w, const access *x, const term *terms,
                            int loops) {
  double element = element_bytes(s, x), run = element, box = 0, stride = 0, length = 1;
  for (const term *t = terms; t < terms + x->sum.count; t++) {
    double step = fabs((double)t->scale) * element, moves = span(w, loops, t->atom);
    if (moves == 0)
      continue;
    if (box == 0 && step <= fmax(run, LINE_BYTES)) {
      run += step * moves;
    } else if (step <= stride * length) {
      length += step * moves / stride;
    } else {
      box = fmax(box, 1) * length;
      stride = step;
      length = moves + 1;
    }
  }
  double whole = (double)s->kernel->buffers[x->buffer].elements * element;
  return fmax(fmin(fmax(run, LINE_BYTES) * fmax(box, 1) * length, whole), element);
}

/* Rows whose distance is a multiple of a large power of two compete for a few sets of the cache. */
static double crowding(const survey *s, const work *w, const access *x) {
  double worst = 0;
  for (const level *l = w->innermost; l != w->serial; l = l->outer) {
    int64_t stride;
    if (!linear_stride(&x->sum, l->variable, &stride))
      continue;
    int64_t distance = gcd64(stride % PAGE_BYTES * (int64_t)element_bytes(s, x), PAGE_BYTES);
    if (stride && distance >= LINE_BYTES)
      worst = fmax(worst, l->trips.most * (double)distance / (CACHE_WAYS * PAGE_BYTES));
  }
  return worst;
}

/* Accesses of one buffer are taken to overlap. */
static void note_touch(arena *a, level *l, footprint touch) {
  for (footprint *f = l->touched; f && f < l->touched + l->touched_count; f++)
    if (f->buffer == touch.buffer) {
      f->bytes = fmax(f->bytes, touch.bytes);
      return;
    }
  PUSH(a, l->touched, l->touched_count, touch);
}

static void find_footprints(arena *a, const survey *s, const work *w, access *x) {
  term *terms = COPY_ARRAY(a, term, x->sum.terms, x->sum.count);
  qsort(terms, (size_t)x->sum.count, sizeof *terms, by_scale);
  x->bytes = NEW_ARRAY(a, double, w->depth);
  x->crowding = crowding(s, w, x);
  int loops = 0;
  for (level *l = w->innermost; l; l = l->outer, loops++) {
    x->bytes[loops] = touched_bytes(s, w, x, terms, loops);
    note_touch(a, l, (footprint){x->buffer, x->bytes[loops]});
  }
}

static double fit(double bytes, int64_t capacity) {
  return fmin(fmax((ALL_MISS - bytes / (double)capacity) / (ALL_MISS - ALL_HIT), 0), 1);
}

/* The share of what one iteration touched that the next still finds in the cache. */
static double hit_rate(const level *l, int64_t capacity) {
  double bytes = 0;
  for (int i = 0; i < l->touched_count; i++)
    bytes += l->touched[i].bytes;
  return fit(bytes, capacity);
}

/* From the inside out: a loop loads only what is new if its iterations fit, and else everything. */
static double missed_bytes(const survey *s, const work *w, const access *x, int64_t capacity) {
  double bytes = x->bytes[0];
  const level *l = w->innermost;
  for (int loops = 0; l->outer; l = l->outer, loops++) {
    double hits = hit_rate(l, capacity);
    bytes *= hits * x->bytes[loops + 1] / x->bytes[loops] + (1 - hits) * l->trips.mean;
  }
  const buffer *b = &s->kernel->buffers[x->buffer];
  if (b->storage != STORAGE_SCRATCH)
    return s->cold_weights ? bytes : bytes * (1 - hit_rate(l, capacity));
  /* A thread's scratch is still there from the run before, and is read soon after it is written. */
  double fresh = fit(SCRATCH_DISTANCE * (double)b->elements * element_bytes(s, x), capacity);
  return bytes * (1 - hit_rate(l, capacity)) * (1 - (x == w->accesses ? fresh / 2 : fresh));
}

void survey_caches(arena *a, survey *s) {
  for (int i = 0; i < s->work_count; i++)
    for (int n = 0; n < s->works[i].access_count; n++)
      find_footprints(a, s, &s->works[i], &s->works[i].accesses[n]);
  for (int i = 0; i < s->work_count; i++) {
    const work *w = &s->works[i];
    for (access *x = w->accesses; x < w->accesses + w->access_count; x++)
      for (int cache = 0; cache < PRIVATE_CACHES; cache++)
        x->missed[cache] = w->share * missed_bytes(s, w, x, s->target->cache_bytes[cache]);
  }
}
