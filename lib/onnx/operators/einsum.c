/* Einsum, as products of two operands at a time, from left to right. */
#include "onnx/operators.h"

#include <inttypes.h>
#include <string.h>

/* The dimensions under an ellipsis come first, the last of them as ELLIPSIS - 1. */
enum { ELLIPSIS = MAX_RANK, LETTERS = 26, LABELS = ELLIPSIS + 2 * LETTERS };

typedef uint64_t label_set;

typedef struct subscript {
  int rank;
  int labels[MAX_RANK];
} subscript;

typedef struct equation {
  node *node;
  const char *text, *next;
  int64_t extents[LABELS];
  int uses[LABELS];
  ts_expr axes[LABELS];
} equation;

static _Noreturn void refuse(const equation *e, const char *cause) {
  NODE_INVALID(e->node, "the equation " QUOTED " %s", e->text, cause);
}

static void add_label(const equation *e, subscript *s, int label) {
  if (s->rank == MAX_RANK)
    refuse(e, "has a term with too many dimensions");
  s->labels[s->rank++] = label;
}

static int letter_label(const equation *e, char c) {
  if (c >= 'A' && c <= 'Z')
    return ELLIPSIS + c - 'A';
  if (c < 'a' || c > 'z')
    refuse(e, "may have only letters, commas, spaces, one arrow and one ellipsis in each term");
  return ELLIPSIS + LETTERS + c - 'a';
}

/* An ellipsis stands for `hidden` dimensions. */
static subscript read_term(equation *e, size_t length, int hidden) {
  subscript s = {0};
  bool elided = false;
  for (const char *end = e->next + length; e->next < end; e->next++) {
    if (elided || strncmp(e->next, "...", 3) != 0) {
      add_label(e, &s, letter_label(e, *e->next));
      continue;
    }
    for (int d = hidden; d > 0; d--)
      add_label(e, &s, ELLIPSIS - d);
    elided = true;
    e->next += 2;
  }
  return s;
}

/* An extent of 1 stretches to any other. */
static subscript read_input(equation *e, const shape *given) {
  size_t length = strcspn(e->next, ",-");
  subscript s = read_term(e, length, length < MAX_AXES ? given->rank + 3 - (int)length : 0);
  if (s.rank != given->rank)
    refuse(e, arena_format(e->node->arena, "does not fit the shape %s",
                           shape_text(e->node->arena, given)));
  for (int d = 0; d < s.rank; d++) {
    int64_t *extent = &e->extents[s.labels[d]];
    if (!e->uses[s.labels[d]]++ || *extent == 1)
      *extent = given->extents[d];
    else if (given->extents[d] != 1 && given->extents[d] != *extent)
      refuse(e, arena_format(e->node->arena, "gives one label the sizes %" PRId64 " and %" PRId64,
                             *extent, given->extents[d]));
  }
  return s;
}

static label_set labels_of(const subscript *s) {
  label_set set = 0;
  for (int d = 0; d < s->rank; d++)
    set |= (label_set)1 << s->labels[d];
  return set;
}

/* With no arrow, it has the ellipsis and then the letters that appear once. */
static subscript read_output(equation *e) {
  subscript s = {0};
  int hidden = 0;
  for (int label = 0; label < LABELS; label++) {
    hidden += label < ELLIPSIS && e->uses[label];
    if (!*e->next && e->uses[label] && (label < ELLIPSIS || e->uses[label] == 1))
      add_label(e, &s, label);
  }
  if (!*e->next)
    return s;
  if (strncmp(e->next, "->", 2) != 0)
    refuse(e, "does not have one term for each input");
  e->next += 2;
  s = read_term(e, strlen(e->next), hidden);
  for (int d = 0; d < s.rank; d++)
    if (!e->uses[s.labels[d]] || __builtin_popcountll(labels_of(&s)) != s.rank)
      refuse(e, "has an output label that is repeated, or that no input has");
  return s;
}

static indices axes_of(const equation *e, const subscript *s) {
  indices at = {s->rank};
  for (int d = 0; d < s->rank; d++)
    at.at[d] = e->axes[s->labels[d]];
  return at;
}

static subscript in_order(const equation *e, label_set set) {
  subscript s = {0};
  for (int label = 0; label < LABELS; label++)
    if (set >> label & 1)
      add_label(e, &s, label);
  return s;
}

static ts_expr factor(const equation *e, const operand *x, const subscript *s) {
  indices at = axes_of(e, s);
  return widened(e->node, broadcast_element(e->node, x, &at));
}

/* Each label is summed as soon as no later term needs it. */
static operand contract(const equation *e, const subscript *terms, const subscript *output) {
  node *n = e->node;
  label_set *needed = NEW_ARRAY(n->arena, label_set, n->input_count);
  needed[n->input_count - 1] = labels_of(output);
  for (int i = n->input_count - 1; i > 0; i--)
    needed[i - 1] = needed[i] | labels_of(&terms[i]);
  operand result = input_operand(n, 0);
  subscript held = terms[0];
  for (int i = n->input_count > 1; i < n->input_count; i++) {
    operand x = input_operand(n, i);
    ts_expr term = factor(e, &result, &held);
    if (i)
      term = ts_mul(n->b, term, factor(e, &x, &terms[i]));
    label_set present = labels_of(&held) | labels_of(&terms[i]);
    subscript summed = in_order(e, present & ~needed[i]);
    held = i == n->input_count - 1 ? *output : in_order(e, present & needed[i]);
    indices inner = axes_of(e, &summed), outer = axes_of(e, &held);
    result = compute(n, fold_over(n, TS_ADD, term, &inner), &outer);
  }
  return result;
}

ts_tensor build_einsum(node *n) {
  equation e = {n, node_text(n, "equation", "")};
  char *packed = arena_format(n->arena, "%s", e.text), *end = packed;
  for (const char *c = e.text; *c; c++)
    if (*c != ' ')
      *end++ = *c;
  *end = '\0';
  e.next = packed;
  subscript *terms = NEW_ARRAY(n->arena, subscript, n->input_count);
  for (int i = 0; i < n->input_count; i++) {
    if (i && *e.next != ',')
      refuse(&e, "does not have one term for each input");
    e.next += i > 0;
    operand x = input_operand(n, i);
    terms[i] = read_input(&e, &x.shape);
  }
  subscript output = read_output(&e);
  for (int label = 0; label < LABELS; label++)
    e.axes[label] = e.uses[label] ? ts_axis(n->b, e.extents[label]) : 0;
  operand result = contract(&e, terms, &output);
  return converted(n, &result, n->inputs[0]->type).id;
}
