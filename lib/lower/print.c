/* Prints the loop IR, for people. */
#include "ir/program.h"
#include "lower/loops.h"

static void print_expr(writer *w, const char *before, const expr *e, const char *after) {
  write_format(w, "%s", before);
  expr_print(w, e, NULL);
  write_format(w, "%s", after);
}

static void print_statement(writer *w, const statement *s, int indent) {
  static const char *const loops[] = {"for",     "unrolled", "vector", "intrinsic",
                                      "threads", "mma",      "wgmma"};
  if (s->kind != STATEMENT_BLOCK)
    write_format(w, "%*s", indent, "");
  switch (s->kind) {
  case STATEMENT_BLOCK: indent -= 2; break;
  case STATEMENT_LOOP:
    write_format(w, "%s", loops[s->loop]);
    print_expr(w, " ", expr_axis(w->arena, s->id), " < ");
    print_expr(w, "", s->value, ":\n");
    break;
  case STATEMENT_IF: print_expr(w, "if ", s->value, ":\n"); break;
  case STATEMENT_WRITE:
    print_expr(w, "",
               expr_read(w->arena, s->value->type, s->value->lanes, s->id, s->offset, s->mask), "");
    print_expr(w, " = ", s->value, "\n");
    break;
  case STATEMENT_SET:
    print_expr(w, "", expr_register(w->arena, s->value->type, s->value->lanes, s->id), "");
    print_expr(w, " = ", s->value, "\n");
    break;
  case STATEMENT_PREFETCH:
    write_format(w, "prefetch b%d", s->id);
    print_expr(w, "[", s->offset, "]\n");
    break;
  case STATEMENT_ALLOCATE: write_format(w, "allocate b%d:\n", s->id); break;
  case STATEMENT_BARRIER: write_format(w, "barrier\n"); break;
  case STATEMENT_READY: write_format(w, "ready b%d\n", s->id); break;
  case STATEMENT_COMMIT: write_format(w, "commit\n"); break;
  case STATEMENT_EFFECT: print_expr(w, "", s->value, "\n"); break;
  case STATEMENT_WAIT: write_format(w, "wait %d\n", s->id); break;
  }
  for (int i = 0; i < s->count; i++) {
    if (s->kind == STATEMENT_IF && i == 1 && !statement_is_nothing(s->children[i]))
      write_format(w, "%*selse:\n", indent, "");
    print_statement(w, s->children[i], indent + 2);
  }
}

void loop_kernel_print(writer *w, const loop_kernel *k) {
  static const char *const storages[] = {"parameter", "shared +", "scratch +", "private +"};
  for (int i = 0; i < k->buffer_count; i++) {
    const buffer *b = &k->buffers[i];
    write_format(w, "b%d: %s[%lld] in %s %lld\n", i, ts_type_name(b->type), (long long)b->elements,
                 storages[b->storage], (long long)b->place);
  }
  for (int i = 0; i < k->binding_count; i++) {
    print_expr(w, "", expr_axis(w->arena, i), " = ");
    print_expr(w, "", k->bindings[i].value, "\n");
  }
  for (const phase *p = k->phases; p < k->phases + k->phase_count; p++) {
    print_expr(w, "tasks ", expr_axis(w->arena, p->variable), " < ");
    write_format(w, "%lld:\n", (long long)p->tasks);
    print_statement(w, p->body, 2);
  }
}
