/* Wraps a module in a closure, which is called as a plain C function. */
#include "api/foreign.h"

#include <pthread.h>
#include <stdlib.h>
#include <tensorsched/tensorsched.h>

struct ts_function {
  arena memory;
  const ts_module *module;
  const ts_executor *executor;
  pthread_mutex_t turn; /* guards the workspace */
  void *workspace;
  union {
    void *object;
    ts_address function;
  } code;
};

static void call(ffi_cif *cif, void *result, void **arguments, void *data) {
  ts_function *f = data;
  void *tensors[MAX_ARGUMENTS];
  for (unsigned i = 0; i < cif->nargs; i++)
    tensors[i] = *(void **)arguments[i];
  void **outputs = tensors + ts_module_input_count(f->module);
  pthread_mutex_lock(&f->turn);
  /* libffi wants a narrow result widened to a whole register. */
  *(ffi_sarg *)result = ts_module_run(f->module, (const void *const *)tensors, outputs,
                                      f->workspace, f->executor, NULL);
  pthread_mutex_unlock(&f->turn);
}

static void make_closure(arena *a, void *data) {
  ts_function *f = data;
  uint32_t count = ts_module_input_count(f->module) + ts_module_output_count(f->module);
  if (count > MAX_ARGUMENTS)
    arena_fail(a, TS_ERROR_LIMIT,
               "the module has %u inputs and outputs, and a function takes at most %d; "
               "call ts_module_run instead",
               count, MAX_ARGUMENTS);
  ffi_type **types = NEW_ARRAY(a, ffi_type *, count);
  for (uint32_t i = 0; i < count; i++)
    types[i] = &ffi_type_pointer;
  ffi_cif *cif = describe_call(a, &ffi_type_sint32, types, count);
  f->workspace = arena_alloc(a, ts_module_workspace_size(f->module, f->executor), 1);

  ffi_closure *closure = ffi_closure_alloc(sizeof *closure, &f->code.object);
  if (!closure)
    arena_fail(a, TS_ERROR_MEMORY, "cannot map executable memory for the function");
  arena_defer(a, ffi_closure_free, closure);
  if (ffi_prep_closure_loc(closure, cif, call, f, f->code.object) != FFI_OK)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "libffi cannot make a closure on this machine");
}

ts_status ts_function_create(const ts_module *module, const ts_executor *executor,
                             ts_function **function, ts_error *error) {
  if (function)
    *function = NULL;
  if (!module || !function)
    return error_set(error, TS_ERROR_INVALID,
                     "ts_function_create needs a module, and a place for the function");
  ts_function *f = malloc(sizeof *f);
  if (!f)
    return error_set(error, TS_ERROR_MEMORY, "out of memory");
  *f = (ts_function){.module = module, .executor = executor, .turn = PTHREAD_MUTEX_INITIALIZER};
  ts_status status = arena_try(&f->memory, make_closure, f, error);
  if (status == TS_OK)
    *function = f;
  else
    ts_function_destroy(f);
  return status;
}

ts_address ts_function_address(const ts_function *function) { return function->code.function; }

void ts_function_destroy(ts_function *function) {
  if (!function)
    return;
  arena_release(&function->memory);
  pthread_mutex_destroy(&function->turn);
  free(function);
}
