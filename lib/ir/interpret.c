/* Evaluates a program's formulas as written: whole tensors in order, or single elements on demand.
 */
#include "ir/interpret.h"

#include "base/random.h"
#include "ir/scalar.h"

#include <inttypes.h>

typedef struct evaluator {
  arena *arena;
  const program *program;
  const void **elements; /* for each tensor; where one is null, the sampler is asked */
  sampler *sampler;
  /* Counts the loads that the sampler could not yet answer. What is computed from one is void. */
  int64_t misses;
} evaluator;

static scalar recall(sampler *s, int tensor, int64_t offset);
static scalar evaluate_operation(evaluator *v, const expr *e, const scalar *variables);

/* Most nodes are leaves, so they cost no call. */
static inline scalar evaluate(evaluator *v, const expr *e, const scalar *variables) {
  if (e->op == OP_VARIABLE)
    return variables[e->id];
  return e->op == OP_CONSTANT ? scalar_of(e) : evaluate_operation(v, e, variables);
}

static scalar evaluate_load(evaluator *v, const expr *e, const scalar *variables) {
  const tensor *t = &v->program->tensors[e->id];
  int64_t offset = 0, misses = v->misses;
  for (int d = 0; d < e->count; d++) {
    int64_t index = evaluate(v, e->args[d], variables).integer;
    if (v->misses != misses)
      return (scalar){0};
    if (index < 0 || index >= t->shape.extents[d])
      arena_fail(v->arena, TS_ERROR_INTERNAL,
                 "\"%s\" is read at %" PRId64 " in dimension %d, whose extent is %" PRId64, t->name,
                 index, d, t->shape.extents[d]);
    offset = offset * t->shape.extents[d] + index;
  }
  const void *elements = v->elements[e->id];
  return elements ? scalar_load(t->type, elements, offset) : recall(v->sampler, (int)e->id, offset);
}

static scalar evaluate_operation(evaluator *v, const expr *e, const scalar *variables) {
  if (e->op == OP_LOAD)
    return evaluate_load(v, e, variables);
  int64_t misses = v->misses;
  ts_type type = e->args[0]->type;
  scalar x = evaluate(v, e->args[0], variables);
  if (e->count == 2)
    return scalar_binary(e->op, type, x, evaluate(v, e->args[1], variables));
  if (e->op == OP_SELECT)
    return v->misses == misses ? evaluate(v, e->args[x.integer ? 1 : 2], variables) : (scalar){0};
  if (e->op == OP_REINTERPRET)
    return scalar_reinterpret(e->type, type, x);
  return e->op == OP_CAST ? scalar_cast(e->type, type, x) : scalar_unary(e->op, type, x);
}

/* Steps to the next point in row-major order, and from the last back to the first. */
static void advance(const shape *s, scalar *point) {
  for (int d = s->rank - 1; d >= 0 && ++point[d].integer == s->extents[d]; d--)
    point[d].integer = 0;
}

/* `axes` holds a point of the stage's space, and then zeros. */
static void evaluate_point(evaluator *v, const stage *s, scalar *axes, scalar *results) {
  if (!s->combiner) {
    results[0] = evaluate(v, s->values[0], axes);
    return;
  }
  for (int i = 0; i < s->width; i++)
    results[i] = scalar_of(s->combiner->identity[i]);
  for (int64_t terms = shape_elements(&s->reduction); terms > 0; terms--) {
    scalar pair[2 * MAX_TUPLE];
    for (int i = 0; i < s->width; i++) {
      pair[i] = results[i];
      pair[s->width + i] = evaluate(v, s->values[i], axes);
    }
    for (int i = 0; i < s->width; i++)
      results[i] = evaluate(v, s->combiner->merge[i], pair);
    advance(&s->reduction, axes + s->space.rank);
  }
}

/* Knows the elements of inputs and constants, and of nothing else. */
static evaluator evaluator_create(arena *a, const program *p, void *const *buffers) {
  evaluator v = {a, p, NEW_ARRAY(a, const void *, p->tensor_count)};
  for (int i = 0; i < p->tensor_count; i++) {
    const tensor *t = &p->tensors[i];
    if (tensor_is_computed(t))
      continue;
    v.elements[i] = buffers[i] ? buffers[i] : t->data;
    if (!v.elements[i] && tensor_bytes(t))
      arena_fail(a, TS_ERROR_INVALID, "\"%s\" has no buffer to be read from", t->name);
  }
  return v;
}

static void interpret_stage(evaluator *v, const stage *s, void *const *buffers) {
  void *to[MAX_TUPLE];
  for (int i = 0; i < s->width; i++) {
    int id = s->results[i];
    size_t bytes = (size_t)tensor_bytes(&v->program->tensors[id]);
    v->elements[id] = to[i] = buffers[id] ? buffers[id] : arena_alloc(v->arena, bytes, 1);
  }
  scalar axes[MAX_AXES] = {{0}}, results[MAX_TUPLE];
  for (int64_t offset = 0, count = shape_elements(&s->space); offset < count; offset++) {
    evaluate_point(v, s, axes, results);
    for (int i = 0; i < s->width; i++)
      scalar_store(s->values[i]->type, to[i], offset, results[i]);
    advance(&s->space, axes);
  }
}

void interpret(arena *a, const program *p, void *const *buffers) {
  evaluator v = evaluator_create(a, p, buffers);
  for (int i = 0; i < p->stage_count; i++)
    interpret_stage(&v, &p->stages[i], buffers);
}

/* ---- The sampler ----
 * It never recurses from one stage into another, since a chain of stages may be of any length. An
 * attempt at an element notes the elements that it lacks, and is made again once they are known. */

typedef struct place {
  int tensor;
  int64_t offset;
} place;

typedef struct memo_entry {
  uint64_t key; /* 0 in a free slot */
  scalar value;
} memo_entry;

enum { FIRST_MEMO_SLOTS = 1024 };

struct sampler {
  evaluator evaluator;
  const stage **producers; /* for each tensor */
  memo_entry *memo;        /* open addressing over a power of two of slots, at most half full */
  size_t memo_count, memo_slots;
  place *wanted; /* a stack */
  size_t wanted_count, wanted_room;
};

static uint64_t key_of(int tensor, int64_t offset) {
  return (uint64_t)tensor * MAX_ELEMENTS + (uint64_t)offset + 1;
}

/* The key's entry, or the free slot where it belongs. */
static memo_entry *find_slot(const sampler *s, uint64_t key) {
  size_t mask = s->memo_slots - 1, slot = mix64(key) & mask;
  while (s->memo[slot].key && s->memo[slot].key != key)
    slot = (slot + 1) & mask;
  return &s->memo[slot];
}

static void grow_memo(sampler *s) {
  const memo_entry *old = s->memo;
  s->memo = NEW_ARRAY(s->evaluator.arena, memo_entry, 2 * s->memo_slots);
  s->memo_slots *= 2;
  for (size_t i = 0; i < s->memo_slots / 2; i++)
    if (old[i].key)
      *find_slot(s, old[i].key) = old[i];
}

static void remember(sampler *s, uint64_t key, scalar value) {
  if (2 * ++s->memo_count > s->memo_slots)
    grow_memo(s);
  *find_slot(s, key) = (memo_entry){key, value};
}

/* The element if it is known. Otherwise it is wanted, and this is a miss. */
static scalar recall(sampler *s, int tensor, int64_t offset) {
  const memo_entry *entry = find_slot(s, key_of(tensor, offset));
  if (!entry->key) {
    if (s->wanted_count == s->wanted_room)
      PUSH(s->evaluator.arena, s->wanted, s->wanted_room, (place){0});
    s->wanted[s->wanted_count++] = (place){tensor, offset};
    s->evaluator.misses++;
  }
  return entry->value;
}

/* Returns whether the element is now known. */
static bool attempt(sampler *s, place wanted) {
  if (find_slot(s, key_of(wanted.tensor, wanted.offset))->key)
    return true;
  const stage *producer = s->producers[wanted.tensor];
  scalar axes[MAX_AXES] = {{0}}, results[MAX_TUPLE];
  int64_t rest = wanted.offset;
  for (int d = producer->space.rank - 1; d >= 0; d--) {
    axes[d].integer = rest % producer->space.extents[d];
    rest /= producer->space.extents[d];
  }
  s->evaluator.misses = 0;
  evaluate_point(&s->evaluator, producer, axes, results);
  if (s->evaluator.misses)
    return false;
  for (int i = 0; i < producer->width; i++)
    remember(s, key_of(producer->results[i], wanted.offset), results[i]);
  return true;
}

static scalar compute(sampler *s, int tensor, int64_t offset) {
  recall(s, tensor, offset);
  while (s->wanted_count)
    if (attempt(s, s->wanted[s->wanted_count - 1]))
      s->wanted_count--;
  return recall(s, tensor, offset);
}

sampler *sampler_create(arena *a, const program *p, void *const *buffers) {
  sampler *s = NEW(a, sampler);
  s->evaluator = evaluator_create(a, p, buffers);
  s->evaluator.sampler = s;
  s->producers = NEW_ARRAY(a, const stage *, p->tensor_count);
  for (int n = 0; n < p->stage_count; n++)
    for (int i = 0; i < p->stages[n].width; i++)
      s->producers[p->stages[n].results[i]] = &p->stages[n];
  s->memo_slots = FIRST_MEMO_SLOTS;
  s->memo = NEW_ARRAY(a, memo_entry, s->memo_slots);
  return s;
}

void sampler_evaluate(sampler *s, int tensor, int64_t offset, void *element) {
  ts_type type = s->evaluator.program->tensors[tensor].type;
  const void *given = s->evaluator.elements[tensor];
  scalar_store(type, element, 0,
               given ? scalar_load(type, given, offset) : compute(s, tensor, offset));
}
