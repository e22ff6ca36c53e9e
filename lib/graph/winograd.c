/* Cuts a convolution's image into tiles, maps each to its values at some points, multiplies those
 * by the weights' values with one matrix product for each point, and maps the products back.
 *
 * The new tensors have the axes: a point for each window, the tiles, and the channels. */
#include "graph/winograd.h"

#include "base/integer.h"
#include "graph/draft.h"
#include "graph/winograd_words.h"

/* With fewer channels, or a smaller saving, the maps cost more than they save. */
enum { LEAST_CHANNELS = 8 };
static const double LEAST_SAVING = 1.4;

typedef struct rewriter {
  arena *arena;
  const convolution *direct;
  int points;
  draft *draft;
} rewriter;

/* Of one tile. */
static int outputs_of(const window *w, int points) { return points - (int)w->taps + 1; }

static opcode product_of(const convolution *c) { return c->stage->values[0]->op; }

static bool has_words(const convolution *c) { return pairs_in_word(product_of(c)); }

static int64_t channels_of(const convolution *c) {
  return c->channels * max64(1, pairs_in_word(product_of(c)));
}

static bool has_form(const convolution *c, int points) {
  if (has_words(c))
    return points == WORD_POINTS && words_have_room(c->stage) &&
           !weights_are_codes(c->stage, c->sum);
  return product_of(c) == OP_MUL && c->sum.other->type == TS_F32;
}

static bool is_worthwhile(const convolution *c, int points) {
  double saving = 1;
  for (const window *w = c->windows; w < c->windows + c->window_count; w++) {
    int64_t extent = c->stage->space.extents[w->axis];
    saving *= (double)(extent * stage_axis_extent(c->stage, w->tap)) /
              (double)(ceil_div(extent, outputs_of(w, points)) * points * w->phases);
  }
  return saving >= LEAST_SAVING && channels_of(c) >= LEAST_CHANNELS &&
         c->stage->space.extents[c->sum.channel] >= LEAST_CHANNELS &&
         c->window_count + c->row_count < MAX_RANK;
}

/* A window has fewer taps than there are points, so each number of points finds its own windows.
 * Eight points lose too many digits when they are used along two axes. Along one, they save less
 * than six do along two short windows. */
static const convolution *match(arena *a, const program *kernel, int points) {
  enum { SHORT_TAPS = 3 };
  const convolution *c = match_convolution(a, kernel, points - 1, MAX_WINDOWS);
  if (c && points == MAX_POINTS && c->window_count > 1)
    c = c->windows[1].taps > SHORT_TAPS ? match_convolution(a, kernel, points - 1, 1) : NULL;
  return c && has_form(c, points) && is_worthwhile(c, points) ? c : NULL;
}

/* Adds a stage, and gives its result's element at the first variables. */
static const expr *add_stage(rewriter *r, const char *role, stage s) {
  arena *a = r->arena;
  const char *name =
      arena_format(a, "%s.%s", r->draft->tensors[r->direct->stage->results[0]].name, role);
  s.results[0] =
      draft_add_tensor(r->draft, (tensor){name, ROLE_TEMPORARY, s.values[0]->type, s.space});
  draft_add_stage(r->draft, s);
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

/* The words' second pairs count as further channels. */
static const expr *pixel_of(const rewriter *r, const shape *image, const expr *const *axes) {
  arena *a = r->arena;
  const convolution *c = r->direct;
  const expr *channel = axes[c->row_count];
  const expr *pixel = convolution_pixel(a, c, image->extents, axes, channel);
  if (has_words(c))
    pixel = number_of_word(a, product_of(c), pixel, 0);
  if (channels_of(c) == c->channels)
    return pixel;
  const expr *word =
      convolution_pixel(a, c, image->extents, axes, expr_by(a, OP_ADD, channel, -c->channels));
  return expr_select(a, expr_by(a, OP_LT, channel, c->channels), pixel,
                     number_of_word(a, product_of(c), word, 1));
}

/* The image with its channels last, and zeros to fill its last tiles. */
static const expr *add_image(rewriter *r) {
  const convolution *c = r->direct;
  const expr *axes[MAX_RANK];
  shape space = {c->row_count + 1};
  for (int i = 0; i <= c->row_count; i++) {
    axes[i] = expr_axis(r->arena, i);
    space.extents[i] = i < c->row_count ? c->stage->space.extents[c->rows[i]] : channels_of(c);
  }
  for (const window *w = c->windows; w < c->windows + c->window_count; w++)
    space.extents[w->place] =
        round_up(space.extents[w->place], outputs_of(w, r->points)) + w->taps - 1;
  return add_stage(r, "image", (stage){1, .values = {pixel_of(r, &space, axes)}, space});
}

/* The map along one window, of `element`. With 0 outputs it is that of the inputs. */
static const expr *map_window(const rewriter *r, const expr *element, int w, int outputs) {
  arena *a = r->arena;
  const expr *operands[MAX_POINTS], *value = NULL;
  for (int i = 0; i < r->points; i++)
    operands[i] = expr_replace_variable(a, element, w, expr_index(a, i));
  int i = (outputs ? outputs : r->points) - 1;
  do {
    const expr *own = outputs ? toom_cook_output(a, r->points, outputs, i, operands)
                              : toom_cook_input(a, r->points, i, operands);
    value = value ? expr_select(a, expr_by(a, OP_EQ, expr_axis(a, w), i), own, value) : own;
  } while (i-- > 0);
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
  shape space = tiled_space(r, channels_of(c));
  for (int w = 0; w < c->window_count; w++) {
    const expr *value = map_window(r, element, w, 0);
    value = has_words(c) && w + 1 == c->window_count ? pair_of_number(a, value) : value;
    element = add_stage(r, "points", (stage){1, .values = {value}, space});
  }
  return element;
}

static const expr *add_products(rewriter *r, const expr *element) {
  arena *a = r->arena;
  const convolution *c = r->direct;
  shape space = tiled_space(r, c->stage->space.extents[c->sum.channel]);
  const expr *channel = expr_axis(a, space.rank);
  const expr *place[] = {expr_axis(a, space.rank - 1), channel, expr_axis(a, 0), expr_axis(a, 1)};
  const expr *product =
      expr_binary(a, has_words(c) ? OP_PAIR_DOT : OP_MUL,
                  expr_replace_variable(a, element, space.rank - 1, channel),
                  expr_load(a, element->type, (int)c->sum.weights->id, 2 + c->window_count, place));
  return add_stage(
      r, "products",
      (stage){1, .values = {product}, space, {1, {channels_of(c)}}, c->stage->combiner});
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
  if (has_words(c))
    value = expr_binary(a, OP_FLOOR_DIV, value, expr_int(a, TS_I32, 1 << c->window_count));
  draft_add_stage(r->draft, (stage){1, {c->stage->results[0]}, {value}, c->stage->space});
}

/* Of the weights, as bits. */
static unsigned tap_dimensions(const convolution *c) { return ((1U << c->window_count) - 1) << 2; }

winograd_form winograd_rewrite(arena *a, const program *kernel, int points) {
  const convolution *c = match(a, kernel, points);
  if (!c)
    return (winograd_form){0};
  rewriter r = {a, c, points, draft_without_stages(a, kernel)};
  for (const stage *s = kernel->stages; s < kernel->stages + kernel->stage_count; s++)
    if (s == c->stage)
      add_output_maps(&r, add_products(&r, add_input_maps(&r, add_image(&r))));
    else
      draft_add_stage(r.draft, *s);
  winograd_form form = {&r.draft->program, &r.draft->tensors[c->sum.weights->id], c, points};
  form.weights->shape = toom_cook_shape(convolution_weight_shape(c), points, tap_dimensions(c));
  form.weights->shape.extents[1] = channels_of(c);
  form.weights->data = NULL;
  return form;
}

const void *winograd_weights(arena *a, const winograd_form *form, const void *written) {
  const convolution *c = form->direct;
  arena *scratch = arena_child(a);
  tensor gathered = {.shape = convolution_weight_shape(c),
                     .data = convolution_weights(scratch, c, written)};
  const void *mapped =
      has_words(c) ? (const void *)map_word_weights(a, product_of(c), &gathered, tap_dimensions(c))
                   : toom_cook_weights(a, &gathered, form->points, tap_dimensions(c));
  arena_release(scratch);
  return mapped;
}
