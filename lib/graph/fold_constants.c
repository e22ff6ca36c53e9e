/* Turns the results of stages that read only constants into constants. */
#include "base/integer.h"
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"

#include <string.h>

enum {
  /* A result may be this large, or as large as what it is made from, or twice that if it pads. */
  SMALL_ELEMENTS = 1 << 12,
  /* The interpreter visits this many nodes in all, and so many more for each constant element. */
  BASE_WORK = 1 << 26,
  WORK_PER_ELEMENT = 32,
  /* Of all the weights that are spelt out from a single value. */
  MAX_FILLED_BYTES = 1 << 30,
};

typedef struct folding {
  draft *draft;
  const tensor_links *links;
  double work_left;
  int64_t filled_bytes;
} folding;

/* The elements of the constants that a stage reads, or -1 if it reads anything else. */
static int64_t constant_elements_read(const draft *d, const stage *s) {
  load_list loads = stage_loads(d->arena, s);
  int64_t elements = 0;
  for (int i = 0; i < loads.count; i++) {
    const tensor *t = &d->tensors[loads.items[i]->id];
    if (t->role != ROLE_CONSTANT || !t->data)
      return -1;
    elements += shape_elements(&t->shape);
  }
  return elements;
}

static bool makes_output(const draft *d, const stage *s) {
  for (int i = 0; i < s->width; i++)
    if (d->tensors[s->results[i]].role == ROLE_OUTPUT)
      return true;
  return false;
}

static void make_constant(tensor *t, const void *data) {
  t->role = ROLE_CONSTANT;
  t->data = data;
}

static bool try_interpret(folding *f, const stage *s, int64_t elements_read) {
  int64_t elements = shape_elements(&s->space);
  double work = 0;
  for (int i = 0; i < s->width; i++)
    work += (double)elements * (1 + (double)shape_elements(&s->reduction) * s->values[i]->size);
  bool pads = s->values[0]->op == OP_SELECT && s->values[0]->args[1]->op == OP_LOAD &&
              s->values[0]->args[2]->op == OP_CONSTANT;
  if (elements > max64(elements_read * (1 + pads), SMALL_ELEMENTS) || work > f->work_left)
    return false;
  f->work_left -= work;
  void *results[MAX_TUPLE];
  draft_evaluate(f->draft, s, results);
  for (int i = 0; i < s->width; i++)
    make_constant(&f->draft->tensors[s->results[i]], results[i]);
  return true;
}

static bool serves_as_weights(const folding *f, int t) {
  for (int i = 0; i < f->links[t].reader_count; i++)
    if (stage_contracts(&f->draft->stages[f->links[t].readers[i]]))
      return true;
  return false;
}

/* Weights that are all alike are spelt out, so that their layer is planned like any other. */
static bool try_fill_weights(folding *f, const stage *s) {
  tensor *t = &f->draft->tensors[s->results[0]];
  int64_t bytes = tensor_bytes(t);
  if (s->combiner || s->values[0]->last_variable >= 0 || !bytes ||
      bytes > MAX_FILLED_BYTES - f->filled_bytes || !serves_as_weights(f, s->results[0]))
    return false;
  f->filled_bytes += bytes;
  stage scalar = *s;
  scalar.space.rank = 0;
  void *element;
  draft_evaluate(f->draft, &scalar, &element);
  char *data = arena_alloc(f->draft->arena, (size_t)bytes, 1);
  memcpy(data, element, ts_type_size(t->type));
  for (int64_t done = (int64_t)ts_type_size(t->type); done < bytes; done *= 2)
    memcpy(data + done, data, (size_t)min64(done, bytes - done));
  make_constant(t, data);
  return true;
}

static bool try_fold(folding *f, const stage *s) {
  int64_t elements_read = constant_elements_read(f->draft, s);
  return elements_read >= 0 && !makes_output(f->draft, s) &&
         (try_fill_weights(f, s) || try_interpret(f, s, elements_read));
}

const program *fold_constants(arena *a, const program *p) {
  folding f = {draft_create(a, p), link_tensors(a, p), .work_left = BASE_WORK};
  for (int t = 0; t < p->tensor_count; t++)
    if (p->tensors[t].role == ROLE_CONSTANT)
      f.work_left += WORK_PER_ELEMENT * (double)shape_elements(&p->tensors[t].shape);
  /* Stages move only towards the front, so later ones keep the numbers that the links have. */
  f.draft->program.stage_count = 0;
  for (int s = 0; s < p->stage_count; s++)
    if (!try_fold(&f, &p->stages[s]))
      f.draft->stages[f.draft->program.stage_count++] = p->stages[s];
  return &f.draft->program;
}
