/* `tensorsched verify`: tells whether two models compute the same function. */
#include "command.h"
#include "describe.h"
#include "files.h"
#include "ir/builder.h"
#include "npy.h"

#include <inttypes.h>
#include <math.h>

typedef struct request {
  const char *paths[2], *directory;
  ts_onnx_options dims;
  uint64_t seed;
  bool json;
} request;

static request parse_request(arena *a, const arguments *given) {
  enum { DIM = 1, SEED, DIRECTORY, JSON };
  static const struct option options[] = {{"dim", required_argument, NULL, DIM},
                                          {"seed", required_argument, NULL, SEED},
                                          {"witness-dir", required_argument, NULL, DIRECTORY},
                                          {"json", no_argument, NULL, JSON},
                                          {0}};
  request r = {.dims = {TS_ONNX_OPTIONS_SIZE}};
  for (int option; (option = next_option(given, ":", options)) != -1;)
    switch (option) {
    case DIM: parse_dimension(a, &r.dims, optarg); break;
    case SEED: r.seed = parse_count("--seed", optarg, 0, UINT64_MAX); break;
    case DIRECTORY: r.directory = optarg; break;
    default: r.json = true;
    }
  if (given->count - optind != 2)
    usage_fail("verify takes two models");
  require_single_sizes(&r.dims);
  r.paths[0] = given->values[optind];
  r.paths[1] = given->values[optind + 1];
  return r;
}

static const char *verdict_name(const ts_equivalence *e) {
  return e->verdict == TS_EQUAL       ? "equal"
         : e->verdict == TS_DIFFERENT ? "different"
                                      : "outside the fragment";
}

/* JSON has no numbers for what is not finite. */
static json_t *value_json(double x) {
  return isfinite(x) ? json_real(x) : json_string(isnan(x) ? "nan" : x > 0 ? "inf" : "-inf");
}

static void report_json(arena *a, const ts_program *first, const ts_equivalence *e) {
  json_t *witness =
      e->output < 0 ? json_null()
                    : json_pack("{so sI s[oo]}", "output",
                                text_json(a, ts_program_output(first, (uint32_t)e->output)->name),
                                "offset", (json_int_t)e->offset, "values", value_json(e->values[0]),
                                value_json(e->values[1]));
  print_json(a, json_pack("{ss so so}", "verdict", verdict_name(e), "reason",
                          *e->reason ? text_json(a, e->reason) : json_null(), "witness", witness));
}

static void report_text(const ts_program *first, const ts_equivalence *e) {
  printf("%s", verdict_name(e));
  if (e->verdict == TS_UNDECIDED)
    printf(": they agreed on random inputs, but %s", e->reason);
  if (e->output >= 0)
    printf("%s element %" PRId64 " of \"%s\" is %.9g in the first model and %.9g in the second",
           e->verdict == TS_EQUAL ? ", but not in floating point: on some inputs,"
                                  : ": on some inputs,",
           e->offset, ts_program_output(first, (uint32_t)e->output)->name, e->values[0],
           e->values[1]);
  printf("\n");
}

void command_verify(arena *a, const arguments *given) {
  request r = parse_request(a, given);
  const ts_program *first = import_model(a, r.paths[0], &r.dims),
                   *second = import_model(a, r.paths[1], &r.dims);
  void **inputs = NEW_ARRAY(a, void *, first->input_count);
  for (uint32_t i = 0; r.directory && i < first->input_count; i++)
    inputs[i] = arena_alloc(a, first->inputs[i].bytes, 1);
  ts_equivalence found = {TS_EQUIVALENCE_SIZE};
  ts_error error = {0};
  if (ts_program_equivalent(first, second, r.seed, inputs, &found, &error) != TS_OK)
    arena_raise(a, &error);
  if (r.directory && found.output >= 0) {
    make_directories(a, r.directory);
    for (uint32_t i = 0; i < first->input_count; i++)
      npy_write(a, arena_format(a, "%s/%u.npy", r.directory, i), &first->inputs[i], inputs[i]);
  }
  if (r.json)
    report_json(a, first, &found);
  else
    report_text(first, &found);
  if (found.verdict != TS_EQUAL && !fflush(stdout))
    arena_fail(a, TS_ERROR_INVALID, "%s and %s were not proved equal", r.paths[0], r.paths[1]);
}
