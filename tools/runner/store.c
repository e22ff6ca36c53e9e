/* The kernels whose buffers the runner keeps from trial to trial, within a bounded memory. */
#include "runner/store.h"

#include "serve/serve.h"

#include <stdlib.h>
#include <string.h>

/* The kernel in use is kept, whatever its size. */
#define STORE_BYTES ((size_t)192 << 20)

/* An output has the two arrays of its expectation beside it. */
static const size_t copies[] = {
    [VALUE_INPUT] = 1, [VALUE_OUTPUT] = 3, [VALUE_CONSTANT] = 1 + KEPT_PACKINGS};

static void forget(stored_kernel **link) {
  stored_kernel *k = *link;
  *link = k->next;
  arena_release(&k->memory);
  free(k);
}

void store_forget_first(store *s) { forget(&s->first); }

static void make_room(stored_kernel *first) {
  size_t bytes = first->bytes;
  stored_kernel **link = &first->next;
  for (; *link && bytes + (*link)->bytes <= STORE_BYTES; link = &(*link)->next)
    bytes += (*link)->bytes;
  while (*link)
    forget(link);
}

static void receive_parameter(arena *a, stored_kernel *k, int index) {
  const module_value *v = &k->data.values[index];
  fence *buffer = k->parameters[index].buffer = fence_create(a, (size_t)value_bytes(v));
  if (v->kind != VALUE_OUTPUT) {
    serve_receive_data(a, buffer->data, buffer->size);
    fence_seal(a, buffer);
  } else if (k->data.expected) {
    expectation *e = &k->data.expected[index];
    *e = expectation_create(a, v->type, shape_elements(&v->shape));
    serve_receive_data(a, e->starts, buffer->size);
    serve_receive_data(a, e->spans, buffer->size);
  }
}

typedef struct loading {
  stored_kernel *kernel;
  reader request;
} loading;

static void load(arena *a, void *data) {
  loading *job = data;
  stored_kernel *k = job->kernel;
  job->request.arena = a;
  k->data = kernel_data_read(&job->request);
  for (const module_value *v = k->data.values; v < k->data.values + k->data.count; v++)
    k->bytes += copies[v->kind] * (size_t)value_bytes(v);
  make_room(k);
  k->parameters = NEW_ARRAY(a, parameter, k->data.count);
  for (int i = 0; i < k->data.count; i++)
    receive_parameter(a, k, i);
}

void store_load(store *s, reader *request) {
  stored_kernel *k = calloc(1, sizeof *k);
  if (!k)
    arena_fail(request->arena, TS_ERROR_MEMORY, "out of memory");
  k->next = s->first;
  s->first = k;
  ts_error error = {0};
  if (arena_try(&k->memory, load, &(loading){k, *request}, &error) != TS_OK)
    arena_raise(request->arena, &error);
}

stored_kernel *store_find(store *s, uint64_t id) {
  stored_kernel **link = &s->first;
  while (*link && (*link)->data.id != id)
    link = &(*link)->next;
  stored_kernel *k = *link;
  if (k) {
    *link = k->next;
    k->next = s->first;
    s->first = k;
  }
  return k;
}

void store_poison(const kernel_data *k, int index, const fence *buffer) {
  if (k->expected)
    expectation_poison(&k->expected[index], buffer->data);
  else
    memset(buffer->data, POISON_BYTE, buffer->size);
}

static bool holds(const packing *p, const layout *l) {
  return layout_equal(&(layout){p->digit_count, p->digits}, l);
}

static void create_buffer(arena *a, void *data) { ((packing *)data)->buffer = fence_create(a, 0); }

static void pack(arena *a, stored_kernel *k, int index, const layout *l, packing *p) {
  ts_error error = {0};
  if (!p->buffer && arena_try(&k->memory, create_buffer, p, &error) != TS_OK)
    arena_raise(a, &error);
  module_value v = k->data.values[index];
  v.layout = *l;
  p->digit_count = 0;
  fence_resize(a, p->buffer, (size_t)value_bytes(&v));
  layout_pack(l, &v.shape, ts_type_size(v.type), k->parameters[index].buffer->data,
              p->buffer->data);
  fence_seal(a, p->buffer);
  p->digit_count = l->count;
  memcpy(p->digits, l->digits, (size_t)l->count * sizeof *l->digits);
}

const fence *store_buffer(arena *a, stored_kernel *k, int index, const layout *l) {
  if (!l->count)
    return k->parameters[index].buffer;
  packing *kept = k->parameters[index].packings;
  int slot = 0;
  while (slot < KEPT_PACKINGS - 1 && !holds(&kept[slot], l))
    slot++;
  if (!holds(&kept[slot], l))
    pack(a, k, index, l, &kept[slot]);
  packing used = kept[slot];
  memmove(kept + 1, kept, (size_t)slot * sizeof *kept);
  kept[0] = used;
  return used.buffer;
}
