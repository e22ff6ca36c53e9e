/* Sorts the sizes of a model into variants. */
#include "graph/passes.h"
#include "ranges/kin.h"

#include <inttypes.h>

/* A variant is tuned at its largest size, and serves those down to a quarter of that. */
enum { CLASS_RATIO = 4, LEAST_CLASS = 4 };

typedef struct sorting {
  arena *arena;
  module_ranges *ranges;
  program_maker *make;
  void *data;
  int64_t *values; /* of the size at hand */
  const program *program;
  kin kins[MAX_VARIANTS];
  uint64_t classes[MAX_VARIANTS];
} sorting;

/* A digit for each dimension, which counts the classes that lie above its size. */
static uint64_t size_class(const sorting *s) {
  uint64_t digits = 0;
  for (int d = 0; d < s->ranges->dim_count; d++) {
    digits *= 32;
    for (int64_t top = s->ranges->dims[d].most / CLASS_RATIO;
         top >= LEAST_CLASS && s->values[d] <= top; top /= CLASS_RATIO)
      digits++;
  }
  return digits;
}

/* Views go first, since a reshape's arithmetic has the sizes in it, and mostly cancels. */
static void make_program(arena *a, void *data) {
  sorting *s = data;
  const program *p = s->make(a, s->values, s->data);
  s->program = drop_unused(a, inline_views(a, simplify_indices(a, p)));
}

static const char *size_text(const sorting *s) {
  writer w = {.arena = s->arena};
  for (int d = 0; d < s->ranges->dim_count; d++)
    write_format(&w, "%s%.200s=%" PRId64, d ? ", " : "", s->ranges->dims[d].name, s->values[d]);
  return w.data;
}

static void add_port(const sorting *s, const tensor *t, int64_t **extents) {
  s->ranges->port_count++;
  for (int d = 0; d < t->shape.rank; d++)
    PUSH(s->arena, *extents, s->ranges->extent_count, t->shape.extents[d]);
}

/* Those of the inputs, and then of the outputs. It also sets the counts that all sizes share. */
static const int64_t *port_extents(const sorting *s) {
  const program *p = s->program;
  int64_t *extents = NULL;
  s->ranges->port_count = s->ranges->extent_count = 0;
  for (const tensor *t = p->tensors; t < p->tensors + p->tensor_count; t++)
    if (t->role == ROLE_INPUT)
      add_port(s, t, &extents);
  for (int i = 0; i < p->output_count; i++)
    add_port(s, &p->tensors[p->outputs[i]], &extents);
  return extents;
}

static void require_same_outputs(const sorting *s) {
  const program *p = s->program, *largest = s->kins[0].first.program;
  for (int i = 0; i < p->output_count; i++) {
    const tensor *t = &p->tensors[p->outputs[i]], *other = &largest->tensors[largest->outputs[i]];
    if (t->shape.rank != other->shape.rank || t->type != other->type)
      arena_fail(s->arena, TS_ERROR_UNSUPPORTED,
                 "with %s, output \"%.200s\" has another rank or type than at the largest size; "
                 "leave that size out of the range",
                 size_text(s), t->name);
  }
}

/* Gives the variant. A new one keeps the memory of its first program. */
static int place_program(sorting *s, arena **memory) {
  skeleton bones = skeleton_of(*memory, s->program);
  int *count = &s->ranges->variant_count;
  for (int v = 0; v < *count; v++)
    if (s->classes[v] == size_class(s) && kin_admit(*memory, &s->kins[v], &bones)) {
      arena_release(*memory);
      return v;
    }
  if (*count == MAX_VARIANTS)
    arena_fail(s->arena, TS_ERROR_LIMIT,
               "the model takes over %d different forms between %s and its largest size, as a loop "
               "over a dimension does; give a narrower range",
               MAX_VARIANTS, size_text(s));
  s->classes[*count] = size_class(s);
  s->kins[*count] = kin_create(s->arena, &bones);
  require_same_outputs(s);
  *memory = arena_child(s->arena);
  return (*count)++;
}

static const module_size *sort_sizes(sorting *s) {
  module_size *sizes = NEW_ARRAY(s->arena, module_size, s->ranges->size_count);
  arena *memory = arena_child(s->arena);
  for (int i = s->ranges->size_count - 1; i >= 0; i--) {
    size_values(s->ranges->dims, s->ranges->dim_count, i, s->values);
    ts_error error = {0};
    if (arena_try(memory, make_program, s, &error) != TS_OK)
      arena_fail(s->arena, error.status, "%s (with %s)", error.message, size_text(s));
    sizes[i].extents = port_extents(s);
    sizes[i].variant = place_program(s, &memory);
    sizes[i].row = s->kins[sizes[i].variant].rows - 1;
  }
  return sizes;
}

const family *family_create(arena *a, const ts_dim_info *dims, int dim_count, program_maker *make,
                            void *data) {
  family *f = NEW(a, family);
  f->ranges = (module_ranges){dims, dim_count, .size_count = count_sizes(dims, dim_count)};
  if (f->ranges.size_count < 0)
    arena_fail(a, TS_ERROR_LIMIT, "the ranges have over %d sizes together; give narrower ones",
               MAX_SIZES);
  sorting s = {a, &f->ranges, make, data, NEW_ARRAY(a, int64_t, dim_count)};
  f->ranges.sizes = sort_sizes(&s);
  variant *variants = NEW_ARRAY(a, variant, f->ranges.variant_count);
  for (int v = 0; v < f->ranges.variant_count; v++)
    variants[v] = generalize(a, &s.kins[v]);
  f->variants = variants;
  f->largest = s.kins[0].first.program;
  return f;
}
