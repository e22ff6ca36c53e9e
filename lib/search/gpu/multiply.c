/* Schedules a product of matrices: a block copies tiles of the factors to shared memory, ahead of
 * their use, and each thread keeps its sums in registers until the epilogue has had them. */
#include "search/gpu/product.h"

#include <math.h>

/* ---- The stages around a product ---- */

typedef struct mapping {
  const stage *source, *reader;
  int axes[MAX_RANK]; /* the reader's, for each long axis of the source */
  const expr *load;
  bool holds;
} mapping;

static void note_load(const expr *e, void *data) {
  mapping *m = data;
  if (e->op != OP_LOAD || e->id != m->source->results[0])
    return;
  m->holds = !m->load || (m->holds && expr_equal(m->load, e));
  m->load = e;
  unsigned taken = 0;
  for (int d = 0; m->holds && d < e->count; d++) {
    int axis = m->axes[d] = e->args[d]->op == OP_VARIABLE ? (int)e->args[d]->id : -1;
    if (m->source->space.extents[d] == 1)
      continue;
    m->holds = axis >= 0 && !(taken >> axis & 1) &&
               stage_axis_extent(m->reader, axis) == m->source->space.extents[d];
    taken |= m->holds ? 1U << axis : 0;
  }
}

/* It holds if a free temporary has one reader, which takes it whole with its axes in some order. */
static mapping map_to_reader(const sketch *k, const scheduled_stage *st) {
  const scheduled_stage *reader = sole_reader(k->schedule, st);
  mapping m = {&st->definition, reader ? &reader->definition : NULL};
  if (reader && reader->definition.width == 1 && !is_claimed(k, stage_name(reader)) &&
      k->schedule->tensors[stage_name(st)].definition.role == ROLE_TEMPORARY)
    expr_visit(reader->definition.values[0], note_load, &m);
  return m;
}

/* The reader is the stage that finishes the sums: their epilogue, or else the stage itself. */
static mapping map_to_host(const sketch *k, const scheduled_stage *st) {
  mapping m = map_to_reader(k, st);
  if (m.holds && !m.reader->combiner &&
      shape_elements(&m.reader->space) == shape_elements(&m.source->space))
    return m;
  m.reader = m.source;
  for (int axis = 0; axis < m.source->space.rank; axis++)
    m.axes[axis] = axis;
  return m;
}

/* The columns are where the host's results lie side by side. */
static int side_for(const mapping *host) {
  int last = shape_last_long_axis(&host->reader->space);
  for (int axis = 0; axis < host->source->space.rank; axis++)
    if (host->axes[axis] == last && axis_role(host->source, 0, axis) == ROLE_ROW)
      return 1;
  return 0;
}

enum { MOST_LOADS = 4 };

/* A function or a division counts for as many loads as are ever inlined. */
static void count_load(const expr *e, void *count) {
  *(int *)count += e->op == OP_LOAD ? 1 : op_is_function(e->op) || e->op == OP_DIV ? MOST_LOADS : 0;
}

/* Padding and other moves become part of the copies. So does a little arithmetic, if only a few
 * blocks repeat it. */
static void inline_moves(sketch *k, const scheduled_stage *sum) {
  enum { MOST_NODES = 96, MOST_USES = 256 };
  double terms = stage_work(&sum->definition);
  schedule *s = k->schedule;
  for (int i = s->stage_count - 1; i >= 0; i--) {
    const scheduled_stage *st = s->stages[i];
    int loads = 0, name = stage_name(st);
    expr_visit(st->definition.values[0], count_load, &loads);
    bool is_seldom_used = terms <= MOST_USES * (double)shape_elements(&st->definition.space);
    if (loads <= (is_seldom_used ? MOST_LOADS : 1) && !st->definition.combiner &&
        st->definition.values[0]->size <= MOST_NODES &&
        sum->definition.values[0]->size <= 2 * MOST_NODES && sole_reader(s, st) == sum &&
        !is_claimed(k, name) && !is_in_epilogue(s, st) && !aligns_factor(k, st) &&
        s->tensors[name].definition.role == ROLE_TEMPORARY)
      schedule_inline(s, name);
  }
}

/* ---- Loops ---- */

/* The loops over the rows or the columns of a block, outermost first. */
typedef struct line_loops {
  int warp, lane, step, own;
} line_loops;

/* A thread's lines come in runs as long as one access to shared memory gives. */
static line_loops split_lines(schedule *s, int name, int loop, const product *p, const tile *t,
                              int which) {
  int64_t lanes = p->lanes[which];
  int64_t run = p->kind ? 2 : p->factors[which].is_turned ? whole_vector(t->own[which], 4) : 1;
  split warps = schedule_split(s, name, loop, t->own[which] * lanes);
  split steps = schedule_split(s, name, warps.inner, run * lanes);
  bool lanes_first = p->kind && which == LEFT;
  split last = schedule_split(s, name, steps.inner, lanes_first ? lanes : run);
  return (line_loops){warps.outer, lanes_first ? last.inner : last.outer, steps.outer,
                      lanes_first ? last.outer : last.inner};
}

/* Orders a stage's loops: those of `order`, the bound ones, those of `middle`, and a thread's own.
 * Gives the first that a tensor core's step would stand for. */
static int bind_tile(sketch *k, int name, loop_list order, const int lines[2], loop_list middle,
                     const product *p, const tile *t) {
  schedule *s = k->schedule;
  line_loops rows = split_lines(s, name, lines[LEFT], p, t, LEFT);
  line_loops columns = split_lines(s, name, lines[RIGHT], p, t, RIGHT);
  const int bound[] = {columns.warp, rows.warp, rows.lane, columns.lane};
  const int own[] = {rows.step, columns.step, rows.own, columns.own};
  for (int i = 0; i < COUNT_OF(bound); i++)
    list_add(&order, bound[i]);
  for (int i = 0; i < middle.count; i++)
    list_add(&order, middle.loops[i]);
  for (int i = 0; i < COUNT_OF(own); i++)
    list_add(&order, own[i]);
  schedule_reorder(s, name, order.count, order.loops);
  bool is_mma = p->kind && schedule_stage(s, name)->definition.combiner;
  for (int i = 0; i < COUNT_OF(bound); i++)
    schedule_bind(s, name, bound[i]);
  for (int i = 0; i < (is_mma ? 2 - p->in_warpgroups : COUNT_OF(own)); i++)
    schedule_unroll(s, name, own[i]);
  claim(k, name);
  return p->in_warpgroups ? columns.step : rows.own;
}

/* Gives the loop over the blocks. */
static place tile_host(sketch *k, const mapping *host, const product *p, const tile *t) {
  schedule *s = k->schedule;
  int name = host->reader->results[0], lines[2];
  loop_list groups[MATRIX_ROLES] = {0}, order = {0};
  for (int axis = 0; axis < host->reader->space.rank; axis++)
    if (host->reader->space.extents[axis] == 1)
      list_add(&groups[ROLE_BATCH], axis);
  for (int axis = 0; axis < p->sum.space.rank; axis++)
    if (p->sum.space.extents[axis] > 1)
      list_add(&groups[axis_role(&p->sum, p->side, axis)], host->axes[axis]);
  for (int role = 0; role < MATRIX_ROLES; role++)
    for (int i = 0; i < groups[role].count; i++)
      list_add(&order, groups[role].loops[i]);
  schedule_reorder(s, name, order.count, order.loops);
  order = groups[ROLE_BATCH];
  for (int which = LEFT; which <= RIGHT; which++) {
    const loop_list *group = &groups[ROLE_ROW + which];
    split blocks =
        schedule_split(s, name, fuse_loops(s, name, group->count, group->loops), t->block[which]);
    list_add(&order, blocks.outer);
    lines[which] = blocks.inner;
  }
  bind_tile(k, name, order, lines, (loop_list){0}, p, t);
  place blocks = {name, fuse_loops(s, name, order.count, order.loops)};
  schedule_parallel(s, name, blocks.loop);
  return blocks;
}

/* Gives the loop over the turns of the pipeline. */
static int loop_over_terms(sketch *k, int name, const product *p, const tile *t) {
  enum { MOST_UNROLLED_PRODUCTS = 1024 };
  schedule *s = k->schedule;
  int64_t terms = t->steps * p->step;
  split turns = schedule_split(s, name, MATRIX_ROLES, terms);
  split steps = schedule_split(s, name, turns.inner, p->in_warpgroups ? terms : p->step);
  loop_list middle = {p->kind ? 1 : 2, {steps.outer, steps.inner}};
  int own = bind_tile(k, name, (loop_list){1, {turns.outer}}, (int[]){ROLE_ROW, ROLE_COLUMN},
                      middle, p, t);
  if (p->kind)
    (p->in_warpgroups ? schedule_wgmma : schedule_mma)(s, name, own);
  else
    schedule_unroll(s, name, steps.inner);
  /* With no loop left, the products would sink below all the loads, into the epilogue's branches.
   */
  if (p->kind ||
      (terms * t->own[LEFT] * t->own[RIGHT] <= MOST_UNROLLED_PRODUCTS && p->terms > terms))
    schedule_unroll(s, name, steps.outer);
  return turns.outer;
}

/* `matrices` is the first of the three stages that the product has become. */
static void tile_sums(sketch *k, int matrices, const product *p, const tile *t, place blocks,
                      bool copies_left) {
  schedule *s = k->schedule;
  int name = matrices + 2;
  schedule_compute_at(s, name, blocks.stage, blocks.loop);
  int turns = loop_over_terms(k, name, p, t);
  for (int which = copies_left ? LEFT : RIGHT; which <= RIGHT; which++) {
    schedule_compute_at(s, matrices + which, name, turns);
    claim(k, matrices + which);
    if (p->in_warpgroups)
      continue;
    schedule_space_rows(s, matrices + which, row_spare(p, which));
    share_elements(k, matrices + which, t->block[which] * t->steps * p->step, tile_threads(t),
                   p->factors[which].width);
  }
  if (stages_of(p, t) > 1)
    schedule_pipeline(s, name, turns, (int)stages_of(p, t));
}

static int make_matrices(sketch *k, const product *p, const tile *t, int64_t terms) {
  matmul_form form = {p->side,
                      t->block[LEFT],
                      t->block[RIGHT],
                      terms,
                      p->factors[LEFT].is_turned | p->factors[RIGHT].is_turned << 1,
                      p->sum.reduction.rank};
  for (int i = 0; i < form.term_count; i++)
    form.term_order[i] = p->term_order[i];
  lay_out_factors(k, p);
  return schedule_as_matmul(k->schedule, p->sum.results[0], &form);
}

/* Gives the first matrix, and the loop over the blocks. */
static int open_product(sketch *k, const product *p, const tile *t, int64_t terms, place *blocks) {
  int name = p->sum.results[0];
  mapping host = map_to_host(k, schedule_stage(k->schedule, name));
  int matrices = make_matrices(k, p, t, terms);
  if (host.reader != host.source)
    schedule_inline(k->schedule, name);
  *blocks = tile_host(k, &host, p, t);
  return matrices;
}

/* ---- Two products in one block ---- */

/* Whether the first's rows are the last's, in order, and its columns are the last's terms. `axes`
 * leads from the first's to the last's. It fills in the order of those terms. */
static bool lines_up(const stage *first, int first_side, const stage *last, int side,
                     const int *axes, int *order) {
  int previous[MATRIX_ROLES] = {-1, -1}, count = 0;
  for (int axis = last->space.rank; axis < stage_axis_count(last); axis++)
    if (stage_axis_extent(last, axis) == 1)
      order[count++] = axis;
  unsigned covered = 0;
  for (int axis = 0; axis < first->space.rank; axis++) {
    if (axes[axis] < 0)
      continue;
    matrix_role role = axis_role(first, first_side, axis);
    if ((role == ROLE_COLUMN) != (axes[axis] >= last->space.rank) ||
        (role != ROLE_COLUMN &&
         (axis_role(last, side, axes[axis]) != role || axes[axis] < previous[role])))
      return false;
    previous[role] = axes[axis];
    covered |= 1U << axes[axis];
    if (role == ROLE_COLUMN)
      order[count++] = axes[axis];
  }
  for (int axis = 0; axis < last->space.rank; axis++)
    if (last->space.extents[axis] > 1 && axis_role(last, side, axis) != ROLE_COLUMN &&
        !(covered >> axis & 1))
      return false;
  return count == last->reduction.rank;
}

typedef struct pair {
  product first, last;
  int between; /* the first's epilogue, or the first itself */
} pair;

static bool pairs_with(sketch *k, scheduled_stage *first, const stage *last, pair *found) {
  if (is_claimed(k, stage_name(first)) || !is_matrix_product(&first->definition))
    return false;
  mapping host = map_to_host(k, first);
  found->between = host.reader->results[0];
  mapping onward = map_to_reader(k, schedule_stage(k->schedule, found->between));
  if (!onward.holds || onward.reader != last)
    return false;
  int side = expr_has(last->values[0]->args[1], OP_LOAD, found->between), axes[MAX_RANK],
      order[MAX_RANK];
  if (side && expr_has(last->values[0]->args[0], OP_LOAD, found->between))
    return false;
  for (int axis = 0; axis < first->definition.space.rank; axis++)
    axes[axis] = first->definition.space.extents[axis] > 1 ? onward.axes[host.axes[axis]] : -1;
  for (int first_side = 0; first_side < 2; first_side++) {
    if (!lines_up(&first->definition, first_side, last, side, axes, order))
      continue;
    inline_moves(k, first);
    found->first = describe_product(k, &first->definition, first_side, NULL);
    found->last = describe_product(k, last, side, order);
    found->last.factors[LEFT].is_turned = found->last.factors[LEFT].is_free = false;
    return !found->first.kind == !found->last.kind;
  }
  return false;
}

/* The first product's epilogue writes the last one's left factor straight to shared memory. */
static bool multiply_twice(sketch *k, const product *alone, const stage *last) {
  const target *gpu = &k->setting->target;
  schedule *s = k->schedule;
  pair both;
  int i = 0;
  while (i < s->stage_count && !pairs_with(k, s->stages[i], last, &both))
    i++;
  job j = {&both.last, &both.first};
  double cycles = i < s->stage_count ? job_cycles(gpu, &j) : INFINITY;
  if (isinf(cycles))
    return false;
  choices either = CHOICES(false, true);
  double apart = job_cycles(gpu, &(job){alone}) + job_cycles(gpu, &(job){&both.first});
  if (!decide_branch(k, last->results[0], "persistent", &either, cycles < apart))
    return false;
  tile t = decide_tile(k, &j), first = first_tile(&j, &t);
  place blocks;
  int matrices = open_product(k, &both.last, &t, first.block[RIGHT], &blocks);
  tile_sums(k, matrices, &both.last, &t, blocks, false);
  int earlier = make_matrices(k, &both.first, &first, first.steps * both.first.step);
  schedule_inline(s, both.first.sum.results[0]);
  if (both.between != both.first.sum.results[0])
    schedule_inline(s, both.between);
  schedule_compute_at(s, matrices, blocks.stage, blocks.loop);
  schedule_space_rows(s, matrices, row_spare(&both.last, LEFT));
  bind_tile(k, matrices, (loop_list){0}, (int[]){1, 2}, (loop_list){0}, &both.first, &first);
  tile_sums(k, earlier, &both.first, &first, blocks, true);
  return true;
}

void multiply_in_tiles(sketch *k, scheduled_stage *st) {
  schedule *s = k->schedule;
  if (!is_matrix_product(&st->definition))
    return;
  inline_moves(k, st);
  if (!is_matrix_product(&st->definition))
    return;
  mapping host = map_to_host(k, st);
  product p = describe_product(k, &st->definition, side_for(&host), NULL);
  if (multiply_twice(k, &p, &st->definition))
    return;
  choices either = CHOICES(false, true);
  bool in_warpgroups =
      suits_warpgroups(k, &p) && decide_branch(k, stage_name(st), "warpgroups", &either, true);
  p.in_warpgroups = in_warpgroups;
  tile t = decide_tile(k, &(job){&p});
  if (t.splits > 1) {
    int axis = longest_term_axis(&p.sum, p.term_order);
    int partial = schedule_rfactor(s, stage_name(st), axis,
                                   stage_axis_extent(&p.sum, axis) / t.splits, KEEP_OUTER);
    p = describe_product(k, &schedule_stage(s, partial)->definition, p.side, NULL);
    p.in_warpgroups = in_warpgroups;
  }
  place blocks;
  int matrices = open_product(k, &p, &t, t.steps * p.step, &blocks);
  tile_sums(k, matrices, &p, &t, blocks, true);
}
