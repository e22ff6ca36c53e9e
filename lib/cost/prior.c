/* The analytic estimate: cycles on a core that starts two vector operations, two loads and a store
 * in each, of four instructions in all. */
#include "base/integer.h"
#include "cost/survey.h"

#include <math.h>

static const double FOLD_LATENCY = 5, LOOP_INSTRUCTIONS = 3, LOOP_EXIT_CYCLES = 8;
static const double CALL_CYCLES = 50, TASK_CYCLES = 100, PHASE_CYCLES = 3000;
/* What the second cache, and what lies beyond it, deliver in a cycle. */
static const double NEAR_BYTES = 24, FAR_BYTES = 6;
/* Memory is slower still. Among other kernels, weights first come from there, and so does all of
 * a tensor that is too large for the last cache. */
static const double MEMORY_BYTES = 4;
/* The share of the shorter of two overlapping activities that shows all the same. */
static const double FRICTION = 0.125;
/* A spilled result is also waited for, on its way back from the store buffer. */
static const double SPILL_COST = 2;
enum { OPERAND_REGISTERS = 2 };

static double overlapped(double x, double y) { return fmax(x, y) + FRICTION * fmin(x, y); }

/* What one of its instructions costs, in plain loads or stores. */
static double access_cost(const survey *s, const work *w, const access *x) {
  const buffer *b = &s->kernel->buffers[x->buffer];
  if (w->lanes > 1 && x->stride > STRIDE_UNIT)
    return w->elements / w->steps;
  if (x->crowding > 0.5)
    return fmin(1 + 3 * x->crowding, 4);
  /* A vector of the caller's need not be aligned. */
  bool strays = b->storage == STORAGE_PARAMETER && !b->constant;
  return w->lanes > 1 && x->stride == STRIDE_UNIT && strays ? 1.5 : 1;
}

/* Results that the registers cannot hold go to memory and back at every step. */
static double work_stores(const survey *s, const work *w) {
  double results = w->accesses->count;
  double spilled = fmax(results + OPERAND_REGISTERS - s->target->vector_registers, 0);
  return results * access_cost(s, w, w->accesses) / w->residence +
         (w->folds ? SPILL_COST * spilled * w->steps / results : 0);
}

double work_loads(const survey *s, const work *w) {
  double loads = w->prefetches + (w->folds ? work_stores(s, w) : 0);
  for (const access *x = w->accesses + 1; x < w->accesses + w->access_count; x++)
    loads += x->count * access_cost(s, w, x);
  return loads;
}

static double tile_cycles(const survey *s, const work *w) {
  double operations = w->arithmetic + w->special, loads = work_loads(s, w);
  double stores = work_stores(s, w);
  double issued = (operations + w->logic + loads + stores + LOOP_INSTRUCTIONS) / 4;
  double chain = w->folds && w->residence > 1 ? FOLD_LATENCY * w->steps / w->accesses->count : 0;
  double ports = fmax(fmax(operations, loads) / 2, stores);
  return fmax(fmax(ports, chain), issued) + FRICTION * issued +
         LOOP_EXIT_CYCLES / fmax(w->serial->trips.mean, LOOP_EXIT_CYCLES / 2);
}

/* What comes from beyond the core's caches stalls the first tile that reads it, unless it was
 * fetched ahead. */
static void time_work(const survey *s, work *w) {
  double near = 0, stalls = 0, fetched = 0;
  for (const access *x = w->accesses; x < w->accesses + w->access_count; x++) {
    near += x->missed[0] / NEAR_BYTES;
    bool is_cold = s->cold_weights && s->kernel->buffers[x->buffer].constant;
    double first = is_cold ? fmin(x->bytes[w->depth - 1], x->missed[1]) : 0;
    double whole = (double)s->kernel->buffers[x->buffer].elements * element_bytes(s, x);
    if (2 * whole > (double)s->target->cache_bytes[2])
      first = fmin(fmax(first, whole / s->threads), x->missed[1]);
    *(x->prefetched ? &fetched : &stalls) +=
        first / MEMORY_BYTES + (x->missed[1] - first) / FAR_BYTES;
  }
  w->compute_cycles = w->tiles * tile_cycles(s, w);
  w->near_cycles = overlapped(w->compute_cycles, near) - w->compute_cycles;
  w->far_cycles = stalls + overlapped(w->compute_cycles, fetched) - w->compute_cycles;
}

double survey_cycles(survey *s) {
  double cycles = CALL_CYCLES;
  for (int i = 0; i < s->work_count; i++) {
    work *w = &s->works[i];
    time_work(s, w);
    /* One thread may be held up, and then the others need tasks left to take from it. */
    int64_t share = max64(ceil_div(s->kernel->phases[w->phase].tasks, s->threads), 1);
    cycles += work_cycles(w) * (s->threads > 1 ? 1 + FRICTION / 2 / (double)share : 1);
  }
  for (int i = 0; i < s->kernel->phase_count; i++) {
    int64_t tasks = s->kernel->phases[i].tasks;
    cycles += TASK_CYCLES * (double)ceil_div(tasks, s->threads);
    cycles += tasks > 1 && s->threads > 1 ? PHASE_CYCLES : 0;
  }
  return cycles;
}
