/* Finds which inputs and outputs of two programs stand for each other. */
#include "superopt/pairing.h"

#include <string.h>

static int *list_ports(arena *a, const program *p, tensor_role role, int *count) {
  int *found = NULL;
  for (int i = 0; i < (role == ROLE_INPUT ? p->tensor_count : p->output_count); i++)
    if (role == ROLE_OUTPUT || p->tensors[i].role == role)
      PUSH(a, found, *count, role == ROLE_INPUT ? i : p->outputs[i]);
  return found;
}

/* The second's tensors in the order of their namesakes, if all have one. */
static int *by_name(arena *a, const program *const sides[2], const ports *list) {
  int *ordered = NEW_ARRAY(a, int, list->count);
  for (int i = 0; i < list->count; i++) {
    const char *name = sides[0]->tensors[list->tensors[0][i]].name;
    int step = 0;
    while (step < list->count &&
           strcmp(name, sides[1]->tensors[list->tensors[1][(i + step) % list->count]].name) != 0)
      step++;
    if (step == list->count)
      return list->tensors[1];
    ordered[i] = list->tensors[1][(i + step) % list->count];
  }
  return ordered;
}

static ports pair_ports(arena *a, const program *const sides[2], tensor_role role) {
  const char *what = role == ROLE_INPUT ? "input" : "output";
  ports list = {0};
  int other_count = 0;
  list.tensors[0] = list_ports(a, sides[0], role, &list.count);
  list.tensors[1] = list_ports(a, sides[1], role, &other_count);
  if (list.count != other_count)
    arena_fail(a, TS_ERROR_INVALID, "the first program has %d %ss, and the second %d", list.count,
               what, other_count);
  list.tensors[1] = by_name(a, sides, &list);
  for (int i = 0; i < list.count; i++) {
    const tensor *x = &sides[0]->tensors[list.tensors[0][i]],
                 *y = &sides[1]->tensors[list.tensors[1][i]];
    if (x->type != y->type || !shape_equal(&x->shape, &y->shape))
      arena_fail(a, TS_ERROR_INVALID,
                 "the first program's %s \"%s\" is %s%s, and the second's \"%s\" is %s%s", what,
                 x->name, ts_type_name(x->type), shape_text(a, &x->shape), y->name,
                 ts_type_name(y->type), shape_text(a, &y->shape));
  }
  return list;
}

pairing pair_programs(arena *a, const program *first, const program *second) {
  const program *const sides[] = {first, second};
  ports inputs = pair_ports(a, sides, ROLE_INPUT);
  return (pairing){{first, second}, inputs, pair_ports(a, sides, ROLE_OUTPUT)};
}
