/* Finds a plan's distinct kernels, and binds their images to the tensors of the whole. */
#include "graph/assemble.h"

#include "graph/memory.h"
#include "search/key_set.h"

kernel_set distinct_kernels(arena *a, const plan *p) {
  tuned_kernel *kernels = NEW_ARRAY(a, tuned_kernel, p->kernel_count);
  int *of_launch = NEW_ARRAY(a, int, p->kernel_count);
  key_set hashes = {.arena = a, .key_bytes = sizeof(uint64_t)};
  for (int i = 0; i < p->kernel_count; i++) {
    const planned_kernel *planned = &p->kernels[i];
    /* Different programs with one hash take the keys after it. */
    uint64_t hash = program_hash(planned->program);
    tuned_kernel *k = &kernels[key_set_add(&hashes, &hash)];
    while (k->program && !program_same_structure(k->program, planned->program)) {
      hash++;
      k = &kernels[key_set_add(&hashes, &hash)];
    }
    if (!k->program)
      *k = (tuned_kernel){planned->program, .info.name = planned->name};
    k->uses++;
    of_launch[i] = (int)(k - kernels);
  }
  return (kernel_set){kernels, hashes.count, of_launch};
}

/* One of the values made for a tensor. Only a constant has several: one for each layout. */
typedef struct binding {
  int value;
  const struct binding *next;
} binding;

typedef struct assembly {
  arena *arena;
  const program *whole;
  const binding **bindings; /* of each tensor of the whole */
  module_value *values;
  live_buffer *lives; /* of each value; only workspace tensors have bytes here */
  int value_count;
} assembly;

/* The value that holds a tensor of the whole in this layout, alive at least up to `launch`. */
static int value_of(assembly *m, int tensor_number, const layout *order, int launch) {
  static const value_kind kinds[] = {[ROLE_INPUT] = VALUE_INPUT,
                                     [ROLE_CONSTANT] = VALUE_CONSTANT,
                                     [ROLE_TEMPORARY] = VALUE_WORKSPACE,
                                     [ROLE_OUTPUT] = VALUE_OUTPUT};
  const binding **first = &m->bindings[tensor_number];
  for (const binding *b = *first; b; b = b->next)
    if (layout_equal(&m->values[b->value].layout, order)) {
      m->lives[b->value].last = launch;
      return b->value;
    }

  const tensor *t = &m->whole->tensors[tensor_number];
  int value = m->value_count++;
  m->values[value] = (module_value){kinds[t->role], t->name, t->type, t->shape, *order, t->data};
  m->lives[value] = (live_buffer){t->role == ROLE_TEMPORARY ? tensor_bytes(t) : 0, launch, launch};
  *first = COPY_ARRAY(m->arena, binding, (&(binding){value, *first}), 1);
  return value;
}

/* These come first, in the caller's order, whether or not any kernel touches them. */
static void add_inputs_and_outputs(assembly *m) {
  const layout row_major = {0};
  for (int i = 0; i < m->whole->tensor_count; i++)
    if (m->whole->tensors[i].role == ROLE_INPUT)
      value_of(m, i, &row_major, 0);
  for (int i = 0; i < m->whole->output_count; i++)
    value_of(m, m->whole->outputs[i], &row_major, 0);
}

static const int *bind_parameters(assembly *m, const planned_kernel *k, const image *code,
                                  int launch) {
  int *values = NEW_ARRAY(m->arena, int, code->parameter_count);
  for (int i = 0, parameter = 0; i < k->program->tensor_count; i++)
    if (tensor_is_parameter(&k->program->tensors[i])) {
      values[parameter] = value_of(m, k->tensors[i], &code->layouts[parameter], launch);
      parameter++;
    }
  return values;
}

module_parts assemble_parts(arena *a, const plan *p, const kernel_set *set) {
  image *images = NEW_ARRAY(a, image, set->count);
  for (int i = 0; i < set->count; i++)
    images[i] = set->kernels[i].image;

  int64_t most_values = p->whole->tensor_count;
  for (int i = 0; i < p->kernel_count; i++)
    most_values += images[set->of_launch[i]].parameter_count;
  assembly m = {a, p->whole, NEW_ARRAY(a, const binding *, p->whole->tensor_count),
                NEW_ARRAY(a, module_value, most_values), NEW_ARRAY(a, live_buffer, most_values)};
  add_inputs_and_outputs(&m);
  module_launch *launches = NEW_ARRAY(a, module_launch, p->kernel_count);
  for (int i = 0; i < p->kernel_count; i++) {
    int which = set->of_launch[i];
    launches[i] = (module_launch){which, bind_parameters(&m, &p->kernels[i], &images[which], i),
                                  set->kernels[which].info};
    launches[i].info.name = p->kernels[i].name;
  }

  place_buffers(a, m.lives, m.value_count);
  for (int i = 0; i < m.value_count; i++)
    m.values[i].offset = m.lives[i].offset;
  return (module_parts){.values = m.values,
                        .value_count = m.value_count,
                        .images = images,
                        .image_count = set->count,
                        .launches = launches,
                        .launch_count = p->kernel_count};
}
