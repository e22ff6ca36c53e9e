/* Groups stages into kernels, greedily: a reduction takes its elementwise epilogue, and any other
 * stage joins the kernel that alone reads it.
 *
 * Only a kernel's last stage, its sink, is read from outside. So every kernel is convex, and the
 * order of the sinks is an order of launch. */
#include "graph/groups.h"

enum { UNASSIGNED = -1 };

typedef struct fusion {
  arena *arena;
  const program *program;
  const tensor_links *links;
  int *sinks;    /* for each stage, the sink of its kernel */
  int *sizes;    /* for each sink, the stages of its kernel */
  int *operands; /* and their operands */
} fusion;

int count_operands(const load_list *loads) {
  int count = 0;
  for (int i = 0; i < loads->count; i++) {
    int first = 0;
    while (loads->items[first]->id != loads->items[i]->id)
      first++;
    count += first == i;
  }
  return count;
}

static int operands_at(const fusion *f, int position) {
  load_list loads = stage_loads(f->arena, &f->program->stages[position]);
  return count_operands(&loads);
}

/* The first stage outside the group that needs a result of its first `count` members. An output is
 * needed at the end of the program. With no such stage, it gives INT32_MAX. */
static int first_outside_reader(const fusion *f, const group *g, int count) {
  int first = INT32_MAX;
  for (int member = 0; member < count; member++) {
    const stage *s = &f->program->stages[g->members[member]];
    for (int i = 0; i < s->width; i++) {
      const tensor_links *links = &f->links[s->results[i]];
      int inside = 0; /* the group grows in order, so it holds a prefix of the readers */
      while (inside < links->reader_count && links->readers[inside] <= g->members[g->count - 1])
        inside++;
      if (inside < links->reader_count && links->readers[inside] < first)
        first = links->readers[inside];
      if (f->program->tensors[s->results[i]].role == ROLE_OUTPUT && first == INT32_MAX)
        first = f->program->stage_count;
    }
  }
  return first;
}

static bool same_indices(const expr *x, const expr *y) {
  for (int d = 0; d < x->count && x->count == y->count; d++)
    if (!expr_equal(x->args[d], y->args[d]))
      return false;
  return x->count == y->count;
}

typedef enum access { ACCESS_OTHER, ACCESS_PERMUTED, ACCESS_IN_PLACE } access;

/* How a stage that does not reduce reads the group's results. */
static access classify_access(const fusion *f, const group *g, const stage *s) {
  load_list loads = stage_loads(f->arena, s);
  const expr *first = NULL;
  access kind = ACCESS_IN_PLACE;
  for (int i = 0; i < loads.count; i++) {
    const expr *load = loads.items[i];
    const shape *loaded = &f->program->tensors[load->id].shape;
    if (!group_has(g, f->links[load->id].producer))
      continue;
    first = first ? first : load;
    if (!load_is_permuted(load, loaded, s) || !same_indices(first, load))
      return ACCESS_OTHER;
    if (!load_is_in_place(load, loaded, s))
      kind = ACCESS_PERMUTED;
  }
  return kind;
}

/* An epilogue may branch, as x * sigmoid(x) does, so it is cut where it last had a single sink.
 * It may turn its axes only at such a place, or its branches would meet on different elements. */
static group grow_epilogue(const fusion *f, int anchor) {
  group g = {1, {anchor}};
  int closed_count = 1, operands = operands_at(f, anchor);
  while (g.count < MAX_KERNEL_STAGES / 2) {
    int next = first_outside_reader(f, &g, g.count);
    if (next >= f->program->stage_count || f->program->stages[next].combiner ||
        f->sinks[next] != UNASSIGNED)
      break;
    operands += operands_at(f, next);
    if (operands > MAX_KERNEL_OPERANDS)
      break;
    access kind = classify_access(f, &g, &f->program->stages[next]);
    g.members[g.count++] = next;
    bool closed = first_outside_reader(f, &g, g.count - 1) == INT32_MAX;
    if (kind == ACCESS_OTHER || (kind == ACCESS_PERMUTED && !closed))
      break;
    closed_count = closed ? g.count : closed_count;
  }
  g.count = closed_count;
  return g;
}

static void assign(fusion *f, int position, int sink) {
  f->sinks[position] = sink;
  f->sizes[sink]++;
  f->operands[sink] += operands_at(f, position);
}

/* The sink of the kernel that alone needs the tensor, if that has room, or else UNASSIGNED. */
static int sole_consumer(const fusion *f, int t) {
  const tensor_links *links = &f->links[t];
  if (f->program->tensors[t].role == ROLE_OUTPUT)
    return UNASSIGNED;
  int sink = f->sinks[links->readers[0]];
  for (int i = 1; i < links->reader_count; i++)
    if (f->sinks[links->readers[i]] != sink)
      return UNASSIGNED;
  bool has_room = f->sizes[sink] < MAX_KERNEL_STAGES &&
                  f->operands[sink] + operands_at(f, links->producer) <= MAX_KERNEL_OPERANDS;
  return has_room ? sink : UNASSIGNED;
}

/* Epilogues go first, so that an activation stays with the sum before it, in registers. */
static void assign_stages(fusion *f) {
  const program *p = f->program;
  for (int s = 0; s < p->stage_count; s++)
    f->sinks[s] = UNASSIGNED;
  for (int s = 0; s < p->stage_count; s++)
    if (p->stages[s].combiner) {
      group g = grow_epilogue(f, s);
      for (int i = 0; i < g.count; i++)
        assign(f, g.members[i], g.members[g.count - 1]);
    }
  for (int s = p->stage_count - 1; s >= 0; s--)
    if (f->sinks[s] == UNASSIGNED) {
      int consumer = sole_consumer(f, p->stages[s].results[0]);
      assign(f, s, consumer == UNASSIGNED ? s : consumer);
    }
}

const int *fuse_greedily(arena *a, const program *p) {
  fusion f = {a,
              p,
              link_tensors(a, p),
              NEW_ARRAY(a, int, p->stage_count),
              NEW_ARRAY(a, int, p->stage_count),
              NEW_ARRAY(a, int, p->stage_count)};
  assign_stages(&f);
  return f.sinks;
}
