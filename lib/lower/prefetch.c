/* Spreads the fetching of what a loop's next iteration reads evenly over the current one.
 *
 * A block of weights that comes from memory is first read far faster than memory delivers, and then
 * reused from the cache while memory idles. Fetching the next block throughout hides that wait. */
#include "base/integer.h"
#include "ir/facts.h"
#include "lower/nests.h"
#include "target/target.h"

enum { MAX_HINTS = 8 };

int prefetch_depth(const nest *n) {
  int depth = n->stage->depth - 1;
  while (depth >= 0 && loop_at(n, depth)->mark != MARK_NONE)
    depth--;
  return depth;
}

/* Numbers the passes through the hints' place, from the start of one iteration. */
typedef struct ticks {
  linear number;
  int64_t count;
} ticks;

static ticks count_ticks(arena *a, const nests *all, const nest *n, int ahead) {
  ticks t = {.count = 1};
  for (int depth = prefetch_depth(n); n->first_variable + depth > ahead; depth--) {
    if (depth < 0) {
      place where = n->stage->place;
      n = all->producer[where.stage];
      depth = stage_position(n->stage, where.loop) + 1;
    } else if (t.count <= MAX_ELEMENTS / n->extents[depth]) {
      linear_add_expr(a, &t.number, expr_axis(a, n->first_variable + depth), t.count);
      t.count *= n->extents[depth];
    }
  }
  return t;
}

typedef struct finding {
  int tensor;
  const expr *load;
} finding;

static void find_load(const expr *e, void *data) {
  finding *f = data;
  if (!f->load && e->op == OP_LOAD && e->id == f->tensor)
    f->load = e;
}

static const statement *hints_for(arena *a, const nests *all, const nest *n, prefetch wanted) {
  finding found = {wanted.tensor, NULL};
  for (int i = 0; i < n->stage->definition.width; i++)
    expr_visit(n->values[i], find_load, &found);
  /* A producer that runs in the loops has not yet made the next block. */
  const nest *producer = all->producer[wanted.tensor];
  if (!found.load || (producer && producer->stage->place.stage != AT_ROOT))
    return statement_nothing();

  /* The block is the range that the inner variables sweep. The next one is taken to follow it. */
  int ahead = (int)min64(place_variable(all, wanted.ahead), n->first_variable + prefetch_depth(n));
  const expr *offset = element_offset(a, all, wanted.tensor, found.load->args);
  linear sum = linear_of(a, simplify(a, n->known, offset));
  linear next = {.constant = sum.constant}, swept = {0};
  for (int i = 0; i < sum.count; i++) {
    term t = sum.terms[i];
    linear_add_expr(a, t.atom->last_variable > ahead || t.atom->reads ? &swept : &next, t.atom,
                    t.scale);
  }
  interval block = linear_bounds(a, n->known, &swept);
  if (!interval_is_small(block))
    return statement_nothing();
  ticks t = count_ticks(a, all, n, ahead);
  int64_t line = LINE_BYTES / (int64_t)ts_type_size(found.load->type);
  int64_t step = min64(ceil_div(block.high - block.low + 1, t.count), MAX_HINTS * line);
  next.constant += block.high + 1;
  linear_add(a, &next, &t.number, step);

  const statement *hints[MAX_HINTS];
  int count = (int)ceil_div(step, line);
  for (int i = 0; i < count; i++, next.constant += line)
    hints[i] = statement_prefetch(a, all->buffer[wanted.tensor], linear_expr(a, &next));
  return statement_block(a, count, hints);
}

const statement *prefetch_hints(arena *a, const nests *all, const nest *n) {
  int count = n->stage->prefetch_count;
  const statement **hints = NEW_ARRAY(a, const statement *, count);
  for (int i = 0; i < count; i++)
    hints[i] = hints_for(a, all, n, n->stage->prefetches[i]);
  return statement_block(a, count, hints);
}
