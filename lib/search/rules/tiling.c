/* Sees a reduction as a matrix of results, and lists the ways to tile it. */
#include "search/rules/tiling.h"

#include "base/integer.h"
#include "search/rules/bands.h"
#include "search/rules/rules.h"

enum { MAX_TILE_VECTORS = 8, MIN_SLICE_TERMS = 64, MAX_PARTS = 4096 };

/* ---- The problem ---- */

/* How many of the operands that vectors are loaded from stay put along this axis. */
static double sharing(const tiling_problem *p, int axis) {
  int shared = 0;
  for (int i = 0; i < p->operands.count; i++)
    shared += p->operands.items[i].motions[p->column] != MOTION_NONE &&
              !p->operands.items[i].follows[axis];
  return shared;
}

/* Constants do not count, as they are packed to suit any order. */
static double closeness(const tiling_problem *p, int axis) {
  double distance = 0;
  for (int i = 0; i < p->operands.count; i++)
    if (p->operands.items[i].tensor->role != ROLE_CONSTANT)
      distance += p->operands.items[i].strides[axis];
  return -distance;
}

/* Lists the axes from `first` up to `end`, but for the columns, in ascending order of `key`. */
static int sort_axes(const tiling_problem *p, int first, int end,
                     double (*key)(const tiling_problem *, int), int *sorted) {
  int count = 0;
  for (int axis = first; axis < end; axis++) {
    if (axis == p->column || stage_axis_extent(&p->stage, axis) == 1)
      continue;
    int at = count++;
    for (; at > 0 && key(p, sorted[at - 1]) > key(p, axis); at--)
      sorted[at] = sorted[at - 1];
    sorted[at] = axis;
  }
  return count;
}

static bool is_read_once(const tiling_problem *p, const operand *o) {
  for (const operand *other = p->operands.items; other < p->operands.items + p->operands.count;
       other++)
    if (other != o && other->load->id == o->load->id)
      return false;
  return true;
}

/* What the bands do not divide is staged once for all of them. */
static double ahead_bytes(const sketch *k, const tiling_problem *p, int t) {
  tensor part = k->schedule->tensors[t].definition;
  if (p->in_band && !band_of(k, t))
    return (double)tensor_bytes(&part) / (double)band_count(k->band);
  if (p->in_band)
    part.shape = k->band->parts[t];
  return (double)tensor_bytes(&part);
}

static void find_staged(const sketch *k, const scheduled_stage *st, tiling_problem *p) {
  for (int i = 0; i < p->operands.count && p->staged_count < MAX_STAGED; i++) {
    const operand *o = &p->operands.items[i];
    const scheduled_stage *producer = k->schedule->tensors[o->load->id].producer;
    bool computed = producer && o->tensor->role == ROLE_TEMPORARY &&
                    !producer->definition.combiner && !is_claimed(k, stage_name(producer)) &&
                    sole_reader(k->schedule, producer) == st &&
                    !is_in_epilogue(k->schedule, producer);
    if (o->tensor->role != ROLE_CONSTANT && o->tensor->shape.rank && is_read_once(p, o) &&
        (computed || operand_reuse(o, &p->stage.space) > 1))
      p->staged[p->staged_count++] = (staged_operand){
          i, computed, ahead_bytes(k, p, (int)o->load->id),
          p->in_band && !band_of(k, (int)o->load->id) && operand_dimension(o, p->column) >= 0};
  }
}

static int fold_instructions(const tiling_problem *p) {
  const expr *term = p->stage.values[0];
  if (term->op == OP_PAIR_DOT)
    return p->setting->target.features & FEATURES_VNNI ? 1 : 2;
  return term->op == OP_SHORT_QUAD_DOT ? 3 : 1;
}

/* Of a choice, only one side is left after unrolling. */
static int count_arithmetic(const expr *e) {
  if (e->op == OP_SELECT)
    return count_arithmetic(e->args[1]);
  int count = e->count && e->op != OP_LOAD;
  for (int i = 0; e->op != OP_LOAD && i < e->count; i++)
    count += count_arithmetic(e->args[i]);
  return count;
}

static int decoding_instructions(const tiling_problem *p) {
  const expr *term = p->stage.values[0];
  int count = 0;
  for (int side = 0; side < 2 && op_is_product(term->op) && p->row_count; side++)
    if (!expr_uses(term->args[side], p->rows[p->row_count - 1]))
      count += count_arithmetic(term->args[side]);
  return count;
}

bool tiling_problem_of(const sketch *k, const scheduled_stage *st, tiling_problem *p) {
  const band *b = band_of(k, stage_name(st));
  *p = (tiling_problem){b ? &b->setting : k->setting, b != NULL, st->definition};
  if (b)
    p->stage.space = b->parts[stage_name(st)];
  const stage *definition = &p->stage;
  int rank = definition->space.rank;
  for (int axis = 0; b && b->accumulator && axis < rank; axis++)
    p->parted |= (unsigned)(p->stage.space.extents[axis] < st->definition.space.extents[axis])
                 << axis;
  if (definition->width > 1 || shape_elements(&definition->space) < 2 ||
      shape_elements(&definition->reduction) < 2)
    return false;
  p->operands = stage_operands(k, definition);
  /* One copy of what the bands do not divide serves them all. */
  for (operand *o = p->operands.items; o < p->operands.items + p->operands.count; o++)
    if (b && !band_of(k, (int)o->load->id))
      o->reuse = operand_reuse(o, &st->definition.space);
  p->column = best_vector_axis(definition, &p->operands, 0, rank);
  p->row_count = sort_axes(p, 0, rank, sharing, p->rows);
  p->term_count = sort_axes(p, rank, stage_axis_count(definition), closeness, p->terms);
  p->sliced = p->terms[0];
  for (int i = 1; i < p->term_count; i++)
    if (stage_axis_extent(definition, p->terms[i]) > stage_axis_extent(definition, p->sliced))
      p->sliced = p->terms[i];
  p->adjacent = shape_last_long_axis(&definition->space);
  find_staged(k, st, p);
  p->fold_instructions = fold_instructions(p);
  p->decoding_instructions = decoding_instructions(p);
  return true;
}

/* ---- The choices ---- */

/* The extent of the nth row axis from the inside, or 1 if there is none. */
static int64_t row_extent(const tiling_problem *p, int nth) {
  return nth < p->row_count ? p->stage.space.extents[p->rows[p->row_count - 1 - nth]] : 1;
}

/* Beside the results, registers hold one row of vectors, one broadcast element, and what lies
 * between the instructions of a fold or of a decoding. */
int64_t tiling_most_rows(const tiling_problem *p, int64_t vectors) {
  const target *t = &p->setting->target;
  const expr *term = p->stage.values[0];
  bool fuses = op_is_dot(term->op) || (target_fuses(t) && type_is_float(term->type));
  int64_t spare = t->vector_registers - vectors - (fuses ? p->fold_instructions : 2) -
                  min64(p->decoding_instructions / 2, 2);
  return max64(1, min64(spare / vectors, t->vector_registers * 7 / 8));
}

/* Sizes that no smaller size matches in its number of tiles. A tile may also hold several whole
 * rounds of the innermost row axis. */
static choices row_choices(const tiling_problem *p) {
  choices c = {0};
  int64_t extent = row_extent(p, 0), most = tiling_most_rows(p, 1);
  for (int64_t rows = 1; rows <= min64(extent, most); rows += rows < 10 ? 1 : 2)
    choices_add(&c, ceil_div(extent, ceil_div(extent, rows)));
  for (int64_t rounds = 1; rounds <= row_extent(p, 1) && rounds * extent <= most; rounds++)
    choices_add(&c, rounds * extent);
  return c;
}

/* Counts of parts about 1.5 apart, and the small ones that divide evenly. */
static choices part_choices(int64_t most, int64_t extent) {
  choices c = CHOICES(1);
  for (int64_t parts = 2; parts <= min64(most, MAX_PARTS); parts *= 2) {
    choices_add(&c, parts);
    if (parts * 3 / 2 <= most)
      choices_add(&c, parts * 3 / 2);
  }
  for (int64_t parts = 2; parts <= min64(most, 64); parts++)
    if (extent % parts == 0)
      choices_add(&c, parts);
  choices_add(&c, max64(1, min64(most, MAX_PARTS)));
  return c;
}

static choices slice_choices(const tiling_problem *p) {
  int64_t most = min64(shape_elements(&p->stage.reduction) / MIN_SLICE_TERMS,
                       stage_axis_extent(&p->stage, p->sliced) / 8);
  return powers_of_two(1, most);
}

/* Shared weights have panels of one width, which therefore must not depend on the rows. */
static int64_t shared_vectors(const tiling_problem *p, int64_t vectors) {
  return ceil_div(vectors, ceil_div(vectors, p->setting->target.vector_registers / 8));
}

void tiling_choices(const tiling_problem *p, choices all[KNOB_COUNT]) {
  int64_t vectors = ceil_div(p->stage.space.extents[p->column], p->operands.lanes);
  int64_t rows = shape_elements(&p->stage.space) / p->stage.space.extents[p->column];
  int64_t innermost = stage_axis_extent(&p->stage, p->terms[p->term_count - 1]);
  for (int i = 0; i < KNOB_COUNT; i++)
    all[i] = CHOICES(0);
  all[KNOB_VECTORS] = CHOICES(1);
  for (int64_t count = 2; count <= min64(vectors, MAX_TILE_VECTORS); count++)
    if (!(p->parted >> p->column & 1) || vectors % count == 0)
      choices_add(&all[KNOB_VECTORS], ceil_div(vectors, ceil_div(vectors, count)));
  all[KNOB_ROWS] = row_choices(p);
  all[KNOB_UNROLL] = innermost < 8 ? CHOICES(1, innermost) : CHOICES(1, 2, 4);
  all[KNOB_ROW_PARTS] = part_choices(rows / 4, row_extent(p, max64(0, p->row_count - 1)));
  all[KNOB_COLUMN_PARTS] = part_choices(vectors, 1);
  all[KNOB_SLICES] = slice_choices(p);
  if (p->row_count && vectors > 1)
    all[KNOB_TILE_ORDER] = all[KNOB_TASK_ORDER] = CHOICES(0, 1);
  for (int i = 0; i < p->operands.count; i++)
    if (operand_repacks_freely(&p->operands.items[i], p->column)) {
      all[KNOB_PREFETCH] = CHOICES(0, 1);
      if (p->setting->shares_weights)
        all[KNOB_VECTORS] = CHOICES(shared_vectors(p, vectors));
    }
  for (int i = 0; i < p->staged_count; i++) {
    all[KNOB_STAGING + i] = CHOICES(STAGE_PER_TASK, STAGE_AHEAD);
    if (p->staged[i].recurs)
      all[KNOB_PREFETCH] = CHOICES(0, 1);
    if (!p->staged[i].computed)
      choices_add(&all[KNOB_STAGING + i], STAGE_IN_PLACE);
  }
}

/* ---- What the knobs come to ---- */

/* The size, in whole tiles, of each of about so many even parts. */
static int64_t part_size(int64_t extent, int64_t tile, int64_t parts) {
  return ceil_div(ceil_div(extent, tile), parts) * tile;
}

static void resolve_tile(const tiling_problem *p, const choices *row_counts, tiling *t) {
  int64_t most = min64(t->knobs[KNOB_ROWS], tiling_most_rows(p, t->knobs[KNOB_VECTORS])), rows = 1;
  for (int i = 0; i < row_counts->count && row_counts->values[i] <= most; i++)
    rows = row_counts->values[i];
  for (int axis = 0; axis < stage_axis_count(&p->stage); axis++)
    t->tile[axis] = 1;
  t->tile[p->column] = t->knobs[KNOB_VECTORS] * p->operands.lanes;
  t->tile[p->terms[p->term_count - 1]] = t->knobs[KNOB_UNROLL];
  for (int nth = 0; nth < min64(2, p->row_count); nth++) {
    t->tile[p->rows[p->row_count - 1 - nth]] = max64(1, min64(rows, row_extent(p, nth)));
    rows /= row_extent(p, nth);
  }
}

void tiling_resolve(const tiling_problem *p, const choices *rows, tiling *t) {
  resolve_tile(p, rows, t);
  int64_t parts[MAX_AXES], left = t->knobs[KNOB_ROW_PARTS];
  for (int axis = 0; axis < stage_axis_count(&p->stage); axis++)
    parts[axis] = 1;
  parts[p->column] = t->knobs[KNOB_COLUMN_PARTS];
  parts[p->sliced] = t->knobs[KNOB_SLICES];
  for (int i = 0; i < p->row_count; i++) {
    int axis = p->rows[i];
    parts[axis] = min64(left, ceil_div(p->stage.space.extents[axis], t->tile[axis]));
    left /= parts[axis];
  }
  for (int axis = 0; axis < stage_axis_count(&p->stage); axis++)
    t->block[axis] = part_size(stage_axis_extent(&p->stage, axis), t->tile[axis], parts[axis]);
}
