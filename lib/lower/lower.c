/* Lowers a program under a schedule to the explicit loop IR. */
#include "lower/lower.h"

#include "lower/passes.h"
#include "schedule/trace.h"

static const struct pass {
  const char *name;
  pass_function *run;
  enum { ALL, CPUS, GPUS } machines;
} lowering[] = {
    {"map threads", map_threads, GPUS},
    {"simplify", simplify_statement},
    {"separate branches", separate_branches},
    {"separate full tiles", separate_full_tiles, CPUS},
    {"unroll", unroll_loops},
    {"tensorize", call_intrinsics},
    {"vectorize", vectorize_loops},
    {"promote accumulators", promote_accumulators},
    {"plan scratch memory", plan_scratch},
    {"settle barriers", settle_barriers, GPUS},
    {"narrow indices", narrow_indices, GPUS},
};

/* The first of those, which a CPU's outline goes through. */
enum { OUTLINE_PASSES = 3 };

static void finish_step(arena *a, const loop_kernel *k, const char *name, writer *dump) {
  if (dump) {
    write_format(dump, "# %s\n", name);
    loop_kernel_print(dump, k);
  }
  loop_kernel_validate(a, k);
}

static const loop_kernel *run_passes(arena *a, const program *p, const char *trace, const target *t,
                                     const trimming *trimmed, int count, writer *dump) {
  schedule *s = trace ? trace_replay(a, p, trace, t->intrinsics) : schedule_create(a, p, NULL);
  schedule_shrink(s, LONGEST_VECTOR_BYTES / t->vector_bytes);
  loop_kernel *k = build_loop_nests(a, s, trimmed, target_is_gpu(t));
  plan_shared(a, k);
  finish_step(a, k, "build loop nests", dump);
  for (const struct pass *pass = lowering; pass < lowering + count; pass++) {
    if (pass->machines == (target_is_gpu(t) ? CPUS : GPUS))
      continue;
    for (phase *ph = k->phases; ph < k->phases + k->phase_count; ph++) {
      const facts *known =
          assume_range(a, assume_bindings(a, k), expr_axis(a, ph->variable), 0, ph->tasks - 1);
      if (ph->threads)
        known = assume_range(a, known, expr_axis(a, THREAD_VARIABLE), 0, ph->threads - 1);
      ph->body = pass->run(a, ph->body, &(scope){k, t, known, ph->variable, ph->threads});
    }
    finish_step(a, k, pass->name, dump);
  }
  return k;
}

const loop_kernel *lower_outline(arena *a, const program *p, const char *trace, const target *t) {
  return run_passes(a, p, trace, t, NULL, target_is_gpu(t) ? 0 : OUTLINE_PASSES, NULL);
}

const loop_kernel *lower(arena *a, const program *p, const char *trace, const target *t,
                         writer *dump) {
  return run_passes(a, p, trace, t, NULL, COUNT_OF(lowering), dump);
}

const loop_kernel *lower_trimmed(arena *a, const program *p, const char *trace, const target *t,
                                 const trimming *trimmed) {
  return run_passes(a, p, trace, t, trimmed, COUNT_OF(lowering), NULL);
}
