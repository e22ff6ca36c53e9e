/* Hashes and compares programs, leaving out names and the contents of constants. */
#include "base/random.h"
#include "ir/program.h"

static uint64_t hash_shape(uint64_t hash, const shape *s) {
  hash = hash_word(hash, s->rank);
  for (int d = 0; d < s->rank; d++)
    hash = hash_word(hash, s->extents[d]);
  return hash;
}

/* In a valid program, the results fix the space, and the reduction says if there is a combiner. */
static uint64_t hash_stage(uint64_t hash, const stage *s) {
  hash = hash_shape(hash_word(hash, (uint64_t)s->hints << 32 | (uint32_t)s->width), &s->reduction);
  for (int i = 0; i < s->width; i++) {
    hash = hash_word(hash_word(hash, s->results[i]), s->values[i]->hash);
    if (s->combiner)
      hash =
          hash_word(hash_word(hash, s->combiner->identity[i]->hash), s->combiner->merge[i]->hash);
  }
  return hash;
}

uint64_t program_hash(const program *p) {
  uint64_t hash = hash_word(hash_word(0, p->tensor_count), p->stage_count);
  for (int i = 0; i < p->tensor_count; i++) {
    const tensor *t = &p->tensors[i];
    hash = hash_shape(hash_word(hash_word(hash, t->role), t->type), &t->shape);
  }
  for (int i = 0; i < p->stage_count; i++)
    hash = hash_stage(hash, &p->stages[i]);
  for (int i = 0; i < p->output_count; i++)
    hash = hash_word(hash, p->outputs[i]);
  return hash;
}

static bool same_tensor(const tensor *x, const tensor *y) {
  return x->role == y->role && x->type == y->type && shape_equal(&x->shape, &y->shape);
}

static bool same_stage(const stage *x, const stage *y) {
  if (x->width != y->width || x->hints != y->hints || !shape_equal(&x->reduction, &y->reduction))
    return false;
  for (int i = 0; i < x->width; i++) {
    if (x->results[i] != y->results[i] || !expr_equal(x->values[i], y->values[i]))
      return false;
    if (x->combiner && !(expr_equal(x->combiner->identity[i], y->combiner->identity[i]) &&
                         expr_equal(x->combiner->merge[i], y->combiner->merge[i])))
      return false;
  }
  return true;
}

bool program_same_structure(const program *x, const program *y) {
  bool same = x->tensor_count == y->tensor_count && x->stage_count == y->stage_count &&
              x->output_count == y->output_count;
  for (int i = 0; same && i < x->tensor_count; i++)
    same = same_tensor(&x->tensors[i], &y->tensors[i]);
  for (int i = 0; same && i < x->stage_count; i++)
    same = same_stage(&x->stages[i], &y->stages[i]);
  for (int i = 0; same && i < x->output_count; i++)
    same = x->outputs[i] == y->outputs[i];
  return same;
}
