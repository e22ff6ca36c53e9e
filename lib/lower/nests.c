/* Builds each stage's loops around its formula, and puts the stages in their places. */
#include "lower/nests.h"

#include "ir/facts.h"
#include "lower/passes.h"

static int new_register(const nests *all) { return all->kernel->register_count++; }

static const expr *result_offset(arena *a, const nests *all, const nest *n, int i) {
  return element_offset(a, all, n->stage->definition.results[i], n->axes);
}

static const expr *read_result(arena *a, const nests *all, const nest *n, int i) {
  return expr_read(a, n->values[i]->type, 1, all->buffer[n->stage->definition.results[i]],
                   result_offset(a, all, n, i), NULL);
}

static const statement *write_results(arena *a, const nests *all, const nest *n,
                                      const expr *const *values) {
  const stage *definition = &n->stage->definition;
  const statement *writes[MAX_TUPLE];
  for (int i = 0; i < definition->width; i++)
    writes[i] = statement_write(a, all->buffer[definition->results[i]], result_offset(a, all, n, i),
                                values[i], NULL);
  return statement_block(a, definition->width, writes);
}

/* The old results and the new terms go through registers, as each result may depend on all. */
static const statement *merge_tuple(arena *a, const nests *all, const nest *n,
                                    const expr *const *terms) {
  int width = n->stage->definition.width, count = 0;
  const statement *steps[2 * MAX_TUPLE + 1];
  const expr *operands[2 * MAX_TUPLE], *merged[MAX_TUPLE];
  for (; count < 2 * width; count++) {
    const expr *value = count < width ? read_result(a, all, n, count) : terms[count - width];
    steps[count] = statement_set(a, new_register(all), value);
    operands[count] = expr_register(a, value->type, 1, steps[count]->id);
  }
  for (int i = 0; i < width; i++)
    merged[i] = expr_substitute(a, n->stage->definition.combiner->merge[i], count, operands);
  steps[count++] = write_results(a, all, n, merged);
  return statement_block(a, count, steps);
}

static const statement *innermost(arena *a, const nests *all, const nest *n) {
  const scheduled_stage *st = n->stage;
  const facts *known = n->known;
  for (int i = 0; i < n->constraint_count; i++)
    known =
        assume(a, known, expr_by(a, OP_LT, n->constraints[i].value, n->constraints[i].limit), true);
  const expr *values[MAX_TUPLE] = {0};
  for (int i = 0; i < st->definition.width; i++)
    values[i] = lower_loads(a, all, known, n->values[i]);
  if (!st->definition.combiner)
    return write_results(a, all, n, values);

  opcode fold = stage_fold_operation(&st->definition);
  if (fold == OP_COUNT)
    return merge_tuple(a, all, n, values);
  const loop *last = loop_at(n, st->depth - 1);
  if (last->reduces && last->mark == MARK_VECTOR)
    values[0] = expr_make(a, OP_FOLD_LANES, n->values[0]->type, 1, fold, 1, values);
  values[0] = expr_binary(a, fold, read_result(a, all, n, 0), values[0]);
  return write_results(a, all, n, values);
}

/* What the constraints ask of one loop. */
typedef struct limits {
  const expr *extent;
  const expr *guard; /* for what no extent can express; or null */
} limits;

/* A constraint limits each loop that it depends on, with the loops inside at their least. So the
 * last of them enforces it, and the others skip tiles that would be empty. */
static void apply_constraint(arena *a, const nest *n, constraint c, int variable, limits *l) {
  linear sum = linear_of(a, c.value), room = {.constant = c.limit - sum.constant};
  bool involved = variable < n->first_variable;
  for (int i = 0; i < sum.count; i++) {
    term t = sum.terms[i];
    involved |= t.atom->last_variable == variable;
    if (t.atom->last_variable > variable)
      room.constant -= linear_bounds(a, n->known, &(linear){&t, 1, 0}).low;
    else
      linear_add_expr(a, &room, t.atom, -t.scale);
  }
  int64_t stride;
  if (involved && linear_stride(&room, variable, &stride) && stride < 0) {
    linear_add_expr(a, &room, expr_axis(a, variable), -stride);
    room.constant += -stride - 1;
    const expr *fitting = expr_by(a, OP_FLOOR_DIV, linear_expr(a, &room), -stride);
    l->extent = expr_binary(a, OP_MIN, l->extent, fitting);
  } else if (involved) {
    l->guard =
        expr_both(a, l->guard, expr_binary(a, OP_LT, expr_index(a, 0), linear_expr(a, &room)));
  }
}

/* Depth -1 stands for the whole nest, of whose variables none is bound yet. */
static limits limits_at(arena *a, const nest *n, int depth) {
  limits l = {expr_index(a, depth < 0 ? 1 : n->extents[depth]), NULL};
  for (int i = 0; i < n->constraint_count; i++)
    apply_constraint(a, n, n->constraints[i], n->first_variable + depth, &l);
  return l;
}

/* A phase has a constant number of tasks, and only a serial loop can afford a test in it. */
static void apply_stops(arena *a, const nests *all, const nest *n, int depth, loop_mark mark,
                        limits *l) {
  int variable = n->first_variable + depth;
  for (const stop *s = n->stops; s < n->stops + n->stop_count; s++) {
    limits stopped = *l;
    int64_t step = stop_step(all, n, s, depth);
    if (step)
      apply_constraint(a, n, s->constraint, variable, &stopped);
    if (step > 1 && stopped.extent != l->extent) {
      const expr *steps =
          expr_by(a, OP_FLOOR_DIV, expr_by(a, OP_ADD, stopped.extent->args[1], step - 1), step);
      stopped.extent = expr_binary(a, OP_MIN, l->extent, expr_by(a, OP_MUL, steps, step));
    }
    if (mark == MARK_PARALLEL && stopped.extent != l->extent)
      stopped.guard = expr_both(
          a, stopped.guard, expr_binary(a, OP_LT, expr_axis(a, variable), stopped.extent->args[1]));
    l->extent = mark == MARK_PARALLEL ? l->extent : stopped.extent;
    l->guard = mark == MARK_PARALLEL || mark == MARK_NONE ? stopped.guard : l->guard;
  }
}

static const statement *wrap_loop(arena *a, const nests *all, const nest *n, int depth,
                                  loop_mark mark, const statement *body) {
  static const loop_kind kinds[] = {
      [MARK_NONE] = LOOP_SERIAL,     [MARK_VECTOR] = LOOP_VECTOR,
      [MARK_UNROLL] = LOOP_UNROLLED, [MARK_INTRINSIC] = LOOP_INTRINSIC,
      [MARK_THREADS] = LOOP_THREADS, [MARK_MMA] = LOOP_MMA,
      [MARK_WGMMA] = LOOP_WGMMA,     [MARK_PIPELINE] = LOOP_SERIAL};
  limits l = limits_at(a, n, depth);
  apply_stops(a, all, n, depth, mark, &l);
  body = statement_guarded(a, l.guard, body);
  /* A parallel loop becomes the phase. It is outermost, so its extent is a constant. */
  if (mark == MARK_PARALLEL)
    return body;
  if (mark == MARK_UNROLL && n->extents[depth] > MAX_UNROLL)
    arena_fail(a, TS_ERROR_INVALID, "loop l%d of t%d is too long to unroll: %lld is over %d",
               n->stage->nest[depth], stage_name(n->stage), (long long)n->extents[depth],
               MAX_UNROLL);
  statement built = *statement_loop(a, kinds[mark], n->first_variable + depth, l.extent, body);
  built.intrinsic = mark == MARK_INTRINSIC ? n->stage->intrinsic->number : 0;
  built.bound = mark == MARK_THREADS ? bound_of(n, depth) : built.bound;
  return COPY_ARRAY(a, statement, &built, 1);
}

static const statement *build_nest(arena *a, const nests *all, const nest *n);

/* The loop at that depth, with the stages that are computed at it before its body. */
static const statement *loop_with_guests(arena *a, const nests *all, const nest *host, int depth,
                                         const statement *body) {
  const loop *l = loop_at(host, depth);
  const nest **ahead = NULL;
  const statement *making = statement_nothing();
  int count = 0;
  for (const nest *guest = host; guest-- != all->nests;) {
    place where = guest->stage->place;
    if (where.stage != stage_name(host->stage) || where.loop != host->stage->nest[depth])
      continue;
    const statement *own = build_nest(a, all, guest);
    if (l->mark == MARK_PIPELINE) {
      making = STATEMENTS(a, own, making);
      PUSH(a, ahead, count, guest);
    } else {
      body = guest_life(a, all, guest, own, body);
    }
  }
  body = wrap_loop(a, all, host, depth, l->mark, body);
  if (!count || body->kind != STATEMENT_LOOP)
    return body;
  if (loop_at(host, host->stage->depth - 1)->mark == MARK_WGMMA)
    return pipelined_by_engine(a, all, host, body, l->stages, count, ahead);
  return pipelined(a, all, body, l->stages, count, ahead,
                   statement_guarded(a, limits_at(a, host, depth).guard, making));
}

/* Sets the results to the identity, over the space loops from this depth inwards. */
static const statement *initialise(arena *a, const nests *all, const nest *n, int from) {
  const statement *body = write_results(a, all, n, n->stage->definition.combiner->identity);
  loop_mark instead = MARK_VECTOR; /* of an intrinsic's innermost space loop */
  body = enter_threads(a, all, n, n->stage->depth, body);
  for (int depth = n->stage->depth - 1; depth >= from; depth--) {
    loop_mark mark = loop_at(n, depth)->mark;
    if (!loop_at(n, depth)->reduces) {
      mark = mark == MARK_INTRINSIC                   ? instead
             : mark == MARK_MMA || mark == MARK_WGMMA ? MARK_UNROLL
                                                      : mark;
      body = wrap_loop(a, all, n, depth, mark, body);
      instead = MARK_NONE;
    } else if (mark == MARK_THREADS) { /* the first of those that fold together has the result */
      const expr *lane =
          expr_by(a, OP_FLOOR_MOD, expr_axis(a, THREAD_VARIABLE), bound_of(n, depth).width);
      body = statement_guarded(a, expr_by(a, OP_LT, lane, 1), body);
    }
    body = enter_threads(a, all, n, depth, body);
  }
  return body;
}

static const statement *build_nest(arena *a, const nests *all, const nest *n) {
  if (nest_is_empty(n))
    return statement_nothing();
  /* An intrinsic's loops stay together, so they count as a reduction. */
  int first_reduction = 0;
  while (first_reduction < n->stage->depth && !loop_at(n, first_reduction)->reduces &&
         loop_at(n, first_reduction)->mark != MARK_INTRINSIC)
    first_reduction++;

  const statement *body = nest_is_idle(n) ? statement_nothing() : innermost(a, all, n);
  body = enter_threads(a, all, n, n->stage->depth, body);
  for (int depth = n->stage->depth - 1; depth >= 0; depth--) {
    if (depth == prefetch_depth(n) && !nest_is_idle(n) && !all->on_gpu)
      body = STATEMENTS(a, prefetch_hints(a, all, n), body);
    body = enter_threads(a, all, n, depth, loop_with_guests(a, all, n, depth, body));
    if (depth == first_reduction && n->stage->definition.combiner)
      body = STATEMENTS(a, initialise(a, all, n, depth), body);
  }
  return statement_guarded(a, limits_at(a, n, -1).guard, body);
}

static phase build_phase(arena *a, const nests *all, const nest *n) {
  phase p = {n->first_variable - 1, 1, build_nest(a, all, n), block_threads(all, n)};
  if (n->stage->depth && loop_at(n, 0)->mark == MARK_PARALLEL) {
    p.variable = n->first_variable;
    p.tasks = bounds(a, NULL, limits_at(a, n, 0).extent).high;
  }
  return p;
}

loop_kernel *build_loop_nests(arena *a, const schedule *s, const trimming *trimmed, bool on_gpu) {
  nests all = {s,
               NEW_ARRAY(a, nest, s->stage_count),
               NEW_ARRAY(a, nest *, s->tensor_count),
               .kernel = NEW(a, loop_kernel),
               trimmed,
               .on_gpu = on_gpu};
  if (on_gpu) {
    binding thread = {expr_make(a, OP_THREAD, TS_I64, 1, 0, 0, NULL), MAX_BLOCK_THREADS - 1};
    PUSH(a, all.kernel->bindings, all.kernel->binding_count, thread);
    all.kernel->variable_count = 1;
  }
  if (trimmed)
    declare_bindings(a, &all);
  all.kernel->intrinsics = s->intrinsics;
  /* Readers come first, since they decide what their producers compute. */
  for (int i = s->stage_count - 1; i >= 0; i--) {
    nest *n = &all.nests[i];
    n->stage = s->stages[i];
    n->known = assume_bindings(a, all.kernel);
    for (int r = 0; r < n->stage->definition.width; r++)
      all.producer[n->stage->definition.results[r]] = n;
    infer_region(a, &all, n);
    assign_variables(a, &all, n);
    check_marks_fit(a, &all, n);
    if (trimmed)
      find_stops(a, &all, n);
  }
  declare_buffers(a, &all);
  if (trimmed)
    define_bindings(a, &all);
  for (const nest *n = all.nests; n < all.nests + s->stage_count; n++)
    if (n->stage->place.stage == AT_ROOT && !nest_is_empty(n))
      PUSH(a, all.kernel->phases, all.kernel->phase_count, build_phase(a, &all, n));
  return all.kernel;
}
