/* Finds which axes of a program's stages are the same, by union and find. */
#include "superopt/naming.h"

#include "graph/draft.h"
#include "graph/links.h"
#include "ir/linear.h"

#define DECLINE(a, why) arena_fail(a, TS_ERROR_UNSUPPORTED, why)

dim_set dims_of(const expr *e) {
  dim_set dims = e->op == OP_VARIABLE && e->id < MAX_DIMS ? dim_bit((int)e->id) : 0;
  for (int i = 0; i < e->count; i++)
    dims |= dims_of(e->args[i]);
  return dims;
}

double dims_elements(const shape *extents, dim_set dims) {
  double elements = 1;
  for (; dims; dims &= dims - 1)
    elements *= (double)extents->extents[__builtin_ctz(dims)];
  return elements;
}

const expr *named_value(arena *a, const naming *names, int stage) {
  const struct stage *s = &names->program->stages[stage];
  return simplify(a, assume_axes(a, NULL, 0, &names->dims),
                  expr_substitute(a, s->values[0], stage_axis_count(s), names->axes[stage]));
}

/* ---- Stages that cannot be named ---- */

static ts_type working_type(arena *a, const program *p) {
  ts_type type = 0;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    opcode fold = stage_fold_operation(s);
    if (stage_is_empty(s))
      DECLINE(a, "a stage is empty");
    if (!s->combiner)
      continue;
    if ((fold != OP_ADD && fold != OP_MAX) || (type && type != s->values[0]->type))
      DECLINE(a, "its folds are not all sums or maxima of one type");
    type = s->values[0]->type;
  }
  if (type != TS_F32 && type != TS_F64)
    DECLINE(a, "it folds no f32 or f64");
  return type;
}

static bool follows_axis(const program *p, const stage *s, const expr *load, int d) {
  return load->args[d]->op == OP_VARIABLE &&
         stage_axis_extent(s, (int)load->args[d]->id) == p->tensors[load->id].shape.extents[d];
}

static bool takes_whole(const program *p, const stage *s, const expr *load) {
  for (int d = 0; d < load->count; d++)
    if (p->tensors[load->id].shape.extents[d] > 1 && !follows_axis(p, s, load, d))
      return false;
  return true;
}

typedef struct inlining {
  const program *program;
  const tensor_links *links;
  const stage *reader;
  ts_type type;
} inlining;

static const expr *inline_unnamed(arena *a, const expr *e, void *data) {
  const inlining *n = data;
  if (e->op >= OP_REINTERPRET)
    DECLINE(a, "it has packed or rounded factors");
  if (e->op != OP_LOAD || n->links[e->id].producer < 0 ||
      (e->type == n->type && takes_whole(n->program, n->reader, e)))
    return e;
  const stage *producer = &n->program->stages[n->links[e->id].producer];
  if (producer->combiner)
    DECLINE(a, "a fold is read in parts, or reshaped");
  const expr *value = expr_substitute(a, producer->values[0], e->count, e->args);
  return expr_rewrite(a, simplify(a, assume_stage_axes(a, n->reader), value), inline_unnamed, data);
}

typedef struct factors {
  stage *stages;
  const tensor_links *links;
} factors;

/* A factor may have been widened by a stage of its own. */
static const expr *unrounded(arena *a, const expr *e, void *data) {
  const factors *f = data;
  const tensor_links *from = e->op == OP_LOAD ? &f->links[e->id] : NULL;
  if (from && from->producer >= 0 && from->reader_count == 1 && !f->stages[from->producer].combiner)
    f->stages[from->producer].values[0] = unrounded(a, f->stages[from->producer].values[0], data);
  bool rounds = e->op == OP_CAST && e->args[0]->op == OP_CAST && type_is_half(e->args[0]->type) &&
                e->args[0]->args[0]->type == e->type;
  return rounds ? e->args[0]->args[0] : e;
}

/* A scale cannot move past a product whose factor is rounded. That rounding is left out where the
 * result is a half anyway. Any other stays, since the program may rely on it, as x - f16(x) does.
 */
static void unround_factors(arena *a, const program *p, stage *s, factors *f) {
  if (type_is_half(p->tensors[p->outputs[0]].type) && stage_fold_operation(s) == OP_ADD &&
      s->values[0]->op == OP_MUL)
    s->values[0] = expr_map_operands(a, s->values[0], unrounded, f);
}

/* Unlike drop_unused, it lets the tensors keep their numbers. */
static void drop_unread_stages(draft *d) {
  int count = d->program.stage_count, first = count - 1;
  for (int s = first - 1; s >= 0; s--) {
    int reader = first;
    while (reader < count && !stage_reads(&d->stages[reader], d->stages[s].results[0]))
      reader++;
    if (reader < count)
      d->stages[--first] = d->stages[s];
  }
  d->program.stages += first;
  d->program.stage_count -= first;
}

static const program *inline_unnamed_stages(arena *a, const program *p, ts_type type) {
  draft *d = draft_create(a, p);
  const tensor_links *links = link_tensors(a, p);
  for (stage *s = d->stages; s < d->stages + p->stage_count; s++) {
    s->values[0] =
        expr_rewrite(a, s->values[0], inline_unnamed, &(inlining){&d->program, links, s, type});
    unround_factors(a, p, s, &(factors){d->stages, links});
  }
  drop_unread_stages(d);
  return &d->program;
}

/* ---- Classes of axes ---- */

typedef struct axis_class {
  struct axis_class *parent; /* null for the one that stands for all */
  uint64_t stages;           /* that have an axis in it */
  bool is_output;
  int64_t divisor;  /* by which some index divides it, or 0 */
  const expr *name; /* once it has one */
} axis_class;

typedef struct classes {
  arena *arena;
  const program *program;
  axis_class (*of)[MAX_AXES];
  int stage; /* that is being visited */
} classes;

static axis_class *class_of(const classes *c, int stage, int64_t axis) {
  axis_class *found = &c->of[stage][axis];
  while (found->parent)
    found = found->parent;
  return found;
}

/* No stage may have two axes of one name. */
static bool unite(axis_class *x, axis_class *y) {
  if (x == y || x->stages & y->stages)
    return x == y;
  y->parent = x;
  x->stages |= y->stages;
  x->is_output |= y->is_output;
  return true;
}

/* Sums that run through the same dimension of an operand get one name where they can, and may then
 * share a loop. */
static void unite_sums(classes *c, const expr *load, axis_class *(*seen)[MAX_RANK]) {
  for (int d = 0; d < load->count; d++) {
    if (!follows_axis(c->program, &c->program->stages[c->stage], load, d))
      continue;
    axis_class *own = class_of(c, c->stage, load->args[d]->id), **first = &seen[load->id][d];
    while (*first && (*first)->parent)
      *first = (*first)->parent;
    if (!own->is_output && (!*first || !unite(*first, own)))
      *first = own;
  }
}

static void unite_axes(classes *c) {
  const program *p = c->program;
  const tensor_links *links = link_tensors(c->arena, p);
  for (int s = 0; s < p->stage_count; s++) {
    for (int axis = 0; axis < stage_axis_count(&p->stages[s]); axis++)
      c->of[s][axis] = (axis_class){NULL, (uint64_t)1 << s,
                                    s == p->stage_count - 1 && axis < p->stages[s].space.rank};
    load_list loads = stage_loads(c->arena, &p->stages[s]);
    for (const expr **load = loads.items; load != loads.items + loads.count; load++)
      for (int d = 0, from = links[(*load)->id].producer; from >= 0 && d < (*load)->count; d++)
        if (p->stages[from].space.extents[d] > 1 &&
            !unite(class_of(c, from, d), class_of(c, s, (*load)->args[d]->id)))
          DECLINE(c->arena, "a temporary is read in two ways");
  }
  axis_class *(*seen)[MAX_RANK] = arena_alloc(c->arena, (size_t)p->tensor_count, sizeof *seen);
  for (c->stage = 0; c->stage < p->stage_count; c->stage++) {
    load_list loads = stage_loads(c->arena, &p->stages[c->stage]);
    for (int i = 0; i < loads.count; i++)
      if (links[loads.items[i]->id].producer < 0)
        unite_sums(c, loads.items[i], seen);
  }
}

static void note_divisor(const expr *e, void *data) {
  const classes *c = data;
  if (!expr_is_index(e) || !expr_is_by_constant(e, OP_FLOOR_DIV) || e->args[0]->op != OP_VARIABLE)
    return;
  axis_class *divided = class_of(c, c->stage, e->args[0]->id);
  int64_t extent = stage_axis_extent(&c->program->stages[c->stage], (int)e->args[0]->id);
  int64_t divisor = e->args[1]->integer;
  if (divided->is_output && divisor > 1 && divisor < extent && extent % divisor == 0)
    divided->divisor = divisor;
}

/* ---- Names ---- */

static const expr *new_dim(arena *a, naming *names, int64_t extent) {
  if (names->dims.rank == MAX_DIMS)
    DECLINE(a, "it has too many axes");
  names->dims.extents[names->dims.rank] = extent;
  return expr_axis(a, names->dims.rank++);
}

static const expr *new_name(arena *a, naming *names, int64_t extent, int64_t divisor) {
  if (!divisor)
    return extent > 1 ? new_dim(a, names, extent) : expr_index(a, 0);
  const expr *quotient = new_dim(a, names, extent / divisor);
  names->remainders |= dim_bit(names->dims.rank);
  return expr_scale_add(a, quotient, divisor, new_dim(a, names, divisor));
}

const naming *name_axes(arena *a, const program *p) {
  naming *names = NEW(a, naming);
  if (p->stage_count > MAX_NAMED_STAGES)
    DECLINE(a, "it has too many stages");
  names->type = working_type(a, p);
  p = names->program = inline_unnamed_stages(a, p, names->type);
  classes c = {a, p, arena_alloc(a, (size_t)p->stage_count, sizeof *c.of)};
  unite_axes(&c);
  for (c.stage = 0; c.stage < p->stage_count; c.stage++)
    expr_visit(p->stages[c.stage].values[0], note_divisor, &c);
  names->axes = arena_alloc(a, (size_t)p->stage_count, sizeof *names->axes);
  for (int s = p->stage_count - 1; s >= 0; s--)
    for (int axis = 0; axis < stage_axis_count(&p->stages[s]); axis++) {
      axis_class *own = class_of(&c, s, axis);
      if (!own->name)
        own->name = new_name(a, names, stage_axis_extent(&p->stages[s], axis), own->divisor);
      names->axes[s][axis] = own->name;
      if (own->is_output && s == p->stage_count - 1)
        names->output_rank = names->dims.rank;
    }
  return names;
}
