/* Gives tensors their buffers, and turns their indices into offsets. */
#include "base/integer.h"
#include "lower/nests.h"

static const shape *stored_shape(const nests *all, int t) {
  const nest *producer = all->producer[t];
  return producer ? &producer->region : &all->schedule->tensors[t].definition.shape;
}

static layout spaced_rows(arena *a, const shape *extents, int64_t spare) {
  digit *digits = NEW_ARRAY(a, digit, extents->rank);
  for (int d = 0; d < extents->rank; d++)
    digits[d] = (digit){d, 1, extents->extents[d] + (d + 1 == extents->rank ? spare : 0)};
  return (layout){extents->rank, digits};
}

/* The tensor's layout, cut down to the region that is stored. */
static layout stored_layout(arena *a, const nests *all, int t) {
  layout whole = all->schedule->tensors[t].layout;
  if (!all->producer[t])
    return whole;
  if (all->schedule->tensors[t].spare)
    return spaced_rows(a, stored_shape(all, t), all->schedule->tensors[t].spare);
  digit *digits = COPY_ARRAY(a, digit, whole.digits, whole.count);
  for (int i = 0; i < whole.count; i++) {
    int64_t extent = stored_shape(all, t)->extents[digits[i].dimension];
    digits[i].extent = min64(digits[i].extent, ceil_div(extent, digits[i].divisor));
  }
  return (layout){whole.count, digits};
}

static void declare_buffer(arena *a, nests *all, int t, storage where) {
  loop_kernel *k = all->kernel;
  const tensor *definition = &all->schedule->tensors[t].definition;
  buffer declared = {definition->type, where, .constant = definition->role == ROLE_CONSTANT,
                     .layout = stored_layout(a, all, t)};
  declared.elements = layout_elements(&declared.layout, stored_shape(all, t));
  if (where == STORAGE_PARAMETER)
    declared.place = k->parameter_count++;
  all->buffer[t] = k->buffer_count;
  PUSH(a, k->buffers, k->buffer_count, declared);
}

void declare_buffers(arena *a, nests *all) {
  const schedule *s = all->schedule;
  all->buffer = NEW_ARRAY(a, int, s->tensor_count);
  for (int t = 0; t < s->tensor_count; t++) {
    const scheduled_stage *producer = s->tensors[t].producer;
    if (tensor_is_parameter(&s->tensors[t].definition))
      declare_buffer(a, all, t, STORAGE_PARAMETER);
    else if (producer)
      declare_buffer(a, all, t,
                     producer->place.stage == AT_ROOT               ? STORAGE_SHARED
                     : all->on_gpu && stage_is_private(s, producer) ? STORAGE_PRIVATE
                                                                    : STORAGE_SCRATCH);
  }
}

static const expr *local_index(arena *a, const nests *all, int t, const expr *const *indices,
                               int d) {
  const nest *producer = all->producer[t];
  return producer ? expr_binary(a, OP_SUB, indices[d], producer->start[d]) : indices[d];
}

static bool is_leading(const layout *l, const digit *d) {
  for (int i = 0; i < l->count; i++)
    if (l->digits[i].dimension == d->dimension && l->digits[i].divisor > d->divisor &&
        l->digits[i].extent > 1)
      return false;
  return true;
}

const expr *element_offset(arena *a, const nests *all, int t, const expr *const *indices) {
  const shape *extents = stored_shape(all, t);
  const layout *l = &all->kernel->buffers[all->buffer[t]].layout;
  const expr *offset = expr_index(a, 0);
  for (int d = 0; !l->count && d < extents->rank; d++)
    offset = expr_scale_add(a, offset, extents->extents[d], local_index(a, all, t, indices, d));
  for (int i = 0; i < l->count; i++) {
    const digit *d = &l->digits[i];
    if (d->extent <= 1)
      continue;
    const expr *value = local_index(a, all, t, indices, d->dimension);
    value = expr_by(a, OP_FLOOR_DIV, value, d->divisor);
    if (!is_leading(l, d))
      value = expr_by(a, OP_FLOOR_MOD, value, d->extent);
    offset = expr_scale_add(a, offset, d->extent, value);
  }
  return offset;
}

typedef struct reading {
  const nests *all;
  const facts *known;
  const expr *path; /* the condition under which the selects around evaluate this, or null */
} reading;

/* A tile may reach past its tensor's end, and nothing is written there. A GPU's threads keep out of
 * that part of shared memory, so that any read of what was never written is a fault. */
static bool always_in_range(arena *a, const reading *r, const expr *load) {
  const shape *whole = &r->all->schedule->tensors[load->id].definition.shape;
  bool is_common = r->all->on_gpu &&
                   r->all->kernel->buffers[r->all->buffer[load->id]].storage == STORAGE_SCRATCH;
  for (int d = 0; d < load->count; d++) {
    interval range = bounds(a, r->known, local_index(a, r->all, (int)load->id, load->args, d));
    if (range.low < 0 || range.high >= stored_shape(r->all, (int)load->id)->extents[d])
      return false;
    if (is_common && bounds(a, r->known, load->args[d]).high >= whole->extents[d])
      return false;
  }
  return true;
}

static const expr *lower_node(arena *a, const expr *e, void *data) {
  const reading *r = data;
  if (!e->reads)
    return e;
  if (e->op == OP_SELECT) {
    const expr *condition = lower_node(a, e->args[0], data);
    reading then = {r->all, r->known, expr_both(a, r->path, condition)};
    reading otherwise = {r->all, r->known, expr_both(a, r->path, expr_unary(a, OP_NOT, condition))};
    return expr_select(a, condition, lower_node(a, e->args[1], &then),
                       lower_node(a, e->args[2], &otherwise));
  }
  const expr *lowered = expr_map_operands(a, e, lower_node, data);
  if (e->op != OP_LOAD)
    return lowered;
  return expr_read(a, e->type, 1, r->all->buffer[e->id],
                   element_offset(a, r->all, (int)e->id, lowered->args),
                   r->path && !always_in_range(a, r, e) ? r->path : NULL);
}

const expr *lower_loads(arena *a, const nests *all, const facts *known, const expr *e) {
  return lower_node(a, e, &(reading){all, known, NULL});
}
