/* Takes the numbers out of programs, and tabulates those in which programs of one form differ. */
#include "ranges/kin.h"

#include "base/box.h"
#include "base/random.h"

#include <string.h>

/* A constant that changes is stored once for each size. */
enum { MAX_CHANGING_BYTES = 1 << 16 };

typedef struct stripping {
  arena *arena;
  skeleton skeleton;
} stripping;

static void add_form(stripping *s, uint64_t word) {
  s->skeleton.hash = hash_word(s->skeleton.hash, word);
}

static void add_extents(stripping *s, const shape *extents) {
  add_form(s, (uint64_t)extents->rank);
  for (int d = 0; d < extents->rank; d++)
    PUSH(s->arena, s->skeleton.numbers, s->skeleton.count, extents->extents[d]);
}

static void add_node(const expr *e, void *data) {
  stripping *s = data;
  add_form(s, (uint64_t)e->op << 32 | (uint64_t)e->type << 16 | (uint64_t)e->count);
  if (e->op == OP_CONSTANT)
    PUSH(s->arena, s->skeleton.numbers, s->skeleton.count, e->integer);
  else
    add_form(s, (uint64_t)e->id);
}

skeleton skeleton_of(arena *a, const program *p) {
  stripping s = {a, {p}};
  for (const tensor *t = p->tensors; t < p->tensors + p->tensor_count; t++) {
    add_form(&s, (uint64_t)t->role << 16 | (uint64_t)t->type);
    add_extents(&s, &t->shape);
  }
  for (const stage *each = p->stages; each < p->stages + p->stage_count; each++) {
    add_extents(&s, &each->reduction);
    for (int i = 0; i < each->width; i++) {
      add_form(&s, (uint64_t)each->results[i]);
      expr_visit(each->values[i], add_node, &s);
      if (each->combiner)
        add_form(&s, each->combiner->identity[i]->hash + 3 * each->combiner->merge[i]->hash);
    }
  }
  for (int i = 0; i < p->output_count; i++)
    add_form(&s, (uint64_t)p->outputs[i]);
  return s.skeleton;
}

kin kin_create(arena *a, const skeleton *first) {
  return (kin){a,
               *first,
               1,
               NEW_ARRAY(a, int64_t *, first->count),
               NEW_ARRAY(a, writer, first->program->tensor_count),
               COPY_ARRAY(a, tensor, first->program->tensors, first->program->tensor_count)};
}

/* The first one's elements with these laid over their corner, which are the very same bytes if that
 * changes nothing. Null if the constant cannot be tabulated. */
static const void *overlay(arena *a, const tensor *first, const tensor *t) {
  size_t bytes = (size_t)tensor_bytes(first);
  if (shape_equal(&t->shape, &first->shape) && t->data == first->data)
    return first->data;
  for (int d = 0; d < t->shape.rank; d++)
    if (t->shape.extents[d] > first->shape.extents[d])
      return NULL;
  void *laid = arena_copy(a, first->data, bytes, 1);
  box_copy(t->shape.rank, t->shape.extents, ts_type_size(t->type), t->data, t->shape.extents, laid,
           first->shape.extents);
  if (!memcmp(laid, first->data, bytes))
    return first->data;
  return bytes <= MAX_CHANGING_BYTES ? laid : NULL;
}

/* Whether the constant has every earlier row's in its corner, as padding to a fixed length has. */
static bool outgrows(arena *scratch, const kin *k, int t, const tensor *larger) {
  return !k->tables[t].size && tensor_bytes(larger) <= MAX_CHANGING_BYTES &&
         overlay(scratch, larger, &k->tensors[t]) == larger->data;
}

static void enlarge_constant(kin *k, int t, const tensor *larger) {
  k->tensors[t].shape = larger->shape;
  k->tensors[t].data = arena_copy(k->arena, larger->data, (size_t)tensor_bytes(larger), 1);
}

static void add_constant(kin *k, int t, const void *data) {
  const tensor *first = &k->tensors[t];
  writer *table = &k->tables[t];
  if (!table->size && data == first->data)
    return;
  table->arena = k->arena;
  for (int row = table->size ? k->rows : 0; row <= k->rows; row++)
    write_bytes(table, row < k->rows ? first->data : data, (size_t)tensor_bytes(first));
}

static void add_number(kin *k, int position, int64_t number) {
  int64_t first = k->first.numbers[position];
  if (!k->columns[position] && number == first)
    return;
  for (int row = k->columns[position] ? k->rows : 0; row <= k->rows;)
    PUSH(k->arena, k->columns[position], row, row < k->rows ? first : number);
}

bool kin_admit(arena *scratch, kin *k, const skeleton *s) {
  if (s->hash != k->first.hash || s->count != k->first.count)
    return false;
  const program *p = s->program;
  const void **constants = NEW_ARRAY(scratch, const void *, p->tensor_count);
  for (int t = 0; t < p->tensor_count; t++)
    if (p->tensors[t].role == ROLE_CONSTANT &&
        !(constants[t] = overlay(scratch, &k->tensors[t], &p->tensors[t])) &&
        !outgrows(scratch, k, t, &p->tensors[t]))
      return false;
  for (int t = 0; t < p->tensor_count; t++)
    if (constants[t])
      add_constant(k, t, constants[t]);
    else if (p->tensors[t].role == ROLE_CONSTANT)
      enlarge_constant(k, t, &p->tensors[t]);
  for (int i = 0; i < s->count; i++)
    add_number(k, i, s->numbers[i]);
  k->rows++;
  return true;
}
