/* Reads neighbouring elements that a register tile broadcasts as one small vector, whose lanes the
 * multiply-adds then pick. That takes a register for each row, so it is done only if they fit. */
#include "base/integer.h"
#include "codegen/llvm/emitter.h"
#include "ir/linear.h"

/* A factor of the tile's products, from the first statement that needs it to the last. */
typedef struct lifetime {
  const expr *factor;
  int first, last;
} lifetime;

typedef struct tile {
  arena *arena;
  lifetime *vectors, *elements;
  int vector_count, element_count, statement_count;
  bool *is_result; /* for each register */
  int result_count;
  bool is_plain; /* whether all that it does is to add products to registers */
} tile;

static bool adds_product(const expr *e) {
  return e->op == OP_ADD && e->type == TS_F32 && e->lanes >= INDEXED_LANES &&
         e->args[1]->op == OP_MUL;
}

static bool is_element(const expr *factor) {
  return factor->op == OP_BROADCAST && factor->args[0]->op == OP_READ &&
         !read_mask(factor->args[0]);
}

static void note_use(tile *t, lifetime **list, int *count, const expr *factor) {
  int i = 0;
  while (i < *count && !expr_equal((*list)[i].factor, factor))
    i++;
  if (i == *count)
    PUSH(t->arena, *list, *count, (lifetime){factor, t->statement_count});
  (*list)[i].last = t->statement_count;
}

static void survey(const statement *s, void *data) {
  tile *t = data;
  if (!t->is_plain || s->kind == STATEMENT_BLOCK || s->kind == STATEMENT_PREFETCH)
    return;
  t->is_plain = s->kind == STATEMENT_SET && adds_product(s->value);
  if (!t->is_plain)
    return;
  t->result_count += !t->is_result[s->id];
  t->is_result[s->id] = true;
  for (int side = 0; side < 2; side++) {
    const expr *factor = s->value->args[1]->args[side];
    if (is_element(factor))
      note_use(t, &t->elements, &t->element_count, factor);
    else
      note_use(t, &t->vectors, &t->vector_count, factor);
  }
  t->statement_count++;
}

/* The number of the element, not yet in a group, that lies so far after the read. Or else -1. */
static int find_neighbour(const tile *t, const indexed_factor *all, const expr *read,
                          int distance) {
  for (int i = 0; i < t->element_count; i++) {
    const expr *other = t->elements[i].factor->args[0];
    if (all[i].group || other->id != read->id)
      continue;
    linear gap = linear_difference(t->arena, other->args[0], read->args[0]);
    if (!gap.count && gap.constant == distance)
      return i;
  }
  return -1;
}

/* Gives the lifetime of the group that starts at the read, which has no factor if there is none. */
static lifetime form_group(const tile *t, indexed_factor *all, const expr *read) {
  lifetime group = {expr_read(t->arena, TS_F32, INDEXED_LANES, (int)read->id, read->args[0], NULL),
                    t->statement_count};
  for (int lane = 0; lane < INDEXED_LANES; lane++) {
    int i = find_neighbour(t, all, read, lane);
    if (i < 0)
      return (lifetime){0};
    all[i] = (indexed_factor){t->elements[i].factor, group.factor, lane};
    group.first = (int)min64(group.first, t->elements[i].first);
    group.last = (int)max64(group.last, t->elements[i].last);
  }
  return group;
}

static int alive_at(const lifetime *list, int count, int statement_number) {
  int alive = 0;
  for (int i = 0; i < count; i++)
    alive += list[i].first <= statement_number && statement_number <= list[i].last;
  return alive;
}

void find_indexed_factors(emitter *em, open_loop *loop, const statement *body) {
  const target *where = em->machine->target;
  if (!target_indexes_rows(where, 1, 0))
    return;
  arena *a = em->arena;
  tile t = {a, .is_result = NEW_ARRAY(a, bool, em->kernel->register_count), .is_plain = true};
  statement_visit(body, survey, &t);
  if (!t.is_plain)
    return;
  indexed_factor *all = NEW_ARRAY(a, indexed_factor, t.element_count);
  lifetime *groups = NULL;
  int group_count = 0;
  for (int i = 0; i < t.element_count; i++) {
    if (all[i].group)
      continue;
    lifetime group = form_group(&t, all, t.elements[i].factor->args[0]);
    if (!group.factor)
      return;
    PUSH(a, groups, group_count, group);
  }
  int most_groups = 0;
  for (int n = 0; n < t.statement_count; n++) {
    int alive = alive_at(groups, group_count, n);
    if (!target_indexes_rows(where, alive, t.result_count + alive_at(t.vectors, t.vector_count, n)))
      return;
    most_groups = (int)max64(most_groups, alive);
  }
  if (most_groups)
    em->machine->backend->make_room_for_groups(em, most_groups);
  loop->indexed = all;
  loop->indexed_count = t.element_count;
}

LLVMValueRef emit_indexed_sum(emitter *em, const expr *sum) {
  const open_loop *loop = em->at.loop;
  for (int i = 0; loop && adds_product(sum) && i < 2 * loop->indexed_count; i++) {
    const indexed_factor *f = &loop->indexed[i / 2];
    if (!expr_equal(f->factor, sum->args[1]->args[i % 2]))
      continue;
    LLVMValueRef so_far = emit_expr(em, sum->args[0]), group = emit_expr(em, f->group);
    LLVMValueRef other = emit_expr(em, sum->args[1]->args[1 - i % 2]);
    LLVMValueRef own = em->machine->backend->add_indexed(em, so_far, other, group, f->lane);
    return own ? own
               : multiply_add(em, other, broadcast_lane(em, group, f->lane, sum->lanes), so_far);
  }
  return NULL;
}
