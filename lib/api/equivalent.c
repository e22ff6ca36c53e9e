/* ts_program_equivalent: asks the verifier, and hands its verdict and witness to the caller. */
#include "base/sized.h"
#include "ir/builder.h"
#include "superopt/verify.h"

#include <stdio.h>
#include <string.h>

typedef struct question {
  const ts_program *first, *second;
  uint64_t seed;
  void *const *inputs;
  ts_equivalence *result;
} question;

static void answer(arena *a, void *data) {
  const question *q = data;
  if (!q->first || !q->second || !q->result)
    arena_fail(a, TS_ERROR_INVALID, "ts_program_equivalent: an argument is null");
  if (q->first->family || q->second->family)
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "a program with ranges cannot be verified; import it at one size");
  pairing both = pair_programs(a, q->first->program, q->second->program);
  finding found = verify_programs(a, &both, q->seed);
  const witness *w = &found.witness;
  ts_equivalence result = {
      TS_EQUIVALENCE_SIZE, found.verdict, w->offset, {w->values[0], w->values[1]}, w->output};
  (void)snprintf(result.reason, sizeof result.reason, "%s", found.reason);
  ts_error error = {0};
  if (sized_write(q->result, SIZED(ts_equivalence), &result, &error) != TS_OK)
    arena_raise(a, &error);
  for (int i = 0; q->inputs && w->output >= 0 && i < both.inputs.count; i++)
    if (q->inputs[i])
      memcpy(q->inputs[i], w->inputs[i], (size_t)tensor_bytes(port_tensor(&both, &both.inputs, i)));
}

ts_status ts_program_equivalent(const ts_program *first, const ts_program *second, uint64_t seed,
                                void *const *inputs, ts_equivalence *result, ts_error *error) {
  return arena_try_apart(answer, &(question){first, second, seed, inputs, result}, error);
}
