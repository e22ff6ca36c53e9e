/* Ends loops early by sizes that are known only when the kernel runs.
 *
 * A clamped scalar input becomes a variable. A reduction then stops where such a variable masks all
 * further terms, and a space axis where the caller's limit for it says that no more is needed. */
#include "base/integer.h"
#include "ir/facts.h"
#include "lower/nests.h"

/* A longer vector loop is no register tile. */
enum { LONGEST_TILE = 128 };
enum { FEW_ROWS = 64, TILE_SIZES = 3 };

/* ---- Variables ---- */

/* The sizes, and then the limits of the trimmed axes, follow a GPU's THREAD_VARIABLE. */
static int bound_variable(const nests *all, int index) { return all->on_gpu + index; }

static bool is_clamped_input(const schedule *s, const expr *e) {
  if (!expr_is_by_constant(e, OP_MIN) || e->args[0]->op != OP_MAX || e->type != TS_I64 ||
      e->args[1]->integer > MAX_ELEMENTS)
    return false;
  const expr *load = e->args[0]->args[0], *least = e->args[0]->args[1];
  return least->op == OP_CONSTANT && !least->integer && load->op == OP_LOAD && !load->count &&
         s->tensors[load->id].definition.role == ROLE_INPUT;
}

static const expr *bind_node(arena *a, const expr *e, void *data) {
  const nests *all = data;
  for (int i = 0; i < all->size_count; i++)
    if (expr_equal(all->sizes[i], e))
      return expr_axis(a, bound_variable(all, i));
  return e;
}

const expr *bind_sizes(arena *a, const nests *all, const expr *e) {
  return all->size_count ? expr_rewrite(a, e, bind_node, (void *)all) : e;
}

static const expr *note_size(arena *a, const expr *e, void *data) {
  nests *all = data;
  if (is_clamped_input(all->schedule, e) && bind_node(a, e, all) == e)
    PUSH(a, all->sizes, all->size_count, e);
  return e;
}

void declare_bindings(arena *a, nests *all) {
  const schedule *s = all->schedule;
  loop_kernel *k = all->kernel;
  for (int i = 0; i < s->stage_count; i++)
    for (int v = 0; v < s->stages[i]->definition.width; v++)
      expr_rewrite(a, s->stages[i]->definition.values[v], note_size, all);
  for (int i = 0; i < all->size_count; i++)
    PUSH(a, k->bindings, k->binding_count, (binding){.most = all->sizes[i]->args[1]->integer});
  for (const trimmed_axis *t = all->trimming->axes; t < all->trimming->axes + all->trimming->count;
       t++) {
    const shape *space = &schedule_stage(s, t->stage)->definition.space;
    if (t->axis < 0 || t->axis >= space->rank)
      arena_fail(a, TS_ERROR_INVALID, "t%d has no space axis %d to trim", t->stage, t->axis);
    if (t->twin < 0 || t->twin > t - all->trimming->axes)
      arena_fail(a, TS_ERROR_INVALID, "a trimmed axis has no earlier twin %d", t->twin);
    PUSH(a, k->bindings, k->binding_count, (binding){.most = space->extents[t->axis]});
  }
  k->variable_count = k->binding_count;
}

void define_bindings(arena *a, nests *all) {
  loop_kernel *k = all->kernel;
  for (int i = 0; i < all->size_count; i++)
    k->bindings[bound_variable(all, i)].value = lower_loads(a, all, NULL, all->sizes[i]);
  if (!all->trimming->count)
    return;
  buffer limits = {TS_I64, STORAGE_PARAMETER, k->parameter_count++, all->trimming->count};
  PUSH(a, k->buffers, k->buffer_count, limits);
  for (int i = 0; i < all->trimming->count; i++) {
    binding *b = &k->bindings[bound_variable(all, all->size_count + i)];
    const expr *limit = expr_read(a, TS_I64, 1, k->buffer_count - 1, expr_index(a, i), NULL);
    b->value = expr_by(a, OP_MIN, expr_by(a, OP_MAX, limit, 0), b->most);
  }
}

/* ---- Where loops may stop ---- */

/* x / c < y is x < y * c, which each loop in x can then be limited by. */
static void add_stop(arena *a, nest *n, const expr *x, const expr *y, bool reduces) {
  if (expr_is_by_constant(x, OP_FLOOR_DIV)) {
    add_stop(a, n, x->args[0], expr_binary(a, OP_MUL, y, x->args[1]), reduces);
    return;
  }
  PUSH(a, n->stops, n->stop_count, (stop){{expr_binary(a, OP_SUB, x, y), 0}, reduces});
}

static void add_mask(arena *a, const nests *all, nest *n, const expr *mask) {
  if (mask->op == OP_AND) {
    add_mask(a, all, n, mask->args[0]);
    add_mask(a, all, n, mask->args[1]);
  }
  for (int i = 0; mask->op == OP_LT && !mask->reads && i < all->size_count; i++)
    if (expr_uses(mask->args[1], bound_variable(all, i)))
      add_stop(a, n, mask->args[0], mask->args[1], true);
}

static bool is_masked(const expr *e, const expr *identity) {
  return e->op == OP_SELECT && expr_equal(e->args[2], identity);
}

/* A sum of products has a mask on each factor. */
static void find_masks(arena *a, const nests *all, nest *n, const expr *term) {
  const stage *definition = &n->stage->definition;
  const expr *identity = definition->combiner->identity[0];
  if (is_masked(term, identity)) {
    add_mask(a, all, n, term->args[0]);
    find_masks(a, all, n, term->args[1]);
  } else if (term->op == OP_MUL && stage_fold_operation(definition) == OP_ADD &&
             is_masked(term->args[0], identity) && is_masked(term->args[1], identity) &&
             expr_equal(term->args[0]->args[0], term->args[1]->args[0])) {
    add_mask(a, all, n, term->args[0]->args[0]);
  }
}

void find_stops(arena *a, const nests *all, nest *n) {
  const stage *definition = &n->stage->definition;
  if (definition->combiner && definition->width == 1)
    find_masks(a, all, n, n->values[0]);
  for (int i = 0; i < all->trimming->count; i++) {
    const trimmed_axis *t = &all->trimming->axes[i];
    if (t->stage == stage_name(n->stage))
      add_stop(a, n, n->axes[t->axis], expr_axis(a, bound_variable(all, all->size_count + t->twin)),
               false);
  }
}

/* Each size of a tile has code of its own, which pays only where there are few tiles. */
static int64_t rows_at_a_time(const nests *all, const stop *s, int64_t rows) {
  const expr *limit = s->constraint.value->args[1];
  bool is_short = limit->op == OP_VARIABLE && all->kernel->bindings[limit->id].most <= FEW_ROWS;
  return is_short && rows > TILE_SIZES ? ceil_div(rows, TILE_SIZES) : 0;
}

/* A register tile keeps whole vectors, but not all its terms. A GPU's block stays whole, since its
 * threads work together. */
int64_t stop_step(const nests *all, const nest *n, const stop *s, int depth) {
  const loop *l = loop_at(n, depth);
  if (l->reduces != s->reduces)
    return 0;
  if (all->on_gpu)
    return l->mark == MARK_PARALLEL ||
           (l->reduces && l->mark == MARK_NONE && !stage_has_threads(all->schedule, n->stage));
  if (l->mark == MARK_VECTOR)
    return !n->stage->definition.combiner && n->extents[depth] > LONGEST_TILE;
  if (l->mark == MARK_UNROLL && !l->reduces)
    return rows_at_a_time(all, s, n->extents[depth]);
  return l->mark != MARK_INTRINSIC;
}
