/* Finds what passes between the launches of a module. */
#include "flow.h"

const int *find_originals(arena *a, const module_parts *parts) {
  int *originals = NEW_ARRAY(a, int, parts->value_count), port = 0;
  for (int v = 0; v < parts->value_count; v++)
    originals[v] = v;
  for (value_kind kind = VALUE_INPUT; kind <= VALUE_OUTPUT; kind++)
    for (int v = 0; v < parts->value_count; v++) {
      if (parts->values[v].kind != kind)
        continue;
      for (int n = 0; n < parts->ranges.variant_count; n++)
        if (parts->ranges.variants[n].stand_ins[port] >= 0)
          originals[parts->ranges.variants[n].stand_ins[port]] = v;
      port++;
    }
  return originals;
}

const int *find_makers(arena *a, const module_parts *parts) {
  const int *originals = find_originals(a, parts);
  int *makers = NEW_ARRAY(a, int, parts->value_count);
  for (int v = 0; v < parts->value_count; v++) {
    const module_value *original = &parts->values[originals[v]];
    makers[v] = original->kind == VALUE_INPUT || value_is_stored(original) ? GIVEN : NOT_MADE;
  }
  for (int n = 0; n < parts->launch_count; n++) {
    const module_launch *launch = &parts->launches[n];
    for (int i = 0; i < parts->images[launch->image].parameter_count; i++)
      if (makers[launch->values[i]] == NOT_MADE)
        makers[launch->values[i]] = n;
  }
  return makers;
}
