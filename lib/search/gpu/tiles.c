/* Chooses the tiles of a product: the start and the templates are the best by an estimate. */
#include "base/integer.h"
#include "runtime/image.h"
#include "search/gpu/product.h"
#include "target/gpu.h"

#include <math.h>

enum { MOST_LINES = 256, MOST_OWN = 16, MOST_THREADS = 512, MOST_SPLITS = 32, MOST_STEPS = 4 };
enum { USUAL_STAGES = 3, MOST_STAGES = 5, SPARE_REGISTERS = 48, BUSY_WARPS = 8 };

int64_t tile_threads(const tile *t) {
  return t->block[LEFT] / t->own[LEFT] * (t->block[RIGHT] / t->own[RIGHT]);
}

/* Rows then start in different banks, whether they are read in 16 bytes or word by word. */
int64_t row_spare(const product *p, int which) {
  const factor *f = &p->factors[which];
  if (p->in_warpgroups)
    return 0;
  return (p->kind && f->is_turned && f->bytes == 4 ? 2 : 1) * (GPU_ALIGNMENT / f->bytes);
}

tile first_tile(const job *j, const tile *last) {
  enum { LONGEST_RUN = 4 };
  tile t = *last;
  int64_t threads = last->block[RIGHT] / last->own[RIGHT];
  t.block[RIGHT] =
      round_up(j->first->lines[RIGHT],
               max64(threads * (j->first->kind ? 2 : LONGEST_RUN), last->steps * j->last->step));
  t.own[RIGHT] = t.block[RIGHT] / threads;
  return t;
}

/* ---- What a block needs ---- */

static int64_t turns_of(const product *p, const tile *t) {
  return ceil_div(p->terms / t->splits, t->steps * p->step);
}

int64_t stages_of(const product *p, const tile *t) {
  return max64(min64(t->stages, turns_of(p, t)), 1 + p->in_warpgroups);
}

static int64_t factor_bytes(const product *p, const tile *t, int which, int64_t terms) {
  const factor *f = &p->factors[which];
  int64_t row = f->is_turned ? t->block[which] : terms;
  int64_t elements = t->block[which] * terms / row * (row + row_spare(p, which));
  return round_up(elements, BUFFER_ALIGNMENT) * f->bytes;
}

static int64_t pipeline_bytes(const product *p, const tile *t, bool copies_left) {
  int64_t terms = t->steps * p->step;
  return stages_of(p, t) *
         (factor_bytes(p, t, RIGHT, terms) + (copies_left ? factor_bytes(p, t, LEFT, terms) : 0));
}

static int64_t shared_bytes(const job *j, const tile *t) {
  if (!j->first)
    return pipeline_bytes(j->last, t, true);
  tile first = first_tile(j, t);
  return max64(pipeline_bytes(j->first, &first, true),
               factor_bytes(j->last, t, LEFT, first.block[RIGHT]) +
                   pipeline_bytes(j->last, t, false));
}

static int64_t product_registers(const product *p, const tile *t) {
  int64_t words = max64((int64_t)ts_type_size(p->sum.values[0]->type) / 4, 1);
  if (p->in_warpgroups)
    return t->own[LEFT] * t->own[RIGHT] + SPARE_REGISTERS;
  int64_t copied =
      (t->block[LEFT] / p->factors[LEFT].width + t->block[RIGHT] / p->factors[RIGHT].width) *
      t->steps * p->step / tile_threads(t);
  int64_t operands =
      p->kind ? 2 * t->own[LEFT] + t->own[RIGHT] : 3 * (t->own[LEFT] + t->own[RIGHT]);
  return words * (t->own[LEFT] * t->own[RIGHT] + operands) + 2 * copied + SPARE_REGISTERS;
}

static int64_t registers(const job *j, const tile *t) {
  tile first = j->first ? first_tile(j, t) : *t;
  return max64(product_registers(j->last, t), j->first ? product_registers(j->first, &first) : 0);
}

/* How many blocks a core holds at once. */
static int64_t resident_blocks(const target *gpu, const job *j, const tile *t) {
  int64_t threads = tile_threads(t), bytes = shared_bytes(j, t), own = registers(j, t);
  if (threads > MOST_THREADS || bytes > gpu->cache_bytes[BLOCK_MEMORY] ||
      own > gpu->vector_registers)
    return 0;
  return min64(min64(CORE_REGISTERS / max64(threads * own, 1),
                     gpu->cache_bytes[CORE_MEMORY] / max64(bytes, 1)),
               min64(CORE_THREADS / max64(threads, 1), CORE_BLOCKS));
}

/* ---- The estimate ---- */

/* Of one block that has a core to itself, and enough warps to keep it busy. */
static double block_cycles(const gpu_rates *rates, const product *p, const tile *t,
                           bool copies_left) {
  enum { COPY_OPERATIONS = 6, TURN_OPERATIONS = 16, RESULT_OPERATIONS = 6 };
  double turns = (double)turns_of(p, t), terms = turns * (double)(t->steps * p->step);
  double threads = (double)tile_threads(t), results = (double)(t->block[LEFT] * t->block[RIGHT]);
  double copied = 0, read = 0,
         issued = threads * turns * TURN_OPERATIONS + results * RESULT_OPERATIONS;
  for (int which = copies_left ? LEFT : RIGHT; which <= RIGHT; which++) {
    double elements = (double)t->block[which] * terms;
    copied += elements * (double)p->factors[which].bytes;
    issued += p->in_warpgroups ? 0 : COPY_OPERATIONS * elements / (double)p->factors[which].width;
  }
  for (int which = LEFT; which <= RIGHT; which++) {
    double own = (double)(t->own[which] * p->factors[which].bytes) * terms * threads;
    read += p->kind ? own / (double)p->lanes[!which] : own / 2;
  }
  double tensor =
      p->kind ? results * terms * MMA_WORDS / (double)p->step / rates->tensor_products : 0;
  if (p->in_warpgroups) {
    tensor /= WARPGROUP_GAIN;
    read /= WARPGROUP_WARPS;
  }
  issued += p->kind ? 0 : results * terms;
  issued += read / GPU_ALIGNMENT;
  double parts[] = {tensor, issued / rates->operations, (read + copied) / rates->shared_bytes,
                    copied / rates->cache_bytes};
  return overlapped_cycles(parts, COUNT_OF(parts));
}

static double wait_cycles(const product *p, const tile *t) {
  return MEMORY_LATENCY * (2 + (double)turns_of(p, t) / (double)t->stages);
}

static double tile_cycles(const target *gpu, const job *j, const tile *t) {
  int64_t resident = resident_blocks(gpu, j, t);
  if (!resident)
    return INFINITY;
  const product *p = j->last;
  gpu_rates rates = gpu_rates_of(gpu);
  int64_t blocks = p->batches * t->splits * ceil_div(p->lines[LEFT], t->block[LEFT]) *
                   ceil_div(p->lines[RIGHT], t->block[RIGHT]);
  int64_t share = ceil_div(blocks, gpu->cores);
  double busy = block_cycles(&rates, p, t, !j->first), waits = wait_cycles(p, t);
  if (j->first) {
    tile first = first_tile(j, t);
    busy += block_cycles(&rates, j->first, &first, true);
    waits += wait_cycles(j->first, &first);
  }
  double warps = (double)(min64(share, resident) * tile_threads(t)) / WARP_THREADS;
  busy *= (double)share * fmax(1, 4 / warps) * (1 + 0.25 * fmax(1 - warps / BUSY_WARPS, 0));
  waits *= (double)ceil_div(share, resident);
  double results = (double)shape_elements(&p->sum.space) * sizeof(float) / gpu->cores;
  double merging = t->splits > 1 ? LAUNCH_CYCLES + 2 * MEMORY_LATENCY +
                                       2 * (double)t->splits * results / rates.cache_bytes
                                 : 0;
  return LAUNCH_CYCLES + fmax(busy, waits) + fmin(busy, waits) / 4 + results / rates.memory_bytes +
         merging;
}

/* ---- Choosing ---- */

typedef struct options {
  choices block[2], own[2], steps, splits;
} options;

/* A block has only whole warpgroups, each of which spans all its columns. */
static void narrow_to_warpgroups(const product *p, options *o) {
  o->block[LEFT] =
      powers_of_two((int64_t)WARPGROUP_WARPS * MMA_ROWS, min64(p->lines[LEFT], MOST_LINES));
  o->block[RIGHT] = powers_of_two((int64_t)2 * MMA_COLUMNS, min64(p->lines[RIGHT], MOST_LINES));
  o->own[LEFT] = o->own[RIGHT] = CHOICES(2);
  o->steps = CHOICES(MOST_STEPS);
}

/* Gives the tile the lines for each thread that its block allows. */
static tile settled(const product *p, tile t) {
  for (int which = LEFT; which <= RIGHT; which++)
    t.own[which] = min64(t.own[which], t.block[which] / p->lanes[which]);
  if (p->in_warpgroups)
    t.own[RIGHT] = t.block[RIGHT] / p->lanes[RIGHT];
  return t;
}

static options options_of(const job *j) {
  const product *p = j->last;
  options o = {
      .steps = powers_of_two(1, min64(MOST_STEPS, power_of_two_above(ceil_div(p->terms, p->step)))),
      .splits = CHOICES(1)};
  for (int which = LEFT; which <= RIGHT; which++) {
    int64_t least = p->kind ? 2 : 1, lanes = p->lanes[which];
    int64_t most = max64(min64(power_of_two_above(p->lines[which]), MOST_LINES), least * lanes);
    o.block[which] = powers_of_two(least * lanes, most);
    o.own[which] = powers_of_two(least, min64(MOST_OWN, most / lanes));
  }
  if (p->in_warpgroups)
    narrow_to_warpgroups(p, &o);
  int64_t extent = stage_axis_extent(&p->sum, longest_term_axis(&p->sum, p->term_order));
  if (j->first || p->sum.space.rank == MAX_RANK ||
      (p->in_warpgroups && (p->batches > 1 || extent < p->terms)))
    return o;
  for (int64_t splits = 2; splits <= MOST_SPLITS; splits++)
    if (extent % (splits * p->step) == 0 && p->terms / splits >= MOST_STEPS * p->step)
      choices_add(&o.splits, splits);
  return o;
}

typedef struct rated {
  tile tile;
  double cycles;
} rated;

/* Finds the best depth of the pipeline, and the best number of splits. */
static rated complete(const target *gpu, const job *j, const options *o, tile t) {
  rated best = {t, INFINITY};
  for (int i = 0; i < o->steps.count * o->splits.count; i++)
    for (t.stages = 2; t.stages <= USUAL_STAGES + j->last->in_warpgroups; t.stages++) {
      t.steps = o->steps.values[i % o->steps.count];
      t.splits = o->splits.values[i / o->steps.count];
      double cycles = tile_cycles(gpu, j, &t);
      best = cycles < best.cycles ? (rated){t, cycles} : best;
    }
  return best;
}

/* The tile at that place among those that fit, or the last of them. */
static rated ranked_tile(const target *gpu, const job *j, const options *o, int place) {
  enum { KEPT = 32 };
  rated best[KEPT + 1] = {{.cycles = INFINITY}};
  int count = 0;
  for (int b = 0; b < o->block[LEFT].count * o->block[RIGHT].count; b++)
    for (int n = 0; n < o->own[LEFT].count * o->own[RIGHT].count; n++) {
      tile t = {{o->block[LEFT].values[b % o->block[LEFT].count],
                 o->block[RIGHT].values[b / o->block[LEFT].count]},
                {o->own[LEFT].values[n % o->own[LEFT].count],
                 o->own[RIGHT].values[n / o->own[LEFT].count]}};
      if (t.own[LEFT] * j->last->lanes[LEFT] > t.block[LEFT] ||
          t.own[RIGHT] * j->last->lanes[RIGHT] > t.block[RIGHT])
        continue;
      rated found = complete(gpu, j, o, settled(j->last, t));
      if (isinf(found.cycles))
        continue;
      int at = count;
      for (; at && best[at - 1].cycles > found.cycles; at--)
        best[at] = best[at - 1];
      best[at] = found;
      count += count < KEPT;
    }
  return best[max64(min64(place, count - 1), 0)];
}

double job_cycles(const target *t, const job *j) {
  options o = options_of(j);
  return ranked_tile(t, j, &o, 0).cycles;
}

tile decide_tile(sketch *k, const job *j) {
  const product *p = j->last;
  int name = p->sum.results[0];
  options o = options_of(j);
  choices stages = CHOICES(1 + p->in_warpgroups, 2, USUAL_STAGES, 4, MOST_STAGES);
  tile t = {0};
  const struct {
    const char *name;
    const choices *among;
    int64_t *value;
    __typeof__(decide) *draw;
  } parts[] = {
      {"rows", &o.block[LEFT], &t.block[LEFT], decide},
      {"thread_rows", &o.own[LEFT], &t.own[LEFT], decide},
      {"columns", &o.block[RIGHT], &t.block[RIGHT], decide},
      {"thread_columns", &o.own[RIGHT], &t.own[RIGHT], decide},
      {"steps", &o.steps, &t.steps, decide},
      {"stages", &stages, &t.stages, decide},
      {"splits", &o.splits, &t.splits, decide_branch},
  };
  bool ranks = false;
  for (int i = 0; i < COUNT_OF(parts); i++)
    ranks |= needs_start(k, name, parts[i].name, parts[i].among);
  if (ranks)
    t = ranked_tile(&k->setting->target, j, &o, k->template).tile;
  for (int i = 0; i < COUNT_OF(parts); i++)
    *parts[i].value = parts[i].draw(k, name, parts[i].name, parts[i].among, *parts[i].value);
  t = settled(p, t);
  if (!resident_blocks(&k->setting->target, j, &t))
    arena_fail(k->arena, TS_ERROR_INVALID,
               "the tile of t%d needs more threads, registers or shared memory than a block has",
               name);
  return t;
}
