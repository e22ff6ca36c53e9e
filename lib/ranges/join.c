/* Joins the plans of a family's variants into one module, in which they share their weights. */
#include "ranges/join.h"

#include "base/integer.h"
#include "base/key_set.h"
#include "runtime/parts.h"

#include <string.h>
#include <xxhash.h>

typedef struct joiner {
  arena *arena;
  const family *family;
  module_value *values; /* the caller's inputs and outputs come first */
  image *images;
  module_launch *launches;
  int value_count, image_count, launch_count;
  key_set hashes; /* of stored values; different ones with one hash take the keys after it */
  int *stored;    /* for each of those, its value */
} joiner;

static int add_value(joiner *j, module_value v) {
  PUSH(j->arena, j->values, j->value_count, v);
  return j->value_count - 1;
}

static size_t plain_bytes(const module_value *v) {
  return (size_t)shape_elements(&v->shape) * ts_type_size(v->type);
}

static bool is_same(const module_value *x, const module_value *y) {
  return x->kind == y->kind && x->type == y->type && shape_equal(&x->shape, &y->shape) &&
         layout_equal(&x->layout, &y->layout) &&
         (x->data == y->data || !plain_bytes(x) || !memcmp(x->data, y->data, plain_bytes(x)));
}

static int share_value(joiner *j, module_value v) {
  for (uint64_t hash = XXH3_64bits(v.data, plain_bytes(&v));; hash++) {
    int count = j->hashes.count, number = key_set_add(&j->hashes, &hash);
    if (number == count)
      PUSH(j->arena, j->stored, count, add_value(j, v));
    if (is_same(&j->values[j->stored[number]], &v))
      return j->stored[number];
  }
}

static void add_ports(joiner *j) {
  const program *p = j->family->largest;
  for (const tensor *t = p->tensors; t < p->tensors + p->tensor_count; t++)
    if (t->role == ROLE_INPUT)
      add_value(j, (module_value){VALUE_INPUT, t->name, t->type, t->shape});
  for (int i = 0; i < p->output_count; i++) {
    const tensor *t = &p->tensors[p->outputs[i]];
    add_value(j, (module_value){VALUE_OUTPUT, t->name, t->type, t->shape});
  }
}

/* Whether any of the variant's sizes gives the input or output another shape. */
static bool port_changes(const joiner *j, int variant, int port, const shape *held) {
  const module_ranges *ranges = &j->family->ranges;
  int first = 0;
  for (int i = 0; i < port; i++)
    first += j->values[i].shape.rank;
  for (const module_size *size = ranges->sizes; size < ranges->sizes + ranges->size_count; size++)
    for (int d = 0; size->variant == variant && d < held->rank; d++)
      if (size->extents[first + d] != held->extents[d])
        return true;
  return false;
}

static int64_t workspace_end(const module_parts *parts) {
  int64_t end = 0;
  for (const module_value *v = parts->values; v < parts->values + parts->value_count; v++)
    end = v->kind == VALUE_WORKSPACE ? max64(end, v->offset + value_bytes(v)) : end;
  return end;
}

/* Gives each of the variant's values its number in the module. Its inputs stand in the order of the
 * whole's tensors. */
static const int *add_values(joiner *j, int variant, const program *whole,
                             const module_parts *parts, int *stand_ins) {
  int *numbers = NEW_ARRAY(j->arena, int, parts->value_count), port = 0;
  int64_t end = workspace_end(parts);
  const tensor *input = whole->tensors;
  for (int i = 0; i < parts->value_count; i++) {
    module_value v = parts->values[i];
    while (v.kind == VALUE_INPUT && input->role != ROLE_INPUT)
      input++;
    const void *table = v.kind == VALUE_INPUT ? input++->by_size : NULL;
    if (table) {
      shape rows = {2, {j->family->variants[variant].rows, shape_elements(&v.shape)}};
      numbers[i] =
          share_value(j, (module_value){VALUE_BY_SIZE, v.name, v.type, rows, .data = table});
    } else if (v.kind == VALUE_CONSTANT || v.kind == VALUE_WORKSPACE) {
      numbers[i] = (v.kind == VALUE_CONSTANT ? share_value : add_value)(j, v);
    } else if (port_changes(j, variant, port, &v.shape)) {
      v.kind = VALUE_WORKSPACE;
      v.offset = round_up(end, BUFFER_ALIGNMENT);
      end = v.offset + value_bytes(&v);
      numbers[i] = stand_ins[port++] = add_value(j, v);
    } else {
      stand_ins[port] = -1;
      numbers[i] = port++;
    }
  }
  return numbers;
}

static module_variant add_variant(joiner *j, int variant, const trimmed_plan *t) {
  arena *a = j->arena;
  module_parts parts = assemble_parts(a, t->plan, &t->set);
  int *stand_ins = NEW_ARRAY(a, int, j->family->ranges.port_count);
  const int *numbers = add_values(j, variant, t->plan->whole, &parts, stand_ins);
  module_variant made = {j->launch_count, parts.launch_count, stand_ins};
  for (int i = 0; i < parts.launch_count; i++) {
    module_launch launch = parts.launches[i];
    int count = parts.images[launch.image].parameter_count, *values = NEW_ARRAY(a, int, count);
    if (t->limits[i].data)
      values[--count] = share_value(j, t->limits[i]);
    for (int p = 0; p < count; p++)
      values[p] = numbers[launch.values[p]];
    PUSH(a, j->launches, j->launch_count,
         (module_launch){j->image_count + launch.image, values, launch.info});
  }
  for (int i = 0; i < parts.image_count; i++)
    PUSH(a, j->images, j->image_count, parts.images[i]);
  return made;
}

module_parts join_variants(arena *a, const family *f, const trimmed_plan *plans) {
  joiner j = {a, f, .hashes = {a, sizeof(uint64_t)}};
  add_ports(&j);
  module_variant *variants = NEW_ARRAY(a, module_variant, f->ranges.variant_count);
  for (int v = 0; v < f->ranges.variant_count; v++)
    variants[v] = add_variant(&j, v, &plans[v]);
  module_parts parts = {.values = j.values,
                        .value_count = j.value_count,
                        .images = j.images,
                        .image_count = j.image_count,
                        .launches = j.launches,
                        .launch_count = j.launch_count,
                        .ranges = f->ranges};
  parts.ranges.variants = variants;
  return parts;
}
