/* Checks and times calls in this process that compute one program, in turns. */
#include "measure/rival.h"

#include "base/median.h"
#include "measure/operands.h"
#include "measure/reference.h"

enum { ROUNDS = 10 };

const kernel_data *rivals_kernel(const reference *r) { return &r->kernel; }

static void check(arena *a, const kernel_data *k, contender *c) {
  const char *fault = operands_fault(a, k, c->buffers);
  if (fault)
    c->measurement = measurement_of(TS_WRONG_RESULT, fault);
}

/* Each turn starts from poison, so that a call which only works once is found out. */
static void take_turn(arena *a, const kernel_data *k, contender *c, double **samples) {
  for (int i = 0; i < k->count; i++)
    if (k->values[i].kind == VALUE_OUTPUT)
      expectation_poison(&k->expected[i], c->buffers[i]->data);
  c->call.run(c->call.data);
  check(a, k, c);
  if (c->measurement.outcome != TS_MEASURED)
    return;
  ts_measurement turn = sample_call(a, &c->call, 0);
  for (uint32_t i = 0; i < turn.sample_count; i++)
    PUSH(a, *samples, c->measurement.sample_count, turn.samples[i]);
  sort_samples(*samples, (int)c->measurement.sample_count);
  c->measurement.samples = *samples;
  check(a, k, c);
}

void rivals_compare(arena *a, const kernel_data *k, contender *contenders, int count) {
  double **samples = NEW_ARRAY(a, double *, count);
  for (int i = 0; i < count; i++)
    contenders[i].measurement = measurement_of(TS_MEASURED, NULL);
  for (int round = 0; round < ROUNDS; round++)
    for (int i = 0; i < count; i++) {
      int whose = (round + i) % count;
      if (contenders[whose].measurement.outcome == TS_MEASURED)
        take_turn(a, k, &contenders[whose], &samples[whose]);
    }
}
