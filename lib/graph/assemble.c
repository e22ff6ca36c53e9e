/* Finds a plan's distinct kernels, and binds their images to the tensors of the whole. */
#include "graph/assemble.h"

#include "base/key_set.h"
#include "graph/links.h"
#include "graph/memory.h"

#include <math.h>
#include <string.h>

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
typedef struct holder {
  int value;
  const struct holder *next;
} holder;

typedef struct assembly {
  arena *arena;
  const program *whole;
  const holder **bindings; /* of each tensor of the whole */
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
  const holder **first = &m->bindings[tensor_number];
  for (const holder *b = *first; b; b = b->next)
    if (layout_equal(&m->values[b->value].layout, order)) {
      m->lives[b->value].last = launch;
      return b->value;
    }

  const tensor *t = &m->whole->tensors[tensor_number];
  int value = m->value_count++;
  m->values[value] = (module_value){kinds[t->role], t->name, t->type, t->shape, *order, t->data};
  m->lives[value] = (live_buffer){t->role == ROLE_TEMPORARY ? tensor_bytes(t) : 0, launch, launch};
  *first = COPY_ARRAY(m->arena, holder, (&(holder){value, *first}), 1);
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
      /* Where plans are joined, each one's tensors live only while it runs. */
      if (k->program->tensors[i].role == ROLE_OUTPUT &&
          m->whole->tensors[k->tensors[i]].role == ROLE_TEMPORARY)
        m->bindings[k->tensors[i]] = NULL;
      values[parameter] = value_of(m, k->tensors[i], &code->layouts[parameter], launch);
      parameter++;
    }
  return values;
}

/* What it reads of each parameter, at most all of it, and what it writes. */
static uint64_t touched_bytes(arena *a, const program *p) {
  double *loads = NEW_ARRAY(a, double, p->tensor_count), bytes = 0;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    load_list list = stage_loads(a, s);
    for (int i = 0; i < list.count; i++)
      loads[list.items[i]->id] += stage_work(s);
  }
  for (int i = 0; i < p->tensor_count; i++) {
    const tensor *t = &p->tensors[i];
    double most = t->role == ROLE_OUTPUT ? INFINITY : loads[i] * (double)ts_type_size(t->type);
    bytes += tensor_is_parameter(t) ? fmin((double)tensor_bytes(t), most) : 0;
  }
  return (uint64_t)bytes;
}

static void list_sources(arena *a, const plan *p, const planned_kernel *k, ts_kernel_info *info) {
  const char **sources = NEW_ARRAY(a, const char *, k->program->stage_count);
  for (int s = 0; s < k->program->stage_count; s++) {
    const char *source = p->whole->tensors[k->tensors[k->program->stages[s].results[0]]].source;
    for (uint32_t i = 0; source && i < info->source_count; i++)
      source = strcmp(source, sources[i]) ? source : NULL;
    if (source)
      sources[info->source_count++] = source;
  }
  info->sources = sources;
}

static ts_kernel_info describe_launch(arena *a, const plan *p, const planned_kernel *k,
                                      ts_kernel_info info) {
  info.name = k->name;
  info.bytes = touched_bytes(a, k->program);
  if (k->mark && info.trace && *info.trace && !strstr(info.trace, k->mark))
    info.trace = arena_format(a, "%s%s", info.trace, k->mark);
  list_sources(a, p, k->replaces ? k->replaces : k, &info);
  return info;
}

module_parts assemble_parts(arena *a, const plan *p, const kernel_set *set) {
  image *images = NEW_ARRAY(a, image, set->count);
  for (int i = 0; i < set->count; i++)
    images[i] = set->kernels[i].image;

  int64_t most_values = p->whole->tensor_count;
  for (int i = 0; i < p->kernel_count; i++)
    most_values += images[set->of_launch[i]].parameter_count;
  assembly m = {a, p->whole, NEW_ARRAY(a, const holder *, p->whole->tensor_count),
                NEW_ARRAY(a, module_value, most_values), NEW_ARRAY(a, live_buffer, most_values)};
  add_inputs_and_outputs(&m);
  module_launch *launches = NEW_ARRAY(a, module_launch, p->kernel_count);
  for (int i = 0; i < p->kernel_count; i++) {
    int which = set->of_launch[i];
    launches[i] = (module_launch){which, bind_parameters(&m, &p->kernels[i], &images[which], i),
                                  describe_launch(a, p, &p->kernels[i], set->kernels[which].info)};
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
