/* Spreads trials over a pool of runners, and tries again what a runner's failure cut short. */
#include "measure/dispatch.h"

#include "base/clock.h"
#include "measure/trial.h"

/* A trial that runners keep failing at is given up: after the first count if no other runner is at
 * hand, and after the second in any case. */
enum { LEAST_FAILURES = 2, MOST_FAILURES = 3 };

/* Candidates that run in turn on one runner. One that is yet to be judged is TS_CANCELLED. */
typedef struct heat {
  candidate *candidates;
  int count;
  bool *failed_on; /* for each runner */
  bool in_flight;
} heat;

typedef struct flight {
  heat *heat;
  candidate *candidate;
  run_exchange exchange;
  double start;
} flight;

typedef struct dispatch {
  arena *arena;
  const reference *reference;
  runner_pool *pool;
  bool timed;
  const candidate *candidates;
  int *failures; /* for each candidate */
  heat *heats;
  int heat_count;
  flight *flights; /* for each runner */
} dispatch;

static candidate *next_of(const heat *h) {
  for (candidate *c = h->candidates; c < h->candidates + h->count; c++)
    if (c->measurement.outcome == TS_CANCELLED)
      return c;
  return NULL;
}

static bool is_unfinished(const dispatch *d) {
  for (int i = 0; i < d->heat_count; i++)
    if (next_of(&d->heats[i]))
      return true;
  return false;
}

/* One that is restarting does not count, since it may never come back. */
static bool has_fresh_runner(const dispatch *d, const heat *h) {
  for (int i = 0; i < d->pool->count; i++) {
    const pool_member *m = &d->pool->members[i];
    if (!h->failed_on[i] && (m->times || !d->timed) &&
        (m->state == MEMBER_IDLE || m->state == MEMBER_WORKING))
      return true;
  }
  return false;
}

/* ---- Taking off ---- */

static bool find_heat(void *data, const pool_member *m) {
  dispatch *d = data;
  ptrdiff_t runner = m - d->pool->members;
  for (heat *h = d->heats; h < d->heats + d->heat_count; h++)
    if (!h->in_flight && next_of(h) && (!h->failed_on[runner] || !has_fresh_runner(d, h))) {
      d->flights[runner].heat = h;
      return true;
    }
  return false;
}

static void take_off(dispatch *d, pool_member *m) {
  flight *f = &d->flights[m - d->pool->members];
  candidate *c = f->candidate = next_of(f->heat);
  f->heat->in_flight = true;
  f->start = clock_seconds();
  f->exchange = trial_exchange(d->reference, c, d->timed, member_slowness(m));
  runner_submit(d->arena, m->process, &f->exchange);
}

/* ---- Landing ---- */

/* A runner reports a kernel's crash itself, so a runner that just dies is a lost device. */
static void note_failure(dispatch *d, flight *f, ts_measurement end) {
  f->heat->failed_on[f - d->flights] = true;
  int failures = ++d->failures[f->candidate - d->candidates];
  if (failures < (has_fresh_runner(d, f->heat) ? MOST_FAILURES : LEAST_FAILURES))
    return;
  f->candidate->measurement = end;
  if (end.outcome != TS_TIMED_OUT)
    f->candidate->measurement.outcome = TS_DEVICE_LOST;
}

/* The rest of the heat may go to another runner, whose times do not compare with these. */
static void forget_times(const heat *h) {
  for (candidate *c = h->candidates; c < h->candidates + h->count; c++)
    if (c->measurement.outcome == TS_MEASURED)
      c->measurement = measurement_of(TS_CANCELLED, NULL);
}

static void blame_others(dispatch *d, const heat *h, const pool_member *m) {
  for (int i = 0; i < h->count; i++)
    if (h->candidates[i].measurement.outcome != TS_MEASURED)
      return;
  for (int i = 0; i < d->pool->count; i++)
    if (h->failed_on[i] && &d->pool->members[i] != m)
      pool_blame(d->arena, d->pool, &d->pool->members[i]);
}

static void land(dispatch *d, pool_member *m) {
  flight *f = &d->flights[m - d->pool->members];
  if (!runner_collect(d->arena, m->process, &f->exchange))
    return;
  const ts_measurement *end = &f->exchange.end;
  f->candidate->trial_seconds += clock_seconds() - f->start;
  f->heat->in_flight = false;
  pool_return(d->arena, d->pool, m, end);
  if (end->outcome == TS_MEASURED)
    f->candidate->measurement = f->exchange.verdict;
  else if (end->outcome != TS_CANCELLED)
    note_failure(d, f, *end);

  if (!next_of(f->heat)) {
    blame_others(d, f->heat, m);
  } else if (m->state == MEMBER_IDLE) {
    m->state = MEMBER_WORKING;
    take_off(d, m);
  } else {
    forget_times(f->heat);
  }
}

void dispatch_trials(arena *a, const reference *r, candidate *candidates, int count, bool timed,
                     bool together) {
  runner_pool *pool = r->judge->options.runners;
  dispatch d = {a,
                r,
                pool,
                timed,
                candidates,
                NEW_ARRAY(a, int, count),
                .flights = NEW_ARRAY(a, flight, pool->count)};
  for (int first = 0, size = together ? count : 1; first < count; first += size)
    PUSH(a, d.heats, d.heat_count,
         (heat){candidates + first, size, NEW_ARRAY(a, bool, pool->count)});
  pool_enter(pool, &r->judge->options.helpers);
  while (is_unfinished(&d) && pool_goes_on(pool, timed)) {
    pool_member *m = pool_take(a, pool, timed, find_heat, &d);
    if (m)
      take_off(&d, m);
    else if ((m = pool_await(a, pool)))
      land(&d, m);
  }
  pool_leave(a, pool);
}
