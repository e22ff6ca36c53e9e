/* ts_compare: binds a foreign function and a module to a program's tensors, and has both timed. */
#include "api/foreign.h"
#include "api/request.h"
#include "ir/builder.h"
#include "measure/operands.h"
#include "measure/rival.h"

#include <stdlib.h>
#include <string.h>

enum { RIVAL, MODULE, SIDES };

struct ts_comparison {
  arena memory;
  ts_measurement sides[SIDES];
};

typedef struct compare_call {
  const ts_program *program;
  const ts_rival *rival;
  const ts_module *module;
  const ts_executor *executor;
  ts_comparison *result;
  contender sides[SIDES];
} compare_call;

static int find_tensor(arena *a, const kernel_data *k, value_kind kind, const char *name) {
  static const char *const roles[] = {
      [VALUE_INPUT] = "input", [VALUE_CONSTANT] = "constant", [VALUE_OUTPUT] = "output"};
  if (!name)
    arena_fail(a, TS_ERROR_INVALID, "an argument that passes a tensor needs its name");
  int found = 0, matches = 0;
  for (int i = 0; i < k->count; i++)
    if (k->values[i].kind == kind && !strcmp(k->values[i].name, name)) {
      found = i;
      matches++;
    }
  if (matches != 1)
    arena_fail(a, TS_ERROR_INVALID, "the program has %s %s called \"%s\"",
               matches ? "more than one" : "no", roles[kind], name);
  return found;
}

/* ---- The rival ---- */

typedef union passed {
  int32_t int32;
  int64_t int64;
  float single;
  double real;
  void *pointer;
} passed;

typedef struct foreign_call {
  ts_address address;
  ffi_cif *cif;
  void **values;
} foreign_call;

static void run_rival(void *data) {
  const foreign_call *call = data;
  ffi_call(call->cif, call->address, NULL, call->values);
}

static ffi_type *bind_argument(arena *a, const kernel_data *k, fence *const *buffers,
                               const ts_argument *given, passed *value) {
  static const value_kind kinds[] = {[TS_PASS_INPUT] = VALUE_INPUT,
                                     [TS_PASS_CONSTANT] = VALUE_CONSTANT,
                                     [TS_PASS_OUTPUT] = VALUE_OUTPUT};
  switch (given->kind) {
  case TS_PASS_INPUT:
  case TS_PASS_CONSTANT:
  case TS_PASS_OUTPUT:
    value->pointer = buffers[find_tensor(a, k, kinds[given->kind], given->name)]->data;
    return &ffi_type_pointer;
  case TS_PASS_INT32:
    if (given->integer < INT32_MIN || given->integer > UINT32_MAX)
      arena_fail(a, TS_ERROR_INVALID, "an argument does not fit in 32 bits; use TS_PASS_INT64");
    value->int32 = (int32_t)given->integer;
    return &ffi_type_sint32;
  case TS_PASS_INT64: value->int64 = given->integer; return &ffi_type_sint64;
  case TS_PASS_FLOAT: value->single = (float)given->real; return &ffi_type_float;
  case TS_PASS_DOUBLE: value->real = given->real; return &ffi_type_double;
  case TS_PASS_POINTER: value->pointer = given->pointer; return &ffi_type_pointer;
  default:
    arena_fail(a, TS_ERROR_INVALID, "an argument has the kind %d; give one of TS_PASS_",
               given->kind);
  }
}

static contender bind_rival(arena *a, const kernel_data *k, const ts_rival *rival) {
  fence **buffers = operands_create(a, k, true);
  ffi_type **types = NEW_ARRAY(a, ffi_type *, rival->argument_count);
  void **values = NEW_ARRAY(a, void *, rival->argument_count);
  /* The caller's struct may be of a later version, and so the items further apart. */
  const char *next = (const char *)rival->arguments;
  for (uint32_t i = 0; i < rival->argument_count; i++, next += rival->arguments->struct_size) {
    ts_argument argument;
    if (((const ts_argument *)next)->struct_size != rival->arguments->struct_size)
      arena_fail(a, TS_ERROR_INVALID,
                 "the rival's argument %u has another struct_size than the first", i);
    read_struct(a, &argument, SIZED(ts_argument), next);
    values[i] = NEW(a, passed);
    types[i] = bind_argument(a, k, buffers, &argument, values[i]);
  }
  foreign_call *call = NEW(a, foreign_call);
  *call = (foreign_call){rival->address,
                         describe_call(a, &ffi_type_void, types, rival->argument_count), values};
  return (contender){{.run = run_rival, .data = call}, buffers};
}

static ts_rival read_rival(arena *a, const ts_rival *given) {
  ts_rival rival;
  read_struct(a, &rival, SIZED(ts_rival), given);
  if (!rival.address || !rival.arguments)
    arena_fail(a, TS_ERROR_INVALID, "a rival needs an address and arguments");
  if (rival.argument_count > MAX_ARGUMENTS)
    arena_fail(a, TS_ERROR_LIMIT, "the rival has %u arguments; give at most %d",
               rival.argument_count, MAX_ARGUMENTS);
  return rival;
}

/* ---- The module ---- */

typedef struct module_call {
  const ts_module *module;
  const ts_executor *executor;
  void **inputs, **outputs, *workspace;
  ts_error error;
} module_call;

static void run_module(void *data) {
  module_call *call = data;
  ts_module_run(call->module, (const void *const *)call->inputs, call->outputs, call->workspace,
                call->executor, &call->error);
}

static void **bind_tensors(arena *a, const kernel_data *k, fence *const *buffers,
                           const ts_module *module, value_kind kind) {
  const ts_tensor_info *(*nth)(const ts_module *, uint32_t) =
      kind == VALUE_INPUT ? ts_module_input : ts_module_output;
  void **pointers = NULL;
  uint32_t count = 0;
  for (const ts_tensor_info *t; (t = nth(module, count));) {
    int i = find_tensor(a, k, kind, t->name);
    if (t->type != k->values[i].type || t->bytes != buffers[i]->size)
      arena_fail(a, TS_ERROR_INVALID,
                 "\"%s\" has another type or size in the module; tune the module from this program",
                 t->name);
    PUSH(a, pointers, count, buffers[i]->data);
  }
  return pointers;
}

static contender bind_module(arena *a, const kernel_data *k, const compare_call *given) {
  fence **buffers = operands_create(a, k, false);
  module_call *call = NEW(a, module_call);
  *call = (module_call){given->module, given->executor};
  call->inputs = bind_tensors(a, k, buffers, given->module, VALUE_INPUT);
  call->outputs = bind_tensors(a, k, buffers, given->module, VALUE_OUTPUT);
  call->workspace = arena_alloc(a, ts_module_workspace_size(given->module, given->executor), 1);
  /* A run that is refused is refused every time. */
  run_module(call);
  if (call->error.status != TS_OK)
    arena_raise(a, &call->error);
  return (contender){{.run = run_module, .data = call}, buffers};
}

/* ---- Both ---- */

static const reference *make_reference(arena *a, const program *p, const char *helper_directory) {
  judge_options options = {.helpers.directory = helper_directory,
                           .target = target_named(a, "host")};
  options.compilers = compiler_pool_create(a, &options.helpers, 1);
  return reference_create(a, judge_create(a, &options), p);
}

static void keep_measurements(arena *a, void *data) {
  const compare_call *call = data;
  for (int i = 0; i < SIDES; i++) {
    ts_measurement *m = &call->result->sides[i];
    *m = call->sides[i].measurement;
    m->samples = m->samples ? COPY_ARRAY(a, double, m->samples, m->sample_count) : NULL;
    m->message = m->message ? arena_format(a, "%s", m->message) : NULL;
  }
}

static void compare(arena *a, void *data) {
  compare_call *call = data;
  ts_rival rival = read_rival(a, call->rival);
  const kernel_data *k =
      rivals_kernel(make_reference(a, call->program->program, rival.helper_directory));
  call->sides[RIVAL] = bind_rival(a, k, &rival);
  call->sides[MODULE] = bind_module(a, k, call);
  rivals_compare(a, k, call->sides, SIDES);
}

ts_status ts_compare(const ts_program *program, const ts_rival *rival, const ts_module *module,
                     const ts_executor *executor, ts_comparison **comparison, ts_error *error) {
  if (comparison)
    *comparison = NULL;
  if (!program || !module || !comparison)
    return error_set(error, TS_ERROR_INVALID,
                     "ts_compare needs a program, a module, and a place for the comparison");
  compare_call call = {program, rival, module, executor, calloc(1, sizeof(ts_comparison))};
  if (!call.result)
    return error_set(error, TS_ERROR_MEMORY, "out of memory");
  arena a = {0};
  ts_status status = arena_try(&a, compare, &call, error);
  if (status == TS_OK)
    status = arena_try(&call.result->memory, keep_measurements, &call, error);
  arena_release(&a);
  if (status == TS_OK)
    *comparison = call.result;
  else
    ts_comparison_destroy(call.result);
  return status;
}

const ts_measurement *ts_comparison_rival(const ts_comparison *comparison) {
  return &comparison->sides[RIVAL];
}

const ts_measurement *ts_comparison_module(const ts_comparison *comparison) {
  return &comparison->sides[MODULE];
}

void ts_comparison_destroy(ts_comparison *comparison) {
  if (comparison)
    arena_release(&comparison->memory);
  free(comparison);
}
