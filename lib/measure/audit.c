/* Checks a reference against the interpreter, on a bounded amount of work. */
#include "measure/audit.h"

#include "base/random.h"
#include "ir/interpret.h"
#include "ir/scalar.h"

#include <inttypes.h>
#include <math.h>

/* In nodes of an expression, each of which takes the interpreter a few nanoseconds. The second is
 * what may be spent on the one element that is checked when not even that fits in the first. */
#define USUAL_WORK 4e6
#define MOST_WORK 4e8
/* What it costs the sampler to remember an element, in the same unit. */
enum { ELEMENT_WORK = 40 };

typedef struct costs {
  double *of_element; /* for each tensor, with all that the element depends on */
  double of_program;
  double loaded; /* a running sum over loads */
} costs;

static void add_load(const expr *node, void *data) {
  costs *c = data;
  if (node->op == OP_LOAD)
    c->loaded += c->of_element[node->id];
}

static costs estimate_costs(arena *a, const program *p) {
  costs c = {NEW_ARRAY(a, double, p->tensor_count)};
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    double terms = (double)shape_elements(&s->reduction), own = ELEMENT_WORK;
    c.loaded = 0;
    for (int i = 0; i < s->width; i++) {
      own += terms * s->values[i]->size;
      expr_visit(s->values[i], add_load, &c);
    }
    c.of_program += own * (double)shape_elements(&s->space);
    /* The sampler computes nothing twice. */
    for (int i = 0; i < s->width; i++)
      c.of_element[s->results[i]] = fmin(own + terms * c.loaded, c.of_program);
  }
  return c;
}

static int64_t affordable_elements(const costs *c, const program *p, int output) {
  int64_t all = shape_elements(&p->tensors[output].shape);
  double each = c->of_element[output] * p->output_count;
  if (c->of_program <= USUAL_WORK)
    return all;
  if (each > MOST_WORK)
    return 0;
  return (int64_t)fmin((double)all, fmax(USUAL_WORK / each, 1));
}

/* The bits of `corner` choose the end of each dimension. */
static int64_t corner_offset(const shape *s, uint64_t corner) {
  int64_t offset = 0;
  for (int d = 0; d < s->rank; d++)
    offset = offset * s->extents[d] + (corner >> d & 1 ? s->extents[d] - 1 : 0);
  return offset;
}

/* Corners, from the last, take turns with random elements until there are no more of them. */
static int64_t choose_offset(const shape *s, int64_t turn, random_state *r) {
  int64_t corners = (int64_t)1 << s->rank;
  if (turn % 2 == 0 && turn / 2 < corners)
    return corner_offset(s, (uint64_t)(corners - 1 - turn / 2));
  return random_below(r, shape_elements(s));
}

typedef struct audit {
  const program *program;
  void *const *buffers;
  const expectation *expected;
  random_state random;
} audit;

static void check_element(arena *a, const audit *job, sampler *s, int output, int64_t offset) {
  const tensor *t = &job->program->tensors[output];
  uint64_t element = 0;
  sampler_evaluate(s, output, offset, &element);
  if (!expectation_accepts(&job->expected[output], offset, &element))
    arena_fail(a, TS_ERROR_INTERNAL,
               "the kernel's reference gives %.9g at offset %" PRId64 " of \"%s\", and the "
               "interpreter gives %.9g; please report this fault in tensorsched",
               scalar_to_double(t->type, scalar_load(t->type, job->buffers[output], offset)),
               offset, t->name, scalar_to_double(t->type, scalar_load(t->type, &element, 0)));
}

void audit_reference(arena *a, const program *p, void *const *buffers, const expectation *expected,
                     uint64_t seed) {
  audit job = {p, buffers, expected, {seed}};
  costs c = estimate_costs(a, p);
  sampler *s = sampler_create(a, p, buffers);
  for (int i = 0; i < p->output_count; i++) {
    const shape *extents = &p->tensors[p->outputs[i]].shape;
    int64_t count = affordable_elements(&c, p, p->outputs[i]);
    bool whole = count == shape_elements(extents);
    for (int64_t turn = 0; turn < count; turn++)
      check_element(a, &job, s, p->outputs[i],
                    whole ? turn : choose_offset(extents, turn, &job.random));
  }
}
