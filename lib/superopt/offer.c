/* Takes each piece of a model to the superoptimiser, and offers what it finds. */
#include "superopt/offer.h"

#include "base/clock.h"
#include "base/key_set.h"
#include "graph/orchestrate.h"
#include "runtime/executor.h"
#include "search/budget.h"
#include "superopt/offering.h"

#include <math.h>

static const double TIME_SHARE = 0.1, MOST_SECONDS = 10;
/* A piece must save this much more than a smaller one with the same end. */
static const double WORTH_GROWING = 1.2;

typedef struct searched {
  const program *program;
  discoveries found;
} searched;

typedef struct campaign {
  offering offering;
  const superopt_options *options;
  const tuning_request *request;
  arena *resources; /* of the threads and the database, once a piece needs them */
  discoverer discoverer;
  key_set hashes;
  searched *pieces; /* one for each of those */
  int piece_count;
} campaign;

/* Routes can be found again, so they are not worth a long wait for another process's lock. */
static bool always(void *unused) {
  (void)unused;
  return true;
}

static void equip(campaign *c) {
  const tuning_request *r = c->request;
  const ts_executor *executor = executor_start(c->resources, 0);
  c->discoverer =
      (discoverer){&r->target,
                   {c->options->exhaustive, c->options->deadline, executor},
                   r->database ? records_open(c->resources, r->database, RECORDS_CREATE) : NULL,
                   r->seed};
  if (r->database)
    records_set_haste(c->discoverer.database, always, NULL);
}

static discoveries search_piece(campaign *c, const piece *p) {
  arena *a = c->offering.arena, *scratch = arena_child(a);
  const program *cut = cut_piece(scratch, c->offering.cutter, p).program;
  int number = key_set_add(&c->hashes, &(uint64_t){program_hash(cut)});
  if (number == c->piece_count) {
    const planned_kernel *kept = offering_piece(&c->offering, p);
    if (!number)
      equip(c);
    discoveries found = discover(a, lift_program(a, kept->program), &c->discoverer);
    PUSH(a, c->pieces, c->piece_count, (searched){kept->program, found});
    if (c->options->report)
      c->options->report(c->options->user, kept, &found);
  }
  bool is_same = program_same_structure(cut, c->pieces[number].program);
  arena_release(scratch);
  return is_same ? c->pieces[number].found : (discoveries){0};
}

static void search_sink(campaign *c, int sink) {
  piece pieces[MAX_PIECE_KERNELS];
  double most_saved[FORM_COUNT] = {-INFINITY, -INFINITY, -INFINITY};
  for (int i = 0, count = grow_pieces(c->offering.cutter, sink, pieces); i < count; i++) {
    discoveries found = search_piece(c, &pieces[i]);
    for (graph_form form = 0; form < FORM_COUNT; form++) {
      const discovered *d = found.best[form];
      if (!d || d->fault || found.written_cycles - d->cycles < WORTH_GROWING * most_saved[form])
        continue;
      most_saved[form] = found.written_cycles - d->cycles;
      offering_add(&c->offering, &pieces[i], offering_piece(&c->offering, &pieces[i]), d);
    }
  }
}

superopt_options superopt_options_of(const tuning_request *request) {
  return (superopt_options){clock_seconds() +
                            fmin(TIME_SHARE * budget_of(request).seconds, MOST_SECONDS)};
}

const menu *offer_discoveries(arena *a, const menu *m, tuning_request *request,
                              const superopt_options *options) {
  if (request->forbidden & TS_SUPEROPT || menu_options_of(request).fusion != TS_FUSION_SOLVED)
    return m;
  campaign c = {{a, m, cutter_create(a, m)},
                options,
                request,
                arena_child(a),
                .hashes = {.arena = a, .key_bytes = sizeof(uint64_t)}};
  budget b = budget_of(request);
  b.binding = true;
  for (int i = 0; i < m->count && clock_seconds() < options->deadline && !budget_interrupts(&b);
       i++)
    search_sink(&c, i);
  arena_release(c.resources);
  request->stopped = b.stopped;
  return menu_extend(a, m, c.offering.items, c.offering.count);
}
