/* Cuts a convolution's image into tiles, maps each to its values at some points, multiplies those
 * by the weights' values with one matrix product for each point, and maps the products back.
 *
 * The new tensors have the axes: a point for each window, the tiles, and the channels. */
#include "graph/winograd.h"

#include "base/integer.h"
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/weighted_sum.h"
#include "ir/linear.h"

/* With fewer channels, or a smaller saving, the maps cost more than they save. */
enum { MAX_WINDOWS = 2, LEAST_CHANNELS = 8 };
static const double LEAST_SAVING = 1.4;

typedef struct window {
  int axis, tap; /* the space axis that it slides along, and the reduction axis across it */
  int dimension; /* of the weights */
  int outputs;   /* of one tile */
  int place;     /* of its axis among the rows */
} window;

typedef struct convolution {
  arena *arena;
  const stage *stage;
  weighted_sum sum;
  int points;
  window windows[MAX_WINDOWS];
  int window_count;
  int rows[MAX_RANK], row_count; /* the long space axes, but for the filters */
  int channel;                   /* the one long reduction axis that is no window's */
  draft *draft;
  stage *stages;
  int stage_count;
} convolution;

/* ---- Matching ---- */

/* Whether a step along the tap reads what a step along the axis does. */
static bool slides(arena *a, const expr *load, int axis, int tap) {
  for (int d = 0; d < load->count; d++) {
    linear index = linear_of(a, load->args[d]);
    int64_t along, across;
    if (!linear_stride(&index, axis, &along) || !linear_stride(&index, tap, &across) ||
        along != across)
      return false;
  }
  return expr_uses(load, tap);
}

static bool match_term(convolution *c, const program *p, int tap) {
  int dimension = dimension_along(p, c->stage, c->sum.weights, tap), place = 0;
  while (place < c->row_count && !slides(c->arena, c->sum.other, c->rows[place], tap))
    place++;
  if (place == c->row_count) {
    bool is_first = c->channel < 0;
    c->channel = tap;
    return is_first;
  }
  int64_t outputs = c->points - stage_axis_extent(c->stage, tap) + 1;
  if (dimension < 0 || outputs < 2 || c->window_count == MAX_WINDOWS ||
      (c->window_count && c->windows[0].place == place))
    return false;
  c->windows[c->window_count++] = (window){c->rows[place], tap, dimension, (int)outputs, place};
  return true;
}

/* Eight points lose too many digits when they are used along two axes. */
static bool is_worthwhile(const convolution *c) {
  double saving = 1;
  for (const window *w = c->windows; w < c->windows + c->window_count; w++) {
    int64_t extent = c->stage->space.extents[w->axis];
    saving *= (double)(extent * stage_axis_extent(c->stage, w->tap)) /
              (double)(ceil_div(extent, w->outputs) * c->points);
  }
  return saving >= LEAST_SAVING && (c->points < MAX_POINTS || c->window_count == 1) &&
         c->channel >= 0 && stage_axis_extent(c->stage, c->channel) >= LEAST_CHANNELS &&
         c->stage->space.extents[c->sum.channel] >= LEAST_CHANNELS &&
         c->window_count + c->row_count < MAX_RANK;
}

static int count_loads(arena *a, const program *p, int64_t t) {
  int count = 0;
  for (int s = 0; s < p->stage_count; s++) {
    load_list loads = stage_loads(a, &p->stages[s]);
    for (int i = 0; i < loads.count; i++)
      count += loads.items[i]->id == t;
  }
  return count;
}

static bool match(convolution *c, const program *p) {
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    if (s->combiner && c->stage)
      return false;
    c->stage = s->combiner ? s : c->stage;
  }
  const stage *s = c->stage;
  if (!s || !shape_elements(&s->space) || !shape_elements(&s->reduction))
    return false;
  c->sum = match_weighted_sum(p, s);
  if (c->sum.channel < 0 || s->values[0]->op != OP_MUL || c->sum.other->op != OP_LOAD ||
      c->sum.other->type != TS_F32 || expr_uses(c->sum.other, c->sum.channel) ||
      count_loads(c->arena, p, c->sum.weights->id) > 1)
    return false;
  for (int axis = 0; axis < s->space.rank; axis++) {
    if (axis == c->sum.channel || s->space.extents[axis] == 1)
      continue;
    if (expr_uses(c->sum.weights, axis))
      return false;
    c->rows[c->row_count++] = axis;
  }
  for (int axis = s->space.rank; axis < stage_axis_count(s); axis++)
    if (stage_axis_extent(s, axis) > 1 && !match_term(c, p, axis))
      return false;
  return is_worthwhile(c);
}

/* ---- The new stages ---- */

/* Adds a stage, and gives its result's element at the first variables. */
static const expr *add_stage(convolution *c, const char *role, stage s) {
  arena *a = c->arena;
  const char *name = arena_format(a, "%s.%s", c->draft->tensors[c->stage->results[0]].name, role);
  s.results[0] = draft_add_tensor(c->draft, (tensor){name, ROLE_TEMPORARY, TS_F32, s.space});
  PUSH(a, c->stages, c->stage_count, s);
  return stage_element(a, &s);
}

/* The tiled space, with so many channels. */
static shape tiled_space(const convolution *c, int64_t channels) {
  shape s = {c->window_count + c->row_count + 1};
  for (int i = 0; i < c->row_count; i++)
    s.extents[c->window_count + i] = c->stage->space.extents[c->rows[i]];
  for (int w = 0; w < c->window_count; w++) {
    int64_t *tiles = &s.extents[c->window_count + c->windows[w].place];
    s.extents[w] = c->points;
    *tiles = ceil_div(*tiles, c->windows[w].outputs);
  }
  s.extents[s.rank - 1] = channels;
  return s;
}

static void zero_axes(const convolution *c, const expr **axes) {
  for (int axis = 0; axis < MAX_AXES; axis++)
    axes[axis] = expr_index(c->arena, 0);
}

/* The image with its channels last, and zeros to fill its last tiles. */
static const expr *add_image(convolution *c) {
  arena *a = c->arena;
  const expr *axes[MAX_AXES], *inside = NULL;
  zero_axes(c, axes);
  shape space = {c->row_count + 1};
  for (int i = 0; i <= c->row_count; i++) {
    int axis = i < c->row_count ? c->rows[i] : c->channel;
    axes[axis] = expr_axis(a, i);
    space.extents[i] = stage_axis_extent(c->stage, axis);
  }
  for (const window *w = c->windows; w < c->windows + c->window_count; w++) {
    int64_t results = space.extents[w->place], overlap = c->points - w->outputs;
    space.extents[w->place] = round_up(results, w->outputs) + overlap;
    if (results % w->outputs)
      inside = expr_both(a, inside, expr_by(a, OP_LT, axes[w->axis], results + overlap));
  }
  const expr *pixel = expr_substitute(a, c->sum.other, stage_axis_count(c->stage), axes);
  pixel = inside ? expr_select(a, inside, pixel, expr_float(a, TS_F32, 0)) : pixel;
  return add_stage(c, "image", (stage){1, .values = {pixel}, space});
}

/* The map along one window, of `element`. With 0 outputs it is that of the inputs. */
static const expr *map_window(const convolution *c, const expr *element, int w, int outputs) {
  arena *a = c->arena;
  const expr *operands[MAX_POINTS], *value = NULL;
  for (int i = 0; i < c->points; i++)
    operands[i] = expr_replace_variable(a, element, w, expr_index(a, i));
  for (int i = (outputs ? outputs : c->points) - 1; i >= 0; i--) {
    const expr *own = outputs ? toom_cook_output(a, c->points, outputs, i, operands)
                              : toom_cook_input(a, c->points, i, operands);
    value = value ? expr_select(a, expr_by(a, OP_EQ, expr_axis(a, w), i), own, value) : own;
  }
  return value;
}

static const expr *add_input_maps(convolution *c, const expr *pixel) {
  arena *a = c->arena;
  const expr *axes[MAX_RANK];
  for (int i = 0; i <= c->row_count; i++)
    axes[i] = expr_axis(a, c->window_count + i);
  for (int w = 0; w < c->window_count; w++) {
    const window *along = &c->windows[w];
    axes[along->place] = expr_scale_add(a, axes[along->place], along->outputs, expr_axis(a, w));
  }
  const expr *element = expr_substitute(a, pixel, c->row_count + 1, axes);
  shape space = tiled_space(c, stage_axis_extent(c->stage, c->channel));
  for (int w = 0; w < c->window_count; w++)
    element = add_stage(c, "points", (stage){1, .values = {map_window(c, element, w, 0)}, space});
  return element;
}

static const expr *add_products(convolution *c, const expr *element) {
  arena *a = c->arena;
  shape space = tiled_space(c, c->stage->space.extents[c->sum.channel]);
  const expr *axes[MAX_AXES];
  zero_axes(c, axes);
  axes[c->sum.channel] = expr_axis(a, space.rank - 1);
  axes[c->channel] = expr_axis(a, space.rank);
  for (int w = 0; w < c->window_count; w++)
    axes[c->windows[w].tap] = expr_axis(a, w);
  const expr *product =
      expr_binary(a, OP_MUL, expr_replace_variable(a, element, space.rank - 1, axes[c->channel]),
                  expr_substitute(a, c->sum.weights, stage_axis_count(c->stage), axes));
  shape terms = {1, {stage_axis_extent(c->stage, c->channel)}};
  return add_stage(c, "products",
                   (stage){1, .values = {product}, space, terms, c->stage->combiner});
}

/* The last map gives the convolution's own result. */
static void add_output_maps(convolution *c, const expr *element) {
  arena *a = c->arena;
  shape space = tiled_space(c, c->stage->space.extents[c->sum.channel]);
  for (int w = c->window_count - 1; w > 0; w--) {
    space.extents[w] = c->windows[w].outputs;
    const expr *value = map_window(c, element, w, c->windows[w].outputs);
    element = add_stage(c, "tiles", (stage){1, .values = {value}, space});
  }
  const expr *axes[MAX_RANK];
  for (int i = 0; i <= c->row_count; i++)
    axes[c->window_count + i] = expr_axis(a, i < c->row_count ? c->rows[i] : c->sum.channel);
  for (int w = 0; w < c->window_count; w++) {
    const expr **tile = &axes[c->window_count + c->windows[w].place];
    axes[w] = expr_by(a, OP_FLOOR_MOD, *tile, c->windows[w].outputs);
    *tile = expr_by(a, OP_FLOOR_DIV, *tile, c->windows[w].outputs);
  }
  const expr *value =
      expr_substitute(a, map_window(c, element, 0, c->windows[0].outputs), space.rank, axes);
  PUSH(a, c->stages, c->stage_count, (stage){1, {c->stage->results[0]}, {value}, c->stage->space});
}

winograd_form winograd_rewrite(arena *a, const program *kernel, int points) {
  convolution c = {a, .points = points, .channel = -1};
  if (!match(&c, kernel))
    return (winograd_form){0};
  c.draft = draft_create(a, kernel);
  for (const stage *s = kernel->stages; s < kernel->stages + kernel->stage_count; s++)
    if (s == c.stage)
      add_output_maps(&c, add_products(&c, add_input_maps(&c, add_image(&c))));
    else
      PUSH(a, c.stages, c.stage_count, *s);
  winograd_form form = {&c.draft->program, &c.draft->tensors[c.sum.weights->id],
                        .result = c.stage->results[0]};
  form.program->stages = c.stages;
  form.program->stage_count = c.stage_count;
  for (int w = 0; w < c.window_count; w++)
    form.dimensions |= 1U << c.windows[w].dimension;
  form.weights->shape = toom_cook_shape(form.weights->shape, points, form.dimensions);
  form.weights->data = NULL;
  return form;
}
