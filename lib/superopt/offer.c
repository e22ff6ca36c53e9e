/* Takes each piece of a model to the superoptimiser, and makes menu items of the results. */
#include "superopt/offer.h"

#include "base/clock.h"
#include "graph/orchestrate.h"
#include "search/budget.h"
#include "search/key_set.h"
#include "superopt/emit.h"
#include "superopt/pieces.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define RECIPE_LINE "# graph %016" PRIx64 " "

static const double TIME_SHARE = 0.1, MOST_SECONDS = 10;
/* A piece must save this much more than a smaller one with the same end. */
static const double WORTH_GROWING = 1.2;

/* ---- Items ---- */

typedef struct offering {
  arena *arena;
  const menu *menu;
  cutter *cutter;
  menu_item *items;
  int count;
} offering;

static const planned_kernel *keep_piece(const offering *o, const piece *p) {
  planned_kernel cut = cut_piece(o->arena, o->cutter, p);
  return COPY_ARRAY(o->arena, planned_kernel, &cut, 1);
}

typedef struct folded_node {
  const kernel_graph *graph;
  const program *base;
  int node;
} folded_node;

static const void *compute_folded(arena *a, const void *data) {
  const folded_node *f = data;
  return fold_node(a, f->graph, f->base, f->node);
}

/* The number in the whole of a constant that the µGraph folds. */
static int add_folded(offering *o, menu_item *item, tensor *slot, folded_node folded) {
  int number = draft_add_tensor(o->menu->draft, *slot);
  PUSH(
      o->arena, item->late, item->late_count,
      (late_constant){number, slot, compute_folded, COPY_ARRAY(o->arena, folded_node, &folded, 1)});
  return number;
}

static void emit_item(offering *o, menu_item *item, const planned_kernel *cut,
                      const micrograph *m) {
  arena *a = o->arena;
  emission e = emit_micrograph(a, m, cut->program, &m->graph.names->dims, true);
  bool *exported = NEW_ARRAY(a, bool, e.draft->program.tensor_count);
  exported[e.draft->program.outputs[0]] = true;
  item->kernel = draft_excerpt(e.draft, e.draft->stages, e.draft->program.stage_count, exported);
  const program *p = item->kernel.program;
  int *tensors = COPY_ARRAY(a, int, item->kernel.tensors, p->tensor_count);
  for (int t = 0; t < p->tensor_count; t++) {
    int origin = tensors[t], node = 0;
    while (node < m->graph.count && (m->levels[node] != LEVEL_FOLDED || e.tensors[node] != origin))
      node++;
    tensors[t] = node < m->graph.count ? add_folded(o, item, (tensor *)&p->tensors[t],
                                                    (folded_node){&m->graph, cut->program, node})
                 : origin < cut->program->tensor_count ? cut->tensors[origin]
                                                       : cut->tensors[cut->program->outputs[0]];
  }
  item->kernel.tensors = tensors;
  item->kernel.name = cut->name;
  item->kernel.replaces = cut;
}

/* The discovery may have been made for another piece of the same structure. */
static void add_item(offering *o, const piece *p, const planned_kernel *cut, const discovered *d) {
  const menu_item *sink = &o->menu->items[p->items[0]];
  menu_item item = {.segment = sink->segment, sink->rank};
  emit_item(o, &item, cut, &d->micrograph);
  writer notes = {.arena = o->arena};
  write_format(&notes, RECIPE_LINE "%s\n", program_hash(cut->program), d->recipe);
  describe_micrograph(&notes, &d->micrograph, cut->program);
  item.discovery = notes.data;
  menu_item_link(o->arena, o->menu->whole, &item);
  PUSH(o->arena, o->items, o->count, item);
}

/* ---- Searching ---- */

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

static void destroy_executor(void *executor) { ts_executor_destroy(executor); }

static void equip(campaign *c) {
  const tuning_request *r = c->request;
  ts_executor *executor;
  ts_error error = {0};
  if (ts_executor_create(0, &executor, &error) != TS_OK)
    arena_raise(c->resources, &error);
  arena_defer(c->resources, destroy_executor, executor);
  c->discoverer =
      (discoverer){&r->target,
                   {c->options->exhaustive, c->options->deadline, executor},
                   r->database ? records_open(c->resources, r->database, RECORDS_CREATE) : NULL,
                   r->seed};
}

static discoveries search_piece(campaign *c, const piece *p) {
  arena *a = c->offering.arena, *scratch = arena_child(a);
  const program *cut = cut_piece(scratch, c->offering.cutter, p).program;
  int number = key_set_add(&c->hashes, &(uint64_t){program_hash(cut)});
  if (number == c->piece_count) {
    const planned_kernel *kept = keep_piece(&c->offering, p);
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
      add_item(&c->offering, &pieces[i], keep_piece(&c->offering, &pieces[i]), d);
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

/* ---- Replaying ---- */

static void follow_recipes(offering *o, const piece *p, const char *const *traces, uint32_t count) {
  arena *a = o->arena;
  const planned_kernel *cut = keep_piece(o, p);
  const char *start = arena_format(a, RECIPE_LINE, program_hash(cut->program));
  for (uint32_t i = 0; i < count; i++) {
    const char *line = strstr(traces[i], start);
    if (!line)
      continue;
    const discovered *d = follow_recipe(a, lift_program(a, cut->program), line + strlen(start));
    if (!d || d->fault)
      arena_fail(a, TS_ERROR_INVALID, "the graph in the trace of kernel \"%s\" is wrong: %s",
                 cut->name, d ? d->fault : "it does not suit the program");
    add_item(o, p, cut, d);
  }
}

/* Replaces the traces by their distinct lines with a recipe, and gives the number of those. */
static uint32_t distinct_recipes(arena *a, const char **traces, uint32_t count) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < count; i++) {
    const char *line = traces[i] ? strstr(traces[i], "# graph ") : NULL;
    line = line ? arena_format(a, "%.*s", (int)strcspn(line, "\r\n"), line) : NULL;
    for (uint32_t j = 0; line && j < kept; j++)
      line = strcmp(line, traces[j]) ? line : NULL;
    if (line)
      traces[kept++] = line;
  }
  return kept;
}

const menu *offer_by_recipes(arena *a, const menu *m, const char *const *traces, uint32_t count) {
  const char **lines = COPY_ARRAY(a, const char *, traces, count);
  count = distinct_recipes(a, lines, count);
  offering o = {a, m, cutter_create(a, m)};
  for (int sink = 0; count && sink < m->count; sink++) {
    piece pieces[MAX_PIECE_KERNELS];
    for (int i = 0, grown = grow_pieces(o.cutter, sink, pieces); i < grown; i++)
      follow_recipes(&o, &pieces[i], lines, count);
  }
  return menu_extend(a, m, o.items, o.count);
}
