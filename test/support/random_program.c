/* Small random programs of every structure, for differential tests. */
#include "support/random_program.h"

#include "base/integer.h"
#include "support/building.h"
#include "support/random_formula.h"

#include <math.h>

enum { MOST_RANK = 5, MOST_ELEMENTS = 2500, MOST_POINTS = 25000, MOST_FACTOR_BOUND = 64 };

typedef struct source {
  ts_tensor id;
  quality is;
  shape shape;
  bool computed, used;
} source;

typedef struct generator {
  dice dice;
  arena *arena;
  source **sources;
  int source_count;
} generator;

typedef struct point {
  int rank;
  ts_expr at[MAX_RANK];
} point;

/* ---- Shapes and tensors ---- */

static int64_t random_extent(const dice *d) {
  static const int64_t small[] = {1, 1, 2, 3, 3, 4, 5, 6, 7, 8, 9, 11, 13};
  static const int64_t large[] = {16, 17, 19, 24, 31, 32, 33, 37, 48, 64, 67, 131};
  return one_in(d, 50) ? 0 : one_in(d, 2) ? PICK(d, large) : PICK(d, small);
}

/* Empty shapes always fit, so at high ranks most are drawn again, lest they crowd out the rest. */
static shape random_shape(const dice *d, int rank) {
  shape s = {rank};
  do
    for (int i = 0; i < rank; i++)
      s.extents[i] = random_extent(d);
  while (shape_elements(&s) > MOST_ELEMENTS || (rank > 2 && !shape_elements(&s) && !one_in(d, 4)));
  return s;
}

static source *add_source(generator *g, ts_tensor id, quality is) {
  const tensor *t = builder_tensor(g->dice.builder, id);
  if (!t)
    arena_raise(g->arena, builder_error(g->dice.builder));
  source *s = COPY_ARRAY(g->arena, source, &((source){id, is, t->shape, tensor_is_computed(t)}), 1);
  PUSH(g->arena, g->sources, g->source_count, s);
  return s;
}

/* A new input or constant. */
static source *fresh(generator *g, ts_type type, shape s) {
  const dice *d = &g->dice;
  const char *name = arena_format(g->arena, "x%d", g->source_count);
  const void *data = one_in(d, g->source_count ? 2 : 10)
                         ? random_elements(g->arena, type, shape_elements(&s), d->random)
                         : NULL;
  ts_tensor id = data ? ts_constant(d->builder, name, type, s.rank, s.extents, data)
                      : ts_input(d->builder, name, type, s.rank, s.extents);
  return add_source(g, id, (quality){type, true, 1});
}

static point axes_over(generator *g, const shape *s) {
  point axes = {s->rank};
  for (int i = 0; i < s->rank; i++)
    axes.at[i] = ts_axis(g->dice.builder, s->extents[i]);
  return axes;
}

static formula load(generator *g, source *x, const point *p) {
  x->used = true;
  return (formula){ts_load(g->dice.builder, x->id, p->rank, p->at), x->is};
}

static void define(generator *g, formula value, const point *axes) {
  add_source(g, ts_compute(g->dice.builder, value.id, axes->rank, axes->at), value.is);
}

static ts_expr by(generator *g, ts_op op, ts_expr x, int64_t constant) {
  return ts_binary(g->dice.builder, op, x, ts_index(g->dice.builder, constant));
}

static formula choose(generator *g, ts_expr condition, formula x, formula y) {
  return (formula){ts_select(g->dice.builder, condition, x.id, y.id),
                   {x.is.type, x.is.exact && y.is.exact, fmax(x.is.bound, y.is.bound)}};
}

/* ---- Elementwise stages ---- */

static bool stretches_to(const shape *from, const shape *to) {
  bool fits = from->rank <= to->rank;
  for (int i = 1; fits && i <= from->rank; i++)
    fits = from->extents[from->rank - i] == 1 ||
           from->extents[from->rank - i] == to->extents[to->rank - i];
  return fits;
}

/* A tensor that broadcasts to x. To take one that exists already makes diamonds. */
static source *partner(generator *g, const source *x) {
  const dice *d = &g->dice;
  for (int tries = 0; tries < 3; tries++) {
    source *y = g->sources[roll(d, g->source_count)];
    if (y != x && stretches_to(&y->shape, &x->shape) && can_convert(y->is, x->is.type))
      return y;
  }
  shape s = {one_in(d, 2) ? x->shape.rank : (int)roll(d, x->shape.rank + 1)};
  for (int i = 1; i <= s.rank; i++)
    s.extents[s.rank - i] = one_in(d, 4) ? 1 : x->shape.extents[x->shape.rank - i];
  return fresh(g, x->is.type, s);
}

static formula load_partner(generator *g, const source *x, const point *axes) {
  source *y = partner(g, x);
  point p = {y->shape.rank};
  for (int i = 1; i <= p.rank; i++)
    p.at[p.rank - i] =
        y->shape.extents[p.rank - i] == 1 ? ts_index(g->dice.builder, 0) : axes->at[axes->rank - i];
  return formula_convert(&g->dice, load(g, y, &p), x->is.type);
}

static formula random_operand(generator *g, const source *x, const point *axes) {
  const dice *d = &g->dice;
  if (axes->rank && one_in(d, 10))
    return formula_convert(d, (formula){axes->at[roll(d, axes->rank)], {TS_I64, true}}, x->is.type);
  return one_in(d, 5) ? random_constant(d, x->is.type) : load_partner(g, x, axes);
}

static formula random_element(generator *g, source *x, const point *axes, int64_t steps) {
  const dice *d = &g->dice;
  formula value = load(g, x, axes);
  for (; steps > 0; steps--)
    value =
        one_in(d, 3) ? random_unary(d, value) : random_binary(d, value, random_operand(g, x, axes));
  return value;
}

static void elementwise(generator *g, source *x) {
  point axes = axes_over(g, &x->shape);
  define(g, random_element(g, x, &axes, 1 + roll(&g->dice, 4)), &axes);
}

static void cast(generator *g, source *x) {
  ts_type to = TS_F32 + (ts_type)roll(&g->dice, TS_BOOL);
  point axes = axes_over(g, &x->shape);
  if (can_convert(x->is, to))
    define(g, formula_convert(&g->dice, load(g, x, &axes), to), &axes);
}

/* ---- Stages that move elements ---- */

static point shuffled(generator *g, point p) {
  for (int i = 1; i < p.rank; i++) {
    int64_t other = roll(&g->dice, i + 1);
    ts_expr moved = p.at[i];
    p.at[i] = p.at[other];
    p.at[other] = moved;
  }
  return p;
}

static void transpose(generator *g, source *x) {
  point p = axes_over(g, &x->shape), axes = shuffled(g, p);
  define(g, load(g, x, &p), &axes);
}

static void reshape(generator *g, source *x) {
  shape s = {1 + (int)roll(&g->dice, 3)};
  int64_t rest = shape_elements(&x->shape);
  for (int i = s.rank - 1; i >= 0; i--) {
    s.extents[i] = i ? gcd64(rest, max64(1, random_extent(&g->dice)) * 6) : rest;
    rest = i ? rest / s.extents[i] : 0;
  }
  point axes = axes_over(g, &s), p = {x->shape.rank};
  ts_expr offset = axes.at[0];
  for (int i = 1; i < s.rank; i++)
    offset = ts_add(g->dice.builder, by(g, TS_MUL, offset, s.extents[i]), axes.at[i]);
  for (int i = p.rank - 1; i >= 0; i--) {
    p.at[i] = by(g, TS_FLOOR_MOD, offset, x->shape.extents[i]);
    offset = by(g, TS_FLOOR_DIV, offset, x->shape.extents[i]);
  }
  define(g, load(g, x, &p), &axes);
}

static void slice(generator *g, source *x) {
  const dice *d = &g->dice;
  point axes = {x->shape.rank}, p = axes;
  for (int i = 0; i < p.rank; i++) {
    int64_t extent = x->shape.extents[i], start = roll(d, extent / 3 + 1);
    int64_t step = one_in(d, 2) ? 1 : 2 + roll(d, 2);
    axes.at[i] = ts_axis(d->builder, ceil_div(extent - start, step));
    p.at[i] = by(g, TS_ADD, by(g, TS_MUL, axes.at[i], step), start);
    if (one_in(d, 4))
      p.at[i] = ts_sub(d->builder, ts_index(d->builder, extent - 1), p.at[i]);
  }
  define(g, load(g, x, &p), &axes);
}

/* Gives a constant where a dimension from `first` on is out of range. */
static formula load_padded(generator *g, source *x, const point *p, int first) {
  ts_builder *b = g->dice.builder;
  ts_expr inside = 0;
  for (int i = first; i < p->rank; i++) {
    ts_expr within = ts_binary(b, TS_AND, by(g, TS_GE, p->at[i], 0),
                               by(g, TS_LT, p->at[i], x->shape.extents[i]));
    inside = inside ? ts_binary(b, TS_AND, inside, within) : within;
  }
  formula filler = random_constant(&g->dice, x->is.type), element = load(g, x, p);
  return one_in(&g->dice, 4) ? choose(g, ts_unary(b, TS_NOT, inside), filler, element)
                             : choose(g, inside, element, filler);
}

static void pad(generator *g, source *x) {
  const dice *d = &g->dice;
  point p = axes_over(g, &x->shape), axes = p;
  int first = (int)roll(d, p.rank);
  for (int i = first; i < p.rank; i++) {
    int64_t before = roll(d, 3);
    axes.at[i] = ts_axis(d->builder, before + x->shape.extents[i] + roll(d, 3));
    p.at[i] = by(g, TS_SUB, axes.at[i], before);
  }
  define(g, load_padded(g, x, &p, first), &axes);
}

static void concatenate(generator *g, source *x) {
  const dice *d = &g->dice;
  int64_t along = roll(d, x->shape.rank), seam = x->shape.extents[along];
  shape s = x->shape;
  s.extents[along] = random_extent(d);
  source *y = one_in(d, 4) ? x : fresh(g, x->is.type, s);
  s.extents[along] = seam + y->shape.extents[along];
  point axes = axes_over(g, &s), in_y = axes;
  in_y.at[along] = by(g, TS_SUB, axes.at[along], seam);
  define(g, choose(g, by(g, TS_LT, axes.at[along], seam), load(g, x, &axes), load(g, y, &in_y)),
         &axes);
}

static void gather(generator *g, source *x) {
  static const ts_type index_types[] = {TS_I64, TS_I64, TS_I32, TS_U8};
  const dice *d = &g->dice;
  int64_t along = roll(d, x->shape.rank);
  if (!x->shape.extents[along])
    return;
  shape s = x->shape;
  s.extents[along] = random_extent(d);
  point axes = axes_over(g, &s), p = axes;
  bool by_rows = one_in(d, 2);
  source *indices = fresh(g, PICK(d, index_types), by_rows ? (shape){1, {s.extents[along]}} : s);
  formula index = load(g, indices, by_rows ? &(point){1, {axes.at[along]}} : &axes);
  p.at[along] = ts_cast(d->builder, TS_I64, index.id);
  define(g, load(g, x, &p), &axes);
}

/* ---- Reductions ---- */

static void reduce(generator *g, source *x) {
  const dice *d = &g->dice;
  point p = axes_over(g, &x->shape), kept = {0}, folded = {0};
  int64_t surely = roll(d, p.rank), terms = 1;
  for (int i = 0; i < p.rank; i++) {
    point *list = i == surely || one_in(d, 3) ? &folded : &kept;
    list->at[list->rank++] = p.at[i];
    terms *= list == &folded ? x->shape.extents[i] : 1;
  }
  formula value = random_element(g, x, &p, roll(d, 2));
  value = random_fold(d, value, terms, folded.rank, folded.at);
  /* To combine the result with its own terms makes the shape of a softmax or a normalisation. */
  if (one_in(d, 4)) {
    define(g, random_binary(d, load(g, x, &p), value), &p);
  } else {
    kept = one_in(d, 4) ? shuffled(g, kept) : kept;
    define(g, value, &kept);
  }
}

static void argmax(generator *g, source *x) {
  int64_t along = roll(&g->dice, x->shape.rank);
  if (!x->is.exact || x->is.type == TS_BOOL || !x->shape.extents[along])
    return;
  point p = axes_over(g, &x->shape), kept = {0};
  for (int i = 0; i < p.rank; i++)
    if (i != along)
      kept.at[kept.rank++] = p.at[i];
  ts_expr results[2];
  build_argmax(g->dice.builder, x->is.type, load(g, x, &p).id, p.at[along], results);
  if (one_in(&g->dice, 2))
    define(g, (formula){results[0], x->is}, &kept);
  define(g, (formula){results[1], {TS_I64, true}}, &kept);
}

static void pool(generator *g, source *x) {
  const dice *d = &g->dice;
  point p = axes_over(g, &x->shape), axes = p, taps = {0};
  int first = (int)max64(0, p.rank - 1 - roll(d, 2));
  bool padded = one_in(d, 2);
  int64_t terms = 1;
  for (int i = first; i < p.rank; i++) {
    int64_t room = x->shape.extents[i] + (padded ? 2 : 0), stride = 1 + roll(d, 2);
    int64_t window = min64(2 + roll(d, 2), max64(room, 1));
    axes.at[i] = ts_axis(d->builder, floor_div(room - window, stride) + 1);
    ts_expr tap = taps.at[taps.rank++] = ts_axis(d->builder, window);
    p.at[i] = by(g, TS_SUB, ts_add(d->builder, by(g, TS_MUL, axes.at[i], stride), tap), padded);
    terms *= window;
  }
  formula element = padded ? load_padded(g, x, &p, first) : load(g, x, &p);
  define(g, random_fold(d, element, terms, taps.rank, taps.at), &axes);
}

/* The helpers read their operands unscaled, so large ones would let errors grow. */
static bool is_factor(const source *x) {
  return type_is_integer(x->is.type) ||
         (type_is_float(x->is.type) && x->is.bound <= MOST_FACTOR_BOUND);
}

static void add_contraction(generator *g, ts_tensor id, source *x, source *y, int64_t terms) {
  x->used = y->used = true;
  add_source(g, id,
             (quality){x->is.type, type_is_integer(x->is.type), x->is.bound * (double)terms});
}

static void matmul(generator *g, source *x) {
  const dice *d = &g->dice;
  if (!is_factor(x))
    return;
  int rank = x->shape.rank;
  bool on_left = one_in(d, 4);
  int64_t depth = x->shape.extents[rank - 1 - (on_left && rank > 1)], other = random_extent(d);
  shape s = one_in(d, 8) ? (shape){1, {depth}} : rank > 2 && one_in(d, 2) ? x->shape : (shape){2};
  if (s.rank > 1) {
    s.extents[s.rank - 2] = on_left ? other : depth;
    s.extents[s.rank - 1] = on_left ? depth : other;
  }
  source *y = fresh(g, x->is.type, s);
  ts_tensor product =
      on_left ? ts_matmul(d->builder, y->id, x->id) : ts_matmul(d->builder, x->id, y->id);
  add_contraction(g, product, x, y, depth);
}

static void convolve(generator *g, source *x) {
  const dice *d = &g->dice;
  if (!is_factor(x))
    return;
  int spatial = x->shape.rank - 2;
  int64_t channels = x->shape.extents[1], strides[MOST_RANK], dilations[MOST_RANK],
          pads[2 * MOST_RANK];
  int64_t groups = one_in(d, 3) && channels ? gcd64(channels, one_in(d, 2) ? channels : 6) : 1;
  int64_t filters = groups > 1 ? groups * (1 + roll(d, 3)) : random_extent(d),
          terms = channels / groups;
  shape s = {x->shape.rank, {filters, channels / groups}};
  bool padded = one_in(d, 2);
  for (int i = 0; i < spatial; i++) {
    int64_t extent = x->shape.extents[2 + i];
    strides[i] = 1 + one_in(d, 3);
    dilations[i] = 1 + one_in(d, 5);
    pads[i] = padded ? roll(d, 3) : 0;
    pads[spatial + i] = max64(padded ? roll(d, 3) : 0, !extent);
    int64_t widest = (pads[i] + extent + pads[spatial + i] - 1) / dilations[i] + 1;
    terms *= s.extents[2 + i] = min64(1 + roll(d, 3), widest);
  }
  source *weights = fresh(g, x->is.type, s);
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE, (uint32_t)groups, strides, dilations, pads};
  add_contraction(g, ts_conv(d->builder, x->id, weights->id, &options), x, weights, terms);
}

/* ---- Whole programs ---- */

/* A recipe may decline a tensor. One that is listed twice is chosen twice as often. */
static const struct recipe {
  void (*apply)(generator *g, source *x);
  int least_rank;
} recipes[] = {
    {elementwise, 0}, {elementwise, 0}, {elementwise, 0}, {cast, 0},        {transpose, 2},
    {reshape, 0},     {slice, 1},       {pad, 1},         {concatenate, 1}, {gather, 1},
    {reduce, 1},      {reduce, 1},      {argmax, 1},      {pool, 1},        {matmul, 1},
    {matmul, 2},      {convolve, 3},    {convolve, 4},
};

static void add_step(generator *g) {
  static const int ranks[] = {0, 1, 1, 2, 2, 2, 2, 3, 3, 4, MOST_RANK};
  const dice *d = &g->dice;
  const struct recipe *recipe = &PICK(d, recipes);
  if (!g->source_count) {
    int rank = PICK(d, ranks);
    shape s = random_shape(d, (int)max64(rank, recipe->least_rank));
    fresh(g, random_type(d), s);
  }
  source *x = g->sources[one_in(d, 4) ? roll(d, g->source_count) : g->source_count - 1];
  if (x->shape.rank >= recipe->least_rank && shape_elements(&x->shape) <= MOST_POINTS)
    recipe->apply(g, x);
}

static const program *attempt(arena *a, random_state *r, int64_t steps) {
  generator g = {{r, ts_builder_create()}, a};
  for (; steps > 0; steps--)
    add_step(&g);
  for (int i = 0; i < g.source_count; i++) {
    const source *s = g.sources[i];
    bool last = i == g.source_count - 1;
    if (last || (s->computed && (!s->used || one_in(&g.dice, 5))))
      ts_output(g.dice.builder, arena_format(a, "y%d", i), s->id);
  }
  return finish_in(a, g.dice.builder)->program;
}

static bool is_small(const program *p) {
  int64_t points = 0;
  for (int i = 0; i < p->stage_count; i++)
    points +=
        shape_elements(&p->stages[i].space) * max64(1, shape_elements(&p->stages[i].reduction));
  return p->stage_count <= RANDOM_PROGRAM_STAGES && points <= MOST_POINTS &&
         program_operations(p) <= RANDOM_PROGRAM_OPERATIONS;
}

const program *random_program(arena *a, random_state *r) {
  int64_t steps = 1 + random_below(r, RANDOM_PROGRAM_STAGES);
  const program *p;
  do
    p = attempt(a, r, steps);
  while (!is_small(p));
  return p;
}
