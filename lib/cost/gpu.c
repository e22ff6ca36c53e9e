/* Counts what a block asks of each unit of its core, and takes the busiest for its time. */
#include "cost/gpu.h"

#include "base/integer.h"
#include "cost/features.h"
#include "ir/simplify.h"
#include "lower/warps.h"
#include "target/gpu.h"

#include <math.h>
#include <stdlib.h>

enum { PLAIN_UNITS, TENSOR_CORES, SHARED_MEMORY, CACHE, DEVICE_MEMORY, LATENCY, UNITS };

/* The features of a phase, which stand in those of a statement on a CPU. */
enum { TIME_SHARE = UNITS, THREADS, BLOCKS_PER_CORE, RESIDENT, TILE, BLOCK_BYTES, PHASE_FEATURES };
_Static_assert((int)PHASE_FEATURES <= WORK_FEATURES, "a phase's features fit");

/* The copies that a pipeline is taken to have under way: two factors, two turns ahead. */
enum { PIPELINE_OVERLAP = 4 };

typedef struct load {
  double units[UNITS]; /* first the work of a block, and then the cycles of the phase */
  double threads, blocks_per_core, resident, tile, bytes, cycles;
} load;

typedef struct open_loop {
  const struct open_loop *outer;
  const statement *loop;
  double extent;
} open_loop;

typedef struct tally {
  arena *arena;
  const loop_kernel *kernel;
  load *load;
  double *traffic; /* a block's, for each buffer */
  const open_loop *loops;
  const statement *write;
  double trips; /* of the write's serial loops, if it waits for memory in them */
} tally;

static bool is_in_thread_tile(const statement *loop) {
  return loop->loop != LOOP_SERIAL && loop->loop != LOOP_THREADS;
}

static const expr *first_step(arena *a, const expr *e, void *variable) {
  return e->op == OP_VARIABLE ? expr_index(a, e->id == *(int *)variable) : e;
}

/* How far the first step of a loop moves an offset, or a long way if that is not known. */
static double stride_along(arena *a, const expr *offset, int variable) {
  const expr *gap = simplify(a, NULL,
                             expr_binary(a, OP_SUB, expr_rewrite(a, offset, first_step, &variable),
                                         expr_rewrite(a, offset, first_step, &(int){-1})));
  return gap->op == OP_CONSTANT ? fabs((double)gap->integer) : SECTOR_BYTES;
}

/* A thread keeps what its tile reads again, and threads that read one place share the access. */
static void count_access(tally *t, int id, const expr *offset) {
  const buffer *b = &t->kernel->buffers[id];
  double size = (double)ts_type_size(b->type), bytes = size, accesses = 1, run = 1, gap = 0,
         trips = 1;
  for (const open_loop *l = t->loops; l; l = l->outer) {
    bool moves = expr_uses(offset, l->loop->id), is_bound = l->loop->loop == LOOP_THREADS;
    bytes *= moves || l->loop->loop == LOOP_SERIAL ? l->extent : 1;
    accesses *= moves || !is_in_thread_tile(l->loop) ? l->extent : 1;
    trips *= l->loop->loop == LOOP_SERIAL ? l->extent : 1;
    if (moves && is_in_thread_tile(l->loop) && l->extent > 1 && run == 1 &&
        stride_along(t->arena, offset, l->loop->id) == 1)
      run = l->extent;
    if (moves && is_bound && gap == 0 && l->extent > 1)
      gap = stride_along(t->arena, offset, l->loop->id);
  }
  accesses = b->swizzled ? 0 : accesses;
  t->load->units[PLAIN_UNITS] += 2 * accesses / run;
  if (b->storage == STORAGE_SCRATCH)
    t->load->units[SHARED_MEMORY] += fmax(bytes, accesses * size / 4);
  if (b->storage > STORAGE_SHARED)
    return;
  t->traffic[id] += bytes * fmax(fmin(gap, SECTOR_BYTES / size) / run, 1);
  if (id != t->write->id)
    t->trips = fmax(t->trips, trips);
}

static double count_operations(tally *t, const expr *e) {
  enum { FUNCTION_OPERATIONS = 16 };
  if (e->op == OP_READ && e->id != t->write->id)
    count_access(t, (int)e->id, e->args[0]);
  if (e->op == OP_READ || !e->count || !e->reads)
    return 0;
  double operations = e->op == OP_DIV || e->op == OP_SQRT || op_is_function(e->op)
                          ? FUNCTION_OPERATIONS
                      : op_is_product(e->op) ? 0
                                             : 1;
  for (int i = 0; i < e->count; i++)
    operations += count_operations(t, e->args[i]);
  return operations;
}

static void count_write(tally *t, const statement *write) {
  enum { SHUFFLE_OPERATIONS = 10 };
  const statement *innermost = t->loops ? t->loops->loop : NULL;
  double steps = 1, tile = 1;
  for (const open_loop *l = t->loops; l; l = l->outer) {
    steps *= l->extent;
    tile *= is_in_thread_tile(l->loop) && expr_uses(write->offset, l->loop->id) ? l->extent : 1;
  }
  t->write = write;
  t->trips = 0;
  double operations = count_operations(t, write->value);
  if (!expr_has(write->value, OP_READ, write->id))
    count_access(t, write->id, write->offset);
  if (innermost && innermost->loop == LOOP_WGMMA)
    t->load->units[TENSOR_CORES] += steps / t->loops->extent * SWIZZLE_BYTES / 4 / WARPGROUP_GAIN;
  else if (innermost && innermost->loop == LOOP_MMA)
    t->load->units[TENSOR_CORES] += steps / t->loops->extent * MMA_WORDS;
  else
    t->load->units[PLAIN_UNITS] +=
        steps * (operations + (innermost && innermost->bound.reduces ? SHUFFLE_OPERATIONS : 0));
  t->load->units[LATENCY] +=
      t->trips / (t->kernel->buffers[write->id].pipelined ? PIPELINE_OVERLAP : 1);
  t->load->tile = fmax(t->load->tile, tile);
}

static void count_fetch(tally *t, const expr *fetch) {
  const tensor_map *map = &t->kernel->maps[fetch->args[2]->integer];
  double trips = 1;
  for (const open_loop *l = t->loops; l; l = l->outer)
    trips *= l->extent;
  t->traffic[map->source] += trips * map->element_bytes * map->box[0] * map->box[1] * map->box[2];
  t->load->units[LATENCY] += trips / PIPELINE_OVERLAP;
}

static void count_statement(tally *t, const statement *s, const facts *known, double allocated) {
  arena *a = t->arena;
  open_loop here = {t->loops, s};
  if (s->kind == STATEMENT_WRITE)
    count_write(t, s);
  if (s->kind == STATEMENT_EFFECT && s->value->id == ENGINE_FETCH)
    count_fetch(t, s->value);
  const buffer *b = s->kind == STATEMENT_ALLOCATE ? &t->kernel->buffers[s->id] : NULL;
  if (b && b->pipelined)
    allocated += (double)b->elements * (double)ts_type_size(b->type);
  t->load->bytes = fmax(t->load->bytes, allocated);
  if (s->kind == STATEMENT_LOOP) {
    int64_t extent = min64(max64(bounds(a, known, s->value).high, 1), MAX_ELEMENTS);
    known = assume_range(a, known, expr_axis(a, s->id), 0, extent - 1);
    here.extent = (double)extent;
    t->loops = &here;
  }
  for (int i = 0; i < s->count; i++)
    count_statement(t, s->children[i], known, allocated);
  t->loops = here.outer;
}

static void time_phase(const target *gpu, const phase *p, load *l) {
  enum { SPARE_REGISTERS = 40 };
  gpu_rates rates = gpu_rates_of(gpu);
  l->threads = (double)round_up(p->threads, WARP_THREADS);
  l->blocks_per_core = (double)ceil_div(p->tasks, gpu->cores);
  l->resident =
      fmin(fmin(CORE_THREADS, CORE_REGISTERS / (1.5 * l->tile + SPARE_REGISTERS)) / l->threads,
           fmin(CORE_BLOCKS, (double)gpu->cache_bytes[CORE_MEMORY] / (l->bytes + 1)));
  l->resident = fmax(floor(l->resident), 1);
  double warps = fmin(l->resident, fmax(l->blocks_per_core, 1)) * l->threads / WARP_THREADS;
  double blocks = l->blocks_per_core * fmax(4 / warps, 1);
  l->units[PLAIN_UNITS] *= blocks * l->threads / p->threads / rates.operations;
  l->units[TENSOR_CORES] *= blocks / rates.tensor_products;
  l->units[SHARED_MEMORY] *= l->blocks_per_core / rates.shared_bytes;
  l->units[CACHE] *= l->blocks_per_core / rates.cache_bytes;
  l->units[DEVICE_MEMORY] /= rates.memory_bytes * gpu->cores;
  l->units[LATENCY] *= MEMORY_LATENCY * ceil(l->blocks_per_core / l->resident);
  l->cycles = LAUNCH_CYCLES + overlapped_cycles(l->units, UNITS);
}

static load survey_phase(arena *a, const loop_kernel *k, const target *gpu, const phase *p) {
  load l = {0};
  tally t = {a, k, &l, NEW_ARRAY(a, double, k->buffer_count)};
  count_statement(&t, p->body, assume_range(a, NULL, expr_axis(a, p->variable), 0, p->tasks - 1),
                  0);
  for (int i = 0; i < k->buffer_count; i++) {
    double whole = (double)k->buffers[i].elements * (double)ts_type_size(k->buffers[i].type);
    l.units[CACHE] += t.traffic[i];
    l.units[DEVICE_MEMORY] += fmin(whole, t.traffic[i] * (double)p->tasks);
  }
  time_phase(gpu, p, &l);
  return l;
}

static int longest_first(const void *left, const void *right) {
  double x = ((const load *)left)->cycles, y = ((const load *)right)->cycles;
  return (x < y) - (x > y);
}

static void describe_phase(const load *l, double kernel_cycles, double *f) {
  for (int unit = 0; unit < UNITS; unit++)
    f[unit] = l->units[unit] / l->cycles;
  f[TIME_SHARE] = l->cycles / kernel_cycles;
  f[THREADS] = log2(1 + l->threads);
  f[BLOCKS_PER_CORE] = log2(1 + l->blocks_per_core);
  f[RESIDENT] = log2(1 + l->resident);
  f[TILE] = log2(1 + l->tile);
  f[BLOCK_BYTES] = log2(1 + l->bytes);
}

double describe_gpu_kernel(arena *a, const loop_kernel *k, const target *t, double *features) {
  load *loads = NEW_ARRAY(a, load, k->phase_count + 1);
  double cycles = 1;
  for (int i = 0; i < k->phase_count; i++) {
    loads[i] = survey_phase(a, k, t, &k->phases[i]);
    cycles += loads[i].cycles;
  }
  qsort(loads, (size_t)k->phase_count, sizeof *loads, longest_first);
  features[KERNEL_PHASES] = k->phase_count;
  for (int i = 0; i < k->phase_count && i < DESCRIBED_WORKS; i++)
    describe_phase(&loads[i], cycles, features + KERNEL_WORKS + (size_t)i * WORK_FEATURES);
  return cycles / gpu_rates_of(t).cycles_per_second;
}
