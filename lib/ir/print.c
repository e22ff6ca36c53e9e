/* Prints programs and expressions as formulas. */
#include "ir/program.h"
#include "ir/scalar.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct printer {
  writer *out;
  const program *program; /* or null */
  /* Variables below `split` are numbered after the first prefix, and the rest after the second. */
  int64_t split;
  const char *prefixes[2];
} printer;

/* How tightly the infix operations bind. The others are printed as calls. */
static const int precedences[OP_COUNT] = {
    [OP_OR] = 1,  [OP_XOR] = 2,       [OP_AND] = 3,       [OP_EQ] = 4,  [OP_NE] = 4,
    [OP_LT] = 4,  [OP_LE] = 4,        [OP_ADD] = 5,       [OP_SUB] = 5, [OP_MUL] = 6,
    [OP_DIV] = 6, [OP_FLOOR_DIV] = 6, [OP_FLOOR_MOD] = 6,
};

static const char *const fold_names[OP_COUNT] = {
    [OP_ADD] = "sum", [OP_MUL] = "product", [OP_MIN] = "min", [OP_MAX] = "max",
    [OP_AND] = "and", [OP_OR] = "or",       [OP_XOR] = "xor",
};

static const char *const role_prefixes[] = {
    [ROLE_INPUT] = "input ",
    [ROLE_CONSTANT] = "constant ",
    [ROLE_TEMPORARY] = "",
    [ROLE_OUTPUT] = "output ",
};

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static const char *separator(int position) { return position ? ", " : ""; }

/* With no more digits than it takes to read the value back. */
static void print_real(writer *w, ts_type type, double value) {
  if (!isfinite(value)) {
    write_format(w, "%s", isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
    return;
  }
  char text[64];
  for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
    (void)snprintf(text, sizeof text, "%.*g", digits, value);
    if (scalar_from_double(type, strtod(text, NULL)).real == value)
      break;
  }
  /* The locale's decimal point, whatever it is, lies between the whole part and the rest. */
  int whole = (int)strspn(text, "-" DIGITS);
  const char *rest = text + whole + strcspn(text + whole, DIGITS "e");
  write_format(w, "%.*s%s%s", whole, text, !*rest ? ".0" : *rest == 'e' ? "" : ".", rest);
}

static void print_constant(writer *w, const expr *e) {
  if (e->type == TS_BOOL) {
    write_format(w, "%s", e->integer ? "true" : "false");
    return;
  }
  bool bare = e->type == TS_F32 || e->type == TS_I64;
  if (!bare)
    write_format(w, "%s(", ts_type_name(e->type));
  if (type_is_float(e->type))
    print_real(w, e->type, e->real);
  else
    write_format(w, e->type == TS_U64 ? "%" PRIu64 : "%" PRId64, e->integer);
  if (!bare)
    write_format(w, ")");
}

static void print_name(writer *w, const char *name) {
  if (strspn(name, LETTERS) && !name[strspn(name, LETTERS DIGITS ".")]) {
    write_format(w, "%s", name);
    return;
  }
  write_format(w, "\"");
  for (const unsigned char *c = (const unsigned char *)name; *c; c++)
    write_format(w, *c < ' ' || *c == 0x7f ? "\\x%02x" : strchr("\"\\", *c) ? "\\%c" : "%c", *c);
  write_format(w, "\"");
}

static void print_variable(const printer *p, int64_t id) {
  bool second = id >= p->split;
  write_format(p->out, "%s%" PRId64, p->prefixes[second], second ? id - p->split : id);
}

/* What stands before the list of operands. */
static void print_head(const printer *p, const expr *e) {
  writer *w = p->out;
  switch (e->op) {
  case OP_CONSTANT: print_constant(w, e); return;
  case OP_VARIABLE: print_variable(p, e->id); return;
  case OP_REGISTER: write_format(w, "r%" PRId64, e->id); return;
  case OP_FOLD_LANES: write_format(w, "%s_lanes", fold_names[e->id]); return;
  case OP_EXTRACT: write_format(w, "lane%" PRId64, e->id); return;
  case OP_CAST: write_format(w, "%s", ts_type_name(e->type)); return;
  case OP_REINTERPRET: write_format(w, "as_%s", ts_type_name(e->type)); return;
  case OP_READ: write_format(w, "b%" PRId64, e->id); break;
  case OP_LOAD:
    if (p->program)
      print_name(w, p->program->tensors[e->id].name);
    else
      write_format(w, "t%" PRId64, e->id);
    return;
  default: write_format(w, "%s", operations[e->op].name); break;
  }
  if (e->op >= OP_READ && e->lanes > 1)
    write_format(w, "<%d>", e->lanes);
}

static void print_expr(const printer *p, const expr *e, int least_precedence);

static void print_list(const printer *p, int count, const expr *const *items) {
  for (int i = 0; i < count; i++) {
    write_format(p->out, "%s", separator(i));
    print_expr(p, items[i], 0);
  }
}

static void print_expr(const printer *p, const expr *e, int least_precedence) {
  int precedence = precedences[e->op];
  if (precedence) {
    bool enclosed = precedence < least_precedence;
    write_format(p->out, "%s", enclosed ? "(" : "");
    print_expr(p, e->args[0], precedence + op_is_comparison(e->op));
    write_format(p->out, " %s ", operations[e->op].name);
    print_expr(p, e->args[1], precedence + 1);
    write_format(p->out, "%s", enclosed ? ")" : "");
    return;
  }
  print_head(p, e);
  bool indexed = e->op == OP_LOAD || e->op == OP_READ;
  if (indexed || e->count) {
    write_format(p->out, indexed ? "[" : "(");
    print_list(p, e->count, e->args);
    write_format(p->out, indexed ? "]" : ")");
  }
}

void expr_print(writer *w, const expr *e, const program *p) {
  print_expr(&(printer){w, p, INT64_MAX, {"v"}}, e, 0);
}

const char *expr_text(arena *a, const expr *e, const program *p) {
  writer w = {.arena = a};
  expr_print(&w, e, p);
  return w.data;
}

/* With an `axis` prefix, each extent is shown as the bound of its axis. */
static void print_extents(writer *w, const shape *s, const char *axis) {
  for (int d = 0; d < s->rank; d++) {
    write_format(w, "%s", separator(d));
    if (axis)
      write_format(w, "%s%d < ", axis, d);
    write_format(w, "%" PRId64, s->extents[d]);
  }
}

const char *shape_text(arena *a, const shape *s) {
  writer w = {.arena = a};
  write_format(&w, "[");
  print_extents(&w, s, NULL);
  write_format(&w, "]");
  return w.data;
}

static void print_declaration(writer *w, const tensor *t, const char *axis) {
  write_format(w, "%s", role_prefixes[t->role]);
  print_name(w, t->name);
  write_format(w, ": %s[", ts_type_name(t->type));
  print_extents(w, &t->shape, axis);
  write_format(w, "]");
}

static void print_combiner(writer *w, const stage *s) {
  printer merging = {w, NULL, s->width, {"left", "right"}};
  write_format(w, "\n  from ");
  print_list(&merging, s->width, s->combiner->identity);
  write_format(w, "\n  by ");
  print_list(&merging, s->width, s->combiner->merge);
}

static void print_stage(writer *w, const program *p, const stage *s) {
  for (int i = 0; i < s->width; i++) {
    write_format(w, "%s", separator(i));
    print_declaration(w, &p->tensors[s->results[i]], "i");
  }
  write_format(w, " = ");
  opcode fold = stage_fold_operation(s);
  if (s->combiner) {
    write_format(w, "%s(", fold == OP_COUNT ? "fold" : fold_names[fold]);
    print_extents(w, &s->reduction, "r");
    write_format(w, ") ");
  }
  print_list(&(printer){w, p, s->space.rank, {"i", "r"}}, s->width, s->values);
  if (s->combiner && fold == OP_COUNT)
    print_combiner(w, s);
  write_format(w, "\n");
}

void program_print(writer *w, const program *p) {
  for (int i = 0; i < p->tensor_count; i++)
    if (!tensor_is_computed(&p->tensors[i])) {
      print_declaration(w, &p->tensors[i], NULL);
      write_format(w, "\n");
    }
  for (int i = 0; i < p->stage_count; i++)
    print_stage(w, p, &p->stages[i]);
}
