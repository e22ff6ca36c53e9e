/* `tensorsched discover`: runs the superoptimiser alone, and shows all that it finds. */
#include "api/request.h"
#include "base/clock.h"
#include "command.h"
#include "describe.h"
#include "files.h"
#include "graph/orchestrate.h"
#include "ir/builder.h"
#include "superopt/offer.h"

#include <inttypes.h>

static const double default_seconds = 60;
static const char *const form_names[FORM_COUNT] = {"kernels", "blocks", "spread"};

typedef struct request {
  arena *arena;
  const char *path;
  ts_onnx_options dims;
  ts_tune_options options;
  bool exhaustive;
  json_t *pieces; /* with --json */
  int piece_count;
} request;

static request parse_request(arena *a, const arguments *given) {
  enum { DIM = 1, TARGET, TIME, DB, EXHAUSTIVE, JSON };
  static const struct option options[] = {{"dim", required_argument, NULL, DIM},
                                          {"target", required_argument, NULL, TARGET},
                                          {"time", required_argument, NULL, TIME},
                                          {"db", required_argument, NULL, DB},
                                          {"exhaustive", no_argument, NULL, EXHAUSTIVE},
                                          {"json", no_argument, NULL, JSON},
                                          {0}};
  request r = {
      a, .dims = {TS_ONNX_OPTIONS_SIZE}, {TS_TUNE_OPTIONS_SIZE, .seconds = default_seconds}};
  for (int option; (option = next_option(given, ":", options)) != -1;)
    switch (option) {
    case DIM: parse_dimension(a, &r.dims, optarg); break;
    case TARGET: r.options.target = optarg; break;
    case TIME: r.options.seconds = parse_seconds("--time", optarg); break;
    case DB: r.options.database = optarg; break;
    case EXHAUSTIVE: r.exhaustive = true; break;
    default: r.pieces = r.pieces ? r.pieces : json_array();
    }
  r.path = only_operand(given, "model");
  require_single_sizes(&r.dims);
  return r;
}

static const char *description(arena *a, const planned_kernel *piece, const discovered *d) {
  writer text = {.arena = a};
  describe_micrograph(&text, &d->micrograph, piece->program);
  return text.data;
}

static void report_json(const request *r, const planned_kernel *piece, const discoveries *found) {
  arena *a = r->arena;
  json_t *graphs = json_object();
  for (graph_form form = 0; form < FORM_COUNT; form++) {
    const discovered *d = found->best[form];
    if (d)
      json_object_set_new(graphs, form_names[form],
                          json_pack("{sf ss? so}", "estimated_gain",
                                    found->written_cycles / d->cycles, "fault", d->fault, "text",
                                    text_json(a, description(a, piece, d))));
  }
  json_array_append_new(
      r->pieces, json_pack("{so si sf sI si si sb so}", "name", text_json(a, piece->name), "stages",
                           piece->program->stage_count, "seconds", found->seconds, "prefixes",
                           (json_int_t)found->prefixes, "routes", found->routes, "stored_routes",
                           found->stored_routes, "complete", found->is_complete, "graphs", graphs));
}

static void report_text(const request *r, const planned_kernel *piece, const discoveries *found) {
  printf("%s, %d stages: %d equal routes (%d stored) from %" PRIu64 " prefixes, in %.3f s%s\n",
         piece->name, piece->program->stage_count, found->routes, found->stored_routes,
         found->prefixes, found->seconds, found->is_complete ? "" : ", when the time ran out");
  for (graph_form form = 0; form < FORM_COUNT; form++) {
    const discovered *d = found->best[form];
    if (d)
      printf("%s, an estimated %.2f times as fast; %s%s\n%s", form_names[form],
             found->written_cycles / d->cycles, d->fault ? "rejected: " : "verified",
             d->fault ? d->fault : "", description(r->arena, piece, d));
  }
}

static void report(void *user, const planned_kernel *piece, const discoveries *found) {
  request *r = user;
  r->piece_count++;
  if (found->why_unstored)
    fprintf(stderr, "warning: a discovery is not stored: %s\n", found->why_unstored);
  (r->pieces ? report_json : report_text)(r, piece, found);
}

void command_discover(arena *a, const arguments *given) {
  request r = parse_request(a, given);
  const ts_program *model = import_model(a, r.path, &r.dims);
  tuning_request tuning = make_request(a, &r.options, NULL);
  tuning.trials = TS_NO_TRIALS;
  tuning.database = r.options.database;
  menu_options solved = menu_options_of(&tuning);
  if (solved.fusion != TS_FUSION_SOLVED)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "this build has no solver, and so no superoptimiser");
  const menu *m = menu_create(a, model->program, solved);
  superopt_options options = {clock_seconds() + r.options.seconds, r.exhaustive, report, &r};
  offer_discoveries(a, m, &tuning, &options);
  bool in_time = clock_seconds() < options.deadline;
  if (r.pieces)
    print_json(a, json_pack("{sb so}", "complete", in_time, "pieces", r.pieces));
  else
    printf("distinct pieces: %d%s\n", r.piece_count, in_time ? "" : "; the time ran out");
}
