/* Checks that a module's parts agree with each other. */
#include "runtime/parts.h"

#include "base/integer.h"

int64_t value_bytes(const module_value *v) {
  return layout_elements(&v->layout, &v->shape) * (int64_t)ts_type_size(v->type);
}

const char *value_fault(const module_value *v) {
  if (v->kind < VALUE_INPUT || v->kind > VALUE_BY_SIZE)
    return "is of an unknown kind";
  if (!ts_type_size(v->type))
    return "has an unknown type";
  if (v->shape.rank < 0 || v->shape.rank > MAX_RANK || shape_elements(&v->shape) < 0 ||
      (v->kind == VALUE_BY_SIZE && (v->shape.rank != 2 || !v->shape.extents[0])))
    return "has an impossible shape";
  if (v->kind == VALUE_CONSTANT ? !layout_fits(&v->layout, &v->shape) : v->layout.count != 0)
    return "has a layout that does not fit it";
  if (v->offset < 0 || v->offset > MAX_AREA_BYTES || v->offset % BUFFER_ALIGNMENT)
    return "has an offset that is out of range or not aligned";
  return NULL;
}

static const char *launch_fault(const module_parts *parts, const module_launch *launch) {
  if (launch->image < 0 || launch->image >= parts->image_count)
    return "names code that is not there";
  const image *i = &parts->images[launch->image];
  for (int p = 0; p < i->parameter_count; p++) {
    int value = launch->values[p];
    if (value < 0 || value >= parts->value_count)
      return "names a value that is not there";
    if (!layout_equal(&parts->values[value].layout, &i->layouts[p]))
      return "has a value in another layout than its code reads";
  }
  return NULL;
}

/* ---- Ranges ---- */

/* Each size describes every input and output in memory, but a scalar takes no room in the file. */
enum { MAX_SIZED_SCALARS = 1 << 21 };

/* The values of the inputs, and then of the outputs. */
static const int *find_ports(arena *a, const module_parts *parts, int *count) {
  int *ports = NULL;
  for (value_kind kind = VALUE_INPUT; kind <= VALUE_OUTPUT; kind++)
    for (int i = 0; i < parts->value_count; i++)
      if (parts->values[i].kind == kind)
        PUSH(a, ports, *count, i);
  return ports;
}

/* The rows that all its values by size have, or -1 if it is at fault. */
static int64_t variant_rows(const module_parts *parts, const module_variant *v, const int *ports) {
  if (v->first_launch < 0 || v->launch_count < 0 ||
      v->launch_count > parts->launch_count - v->first_launch)
    return -1;
  for (int i = 0; i < parts->ranges.port_count; i++) {
    int held = v->stand_ins[i];
    const module_value *port = &parts->values[ports[i]];
    if (held != -1 &&
        (held < 0 || held >= parts->value_count || parts->values[held].kind != VALUE_WORKSPACE ||
         parts->values[held].type != port->type ||
         parts->values[held].shape.rank != port->shape.rank))
      return -1;
  }
  int64_t rows = MAX_SIZES;
  for (int n = v->first_launch; n < v->first_launch + v->launch_count; n++)
    for (int p = 0; p < parts->images[parts->launches[n].image].parameter_count; p++) {
      const module_value *bound = &parts->values[parts->launches[n].values[p]];
      rows = bound->kind == VALUE_BY_SIZE ? min64(rows, bound->shape.extents[0]) : rows;
    }
  return rows;
}

static bool extents_fit(const module_parts *parts, const module_size *size, const int *ports) {
  for (int i = 0, next = 0; i < parts->ranges.port_count; i++) {
    shape s = parts->values[ports[i]].shape;
    int held = parts->ranges.variants[size->variant].stand_ins[i];
    if (s.rank > parts->ranges.extent_count - next)
      return false;
    for (int d = 0; d < s.rank; d++) {
      s.extents[d] = size->extents[next++];
      if (held >= 0 && s.extents[d] > parts->values[held].shape.extents[d])
        return false;
    }
    if (shape_elements(&s) < 0)
      return false;
  }
  return true;
}

static const char *ranges_fault(arena *a, const module_parts *parts) {
  const module_ranges *r = &parts->ranges;
  int port_count = 0;
  const int *ports = find_ports(a, parts, &port_count);
  if (r->size_count != count_sizes(r->dims, r->dim_count) || r->port_count != port_count)
    return "its sizes do not agree with its dimensions, inputs and outputs";
  if (r->variant_count > MAX_VARIANTS)
    return arena_format(a, "it has %d variants, and the limit is %d", r->variant_count,
                        MAX_VARIANTS);
  int64_t scalars = 0;
  for (int i = 0; i < port_count; i++)
    scalars += !parts->values[ports[i]].shape.rank;
  if (scalars * r->size_count > MAX_SIZED_SCALARS)
    return arena_format(a, "its sizes times its scalar inputs and outputs are over the limit of %d",
                        MAX_SIZED_SCALARS);
  int64_t *rows = NEW_ARRAY(a, int64_t, r->variant_count);
  for (int v = 0; v < r->variant_count; v++)
    rows[v] = variant_rows(parts, &r->variants[v], ports);
  for (const module_size *size = r->sizes; size < r->sizes + r->size_count; size++)
    if (size->variant < 0 || size->variant >= r->variant_count || size->row < 0 ||
        size->row >= rows[size->variant] || !extents_fit(parts, size, ports))
      return arena_format(a, "size %td does not fit its variant", size - r->sizes);
  return NULL;
}

const char *parts_fault(arena *a, const module_parts *parts) {
  if (parts->threads < 1 || parts->threads > MAX_THREADS)
    return arena_format(a, "its thread count, %d, is not from 1 to %d", parts->threads,
                        MAX_THREADS);
  for (int i = 0; i < parts->value_count; i++) {
    const char *fault = value_fault(&parts->values[i]);
    if (fault)
      return arena_format(a, "value %d %s", i, fault);
  }
  for (int i = 0; i < parts->launch_count; i++) {
    const char *fault = launch_fault(parts, &parts->launches[i]);
    if (fault)
      return arena_format(a, "launch %d %s", i, fault);
  }
  return parts->ranges.dim_count ? ranges_fault(a, parts) : NULL;
}
