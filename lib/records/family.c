/* Tells which programs differ only in extents and index constants, and by how much. */
#include "records/family.h"

#include "base/random.h"

#include <math.h>

static void absorb(uint64_t *hash, uint64_t word) { *hash = hash_word(*hash, word); }

static void absorb_node(const expr *e, void *hash) {
  absorb(hash, e->op);
  absorb(hash, e->type);
  absorb(hash, e->op == OP_CONSTANT && e->type == TS_I64 ? 0 : e->id);
}

uint64_t family_hash(const program *p) {
  uint64_t hash = 0;
  for (int i = 0; i < p->tensor_count; i++)
    absorb(&hash, p->tensors[i].role);
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    absorb(&hash, s->space.rank);
    absorb(&hash, s->reduction.rank);
    for (int i = 0; i < s->width; i++) {
      expr_visit(s->values[i], absorb_node, &hash);
      if (s->combiner)
        expr_visit(s->combiner->merge[i], absorb_node, &hash);
    }
  }
  return hash;
}

static double log_extent(const stage *s, int axis) {
  return log2(fmax(1, (double)stage_axis_extent(s, axis)));
}

double family_size(const program *p) {
  double size = 0;
  for (int i = 0; i < p->stage_count; i++)
    for (int axis = 0; axis < stage_axis_count(&p->stages[i]); axis++)
      size += log_extent(&p->stages[i], axis);
  return size;
}

double family_distance(const program *x, const program *y) {
  if (x->stage_count != y->stage_count)
    return INFINITY;
  double distance = 0;
  for (int i = 0; i < x->stage_count; i++) {
    const stage *s = &x->stages[i], *t = &y->stages[i];
    if (stage_axis_count(s) != stage_axis_count(t))
      return INFINITY;
    for (int axis = 0; axis < stage_axis_count(s); axis++)
      distance += fabs(log_extent(s, axis) - log_extent(t, axis));
  }
  return distance;
}
