/* Writes and reads the binary form of a program.
 *
 *   program     magic, u32 version, then three lists: tensors, stages, outputs (u32 each)
 *   list        u32 count, items
 *   tensor      string name, string source, u32 role, u32 type, shape, u32 has data, any elements
 *   stage       shape space, shape reduction, u32 hints, a list of results
 *   result      u32 tensor, expression value, and with a reduction: expressions identity, merge
 *   shape       a list of u64
 *   expression  u32 operation, u32 type, u64 id or constant, a list of operands */
#include "ir/program.h"
#include "ir/validate.h"

#include <string.h>

static const char magic[8] = "TSPROGRM";
enum { VERSION = 1 };
/* The least that one takes, which keeps a damaged count from claiming much memory. */
enum { TENSOR_BYTES = 34, STAGE_BYTES = 36 };

static void write_shape(writer *w, const shape *s) {
  write_u32(w, s->rank);
  write_bytes(w, s->extents, (size_t)s->rank * sizeof *s->extents);
}

static void write_expr(writer *w, const expr *e) {
  write_u32(w, e->op);
  write_u32(w, e->type);
  write_u64(w, e->id);
  write_u32(w, e->count);
  for (int i = 0; i < e->count; i++)
    write_expr(w, e->args[i]);
}

static void write_tensor(writer *w, const tensor *t, bool with_data) {
  write_string(w, t->name);
  write_string(w, t->source ? t->source : "");
  write_u32(w, t->role);
  write_u32(w, t->type);
  write_shape(w, &t->shape);
  bool has_data = with_data && t->role == ROLE_CONSTANT && t->data;
  write_u32(w, has_data);
  if (has_data)
    write_bytes(w, t->data, (size_t)tensor_bytes(t));
}

static void write_stage(writer *w, const stage *s) {
  write_shape(w, &s->space);
  write_shape(w, &s->reduction);
  write_u32(w, s->hints);
  write_u32(w, s->width);
  for (int i = 0; i < s->width; i++) {
    write_u32(w, s->results[i]);
    write_expr(w, s->values[i]);
    if (s->combiner) {
      write_expr(w, s->combiner->identity[i]);
      write_expr(w, s->combiner->merge[i]);
    }
  }
}

void program_write(writer *w, const program *p, bool with_data) {
  write_bytes(w, magic, sizeof magic);
  write_u32(w, VERSION);
  write_u32(w, p->tensor_count);
  for (int i = 0; i < p->tensor_count; i++)
    write_tensor(w, &p->tensors[i], with_data);
  write_u32(w, p->stage_count);
  for (int i = 0; i < p->stage_count; i++)
    write_stage(w, &p->stages[i]);
  write_u32(w, p->output_count);
  for (int i = 0; i < p->output_count; i++)
    write_u32(w, p->outputs[i]);
}

/* The reader checks only what it needs to stay within its own arrays. The validator does the rest.
 */
static int read_at_most(reader *r, const char *field, uint32_t limit) {
  uint32_t value = read_u32(r);
  if (value > limit)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s is damaged: %s is %u, and the most is %u",
               r->what, field, value, limit);
  return (int)value;
}

static shape read_shape(reader *r) {
  shape s = {read_at_most(r, "a rank", MAX_RANK)};
  for (int d = 0; d < s.rank; d++)
    s.extents[d] = (int64_t)read_u64(r);
  return s;
}

static const expr *read_expr(reader *r, int depth) {
  if (depth == MAX_EXPR_DEPTH)
    arena_fail(r->arena, TS_ERROR_LIMIT, "the %s has an expression nested over %d deep", r->what,
               MAX_EXPR_DEPTH);
  opcode op = read_at_most(r, "an operation", PROGRAM_OP_COUNT - 1);
  ts_type type = (ts_type)read_u32(r);
  int64_t id = (int64_t)read_u64(r);
  int count = read_at_most(r, "a count of operands", MAX_RANK);
  const expr *args[MAX_RANK];
  for (int i = 0; i < count; i++)
    args[i] = read_expr(r, depth + 1);
  return expr_make(r->arena, op, type, 1, id, count, args);
}

static tensor read_tensor(reader *r) {
  tensor t = {arena_format(r->arena, "%s", read_string(r))};
  const char *source = read_string(r);
  t.source = *source ? arena_format(r->arena, "%s", source) : NULL;
  t.role = read_at_most(r, "a role", ROLE_OUTPUT);
  t.type = (ts_type)read_u32(r);
  t.shape = read_shape(r);
  validate_tensor(r->arena, &t);
  size_t bytes = (size_t)tensor_bytes(&t);
  if (read_at_most(r, "a flag for data", t.role == ROLE_CONSTANT))
    t.data = arena_copy(r->arena, read_bytes(r, bytes), bytes, 1);
  return t;
}

static stage read_stage(reader *r) {
  stage s = {.space = read_shape(r)};
  s.reduction = read_shape(r);
  s.hints = read_u32(r);
  s.width = read_at_most(r, "a count of results", MAX_TUPLE);
  combiner *c = s.reduction.rank ? NEW(r->arena, combiner) : NULL;
  for (int i = 0; i < s.width; i++) {
    s.results[i] = (int)read_u32(r);
    s.values[i] = read_expr(r, 0);
    if (c) {
      c->identity[i] = read_expr(r, 0);
      c->merge[i] = read_expr(r, 0);
    }
  }
  s.combiner = c;
  return s;
}

static void read_header(reader *r) {
  if (memcmp(read_bytes(r, sizeof magic), magic, sizeof magic) != 0)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s does not start as a serialised program does",
               r->what);
  uint32_t version = read_u32(r);
  if (version != VERSION)
    arena_fail(r->arena, TS_ERROR_FORMAT,
               "the %s has format version %u, but tensorsched %s reads version %d; use a newer "
               "library",
               r->what, version, TS_VERSION, VERSION);
}

const program *program_read(reader *r) {
  read_header(r);
  program *p = NEW(r->arena, program);
  p->tensor_count = read_count(r, TENSOR_BYTES);
  tensor *tensors = NEW_ARRAY(r->arena, tensor, p->tensor_count);
  for (int i = 0; i < p->tensor_count; i++)
    tensors[i] = read_tensor(r);
  p->stage_count = read_count(r, STAGE_BYTES);
  stage *stages = NEW_ARRAY(r->arena, stage, p->stage_count);
  for (int i = 0; i < p->stage_count; i++)
    stages[i] = read_stage(r);
  p->output_count = read_count(r, sizeof(uint32_t));
  int *outputs = NEW_ARRAY(r->arena, int, p->output_count);
  for (int i = 0; i < p->output_count; i++)
    outputs[i] = (int)read_u32(r);
  p->tensors = tensors;
  p->stages = stages;
  p->outputs = outputs;
  program_validate(r->arena, p);
  return p;
}
