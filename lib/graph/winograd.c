/* Cuts a convolution's image into tiles, maps each to its values at some points, multiplies those
 * by the weights' values with one matrix product for each point, and maps the products back.
 *
 * The new tensors have the axes: a point for each window, the tiles, and the channels. */
#include "graph/winograd.h"

#include "base/integer.h"
#include "graph/draft.h"

/* With fewer channels, or a smaller saving, the maps cost more than they save. */
enum { LEAST_CHANNELS = 8 };
static const double LEAST_SAVING = 1.4;

typedef struct rewriter {
  arena *arena;
  const convolution *direct;
  int points;
  draft *draft;
  stage *stages;
  int stage_count;
} rewriter;

/* Of one tile. */
static int outputs_of(const window *w, int points) { return points - (int)w->taps + 1; }

static bool is_worthwhile(const convolution *c, int points) {
  double saving = 1;
  for (const window *w = c->windows; w < c->windows + c->window_count; w++) {
    int64_t extent = c->stage->space.extents[w->axis];
    saving *= (double)(extent * stage_axis_extent(c->stage, w->tap)) /
              (double)(ceil_div(extent, outputs_of(w, points)) * points * w->phases);
  }
  return saving >= LEAST_SAVING && c->channels >= LEAST_CHANNELS &&
         c->stage->space.extents[c->sum.channel] >= LEAST_CHANNELS &&
         c->window_count + c->row_count < MAX_RANK;
}

/* Eight points lose too many digits when they are used along two axes. Along one, they save less
 * than six do along two short windows. */
static const convolution *match(arena *a, const program *kernel, int points) {
  enum { SHORT_TAPS = 3 };
  const convolution *c = match_convolution(a, kernel, points - 1, MAX_WINDOWS);
  if (c && points == MAX_POINTS && c->window_count > 1)
    c = c->windows[1].taps > SHORT_TAPS ? match_convolution(a, kernel, points - 1, 1) : NULL;
  return c && is_worthwhile(c, points) ? c : NULL;
}

/* Adds a stage, and gives its result's element at the first variables. */
static const expr *add_stage(rewriter *r, const char *role, stage s) {
  arena *a = r->arena;
  const char *name =
      arena_format(a, "%s.%s", r->draft->tensors[r->direct->stage->results[0]].name, role);
  s.results[0] = draft_add_tensor(r->draft, (tensor){name, ROLE_TEMPORARY, TS_F32, s.space});
  PUSH(a, r->stages, r->stage_count, s);
  return stage_element(a, &s);
}

/* The tiled space, with so many channels. */
static shape tiled_space(const rewriter *r, int64_t channels) {
  const convolution *c = r->direct;
  shape s = {c->window_count + c->row_count + 1};
  for (int i = 0; i < c->row_count; i++)
    s.extents[c->window_count + i] = c->stage->space.extents[c->rows[i]];
  for (int w = 0; w < c->window_count; w++) {
    int64_t *tiles = &s.extents[c->window_count + c->windows[w].place];
    s.extents[w] = r->points;
    *tiles = ceil_div(*tiles, outputs_of(&c->windows[w], r->points));
  }
  s.extents[s.rank - 1] = channels;
  return s;
}

/* The image with its channels last, and zeros to fill its last tiles. */
static const expr *add_image(rewriter *r) {
  const convolution *c = r->direct;
  const expr *axes[MAX_RANK];
  shape space = {c->row_count + 1};
  for (int i = 0; i <= c->row_count; i++) {
    axes[i] = expr_axis(r->arena, i);
    space.extents[i] = i < c->row_count ? c->stage->space.extents[c->rows[i]] : c->channels;
  }
  for (const window *w = c->windows; w < c->windows + c->window_count; w++)
    space.extents[w->place] =
        round_up(space.extents[w->place], outputs_of(w, r->points)) + w->taps - 1;
  const expr *pixel = convolution_pixel(r->arena, c, space.extents, axes, axes[c->row_count]);
  return add_stage(r, "image", (stage){1, .values = {pixel}, space});
}

/* The map along one window, of `element`. With 0 outputs it is that of the inputs. */
static const expr *map_window(const rewriter *r, const expr *element, int w, int outputs) {
  arena *a = r->arena;
  const expr *operands[MAX_POINTS], *value = NULL;
  for (int i = 0; i < r->points; i++)
    operands[i] = expr_replace_variable(a, element, w, expr_index(a, i));
  for (int i = (outputs ? outputs : r->points) - 1; i >= 0; i--) {
    const expr *own = outputs ? toom_cook_output(a, r->points, outputs, i, operands)
                              : toom_cook_input(a, r->points, i, operands);
    value = value ? expr_select(a, expr_by(a, OP_EQ, expr_axis(a, w), i), own, value) : own;
  }
  return value;
}

static const expr *add_input_maps(rewriter *r, const expr *pixel) {
  arena *a = r->arena;
  const convolution *c = r->direct;
  const expr *axes[MAX_RANK];
  for (int i = 0; i <= c->row_count; i++)
    axes[i] = expr_axis(a, c->window_count + i);
  for (int w = 0; w < c->window_count; w++) {
    const window *along = &c->windows[w];
    axes[along->place] =
        expr_scale_add(a, axes[along->place], outputs_of(along, r->points), expr_axis(a, w));
  }
  const expr *element = expr_substitute(a, pixel, c->row_count + 1, axes);
  shape space = tiled_space(r, c->channels);
  for (int w = 0; w < c->window_count; w++)
    element = add_stage(r, "points", (stage){1, .values = {map_window(r, element, w, 0)}, space});
  return element;
}

static const expr *add_products(rewriter *r, const expr *element) {
  arena *a = r->arena;
  const convolution *c = r->direct;
  shape space = tiled_space(r, c->stage->space.extents[c->sum.channel]);
  const expr *channel = expr_axis(a, space.rank);
  const expr *place[] = {expr_axis(a, space.rank - 1), channel, expr_axis(a, 0), expr_axis(a, 1)};
  const expr *product =
      expr_binary(a, OP_MUL, expr_replace_variable(a, element, space.rank - 1, channel),
                  expr_load(a, TS_F32, (int)c->sum.weights->id, 2 + c->window_count, place));
  return add_stage(r, "products",
                   (stage){1, .values = {product}, space, {1, {c->channels}}, c->stage->combiner});
}

/* The last map gives the convolution's own result. */
static void add_output_maps(rewriter *r, const expr *element) {
  arena *a = r->arena;
  const convolution *c = r->direct;
  shape space = tiled_space(r, c->stage->space.extents[c->sum.channel]);
  for (int w = c->window_count - 1; w > 0; w--) {
    int outputs = outputs_of(&c->windows[w], r->points);
    space.extents[w] = outputs;
    const expr *value = map_window(r, element, w, outputs);
    element = add_stage(r, "tiles", (stage){1, .values = {value}, space});
  }
  const expr *axes[MAX_RANK];
  for (int i = 0; i <= c->row_count; i++)
    axes[c->window_count + i] = expr_axis(a, i < c->row_count ? c->rows[i] : c->sum.channel);
  for (int w = 0; w < c->window_count; w++) {
    const expr **tile = &axes[c->window_count + c->windows[w].place];
    axes[w] = expr_by(a, OP_FLOOR_MOD, *tile, outputs_of(&c->windows[w], r->points));
    *tile = expr_by(a, OP_FLOOR_DIV, *tile, outputs_of(&c->windows[w], r->points));
  }
  const expr *value = map_window(r, element, 0, outputs_of(c->windows, r->points));
  value = expr_substitute(a, value, space.rank, axes);
  PUSH(a, r->stages, r->stage_count, (stage){1, {c->stage->results[0]}, {value}, c->stage->space});
}

/* Of the weights, as bits. */
static unsigned tap_dimensions(const convolution *c) { return ((1U << c->window_count) - 1) << 2; }

winograd_form winograd_rewrite(arena *a, const program *kernel, int points) {
  const convolution *c = match(a, kernel, points);
  if (!c)
    return (winograd_form){0};
  rewriter r = {a, c, points, draft_create(a, kernel)};
  for (const stage *s = kernel->stages; s < kernel->stages + kernel->stage_count; s++)
    if (s == c->stage)
      add_output_maps(&r, add_products(&r, add_input_maps(&r, add_image(&r))));
    else
      PUSH(a, r.stages, r.stage_count, *s);
  winograd_form form = {&r.draft->program, &r.draft->tensors[c->sum.weights->id], c, points};
  form.program->stages = r.stages;
  form.program->stage_count = r.stage_count;
  form.weights->shape = toom_cook_shape(convolution_weight_shape(c), points, tap_dimensions(c));
  form.weights->data = NULL;
  return form;
}

const float *winograd_weights(arena *a, const winograd_form *form, const float *written) {
  arena *scratch = arena_child(a);
  tensor gathered = {.shape = convolution_weight_shape(form->direct),
                     .data = convolution_weights(scratch, form->direct, written)};
  const float *mapped = toom_cook_weights(a, &gathered, form->points, tap_dimensions(form->direct));
  arena_release(scratch);
  return mapped;
}
