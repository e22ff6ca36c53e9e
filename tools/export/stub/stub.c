/* Opens the module that is linked in, and answers questions about it. */
#include "stub.h"

#include <pthread.h>

static pthread_once_t opening = PTHREAD_ONCE_INIT;
static ts_module linked;
static ts_error failure;

ts_error *stub_error(void) {
  static _Thread_local ts_error error;
  return &error;
}

const char *net_error(void) { return stub_error()->message; }

static void open_linked(void) {
  linked.memory = arena_within(payload.room, payload.settings->room_bytes);
  module_open_linked(&linked, payload.module, payload.settings->module_bytes, payload.code,
                     &failure);
}

ts_status stub_module(const int64_t *sizes, const ts_module **module) {
  pthread_once(&opening, open_linked);
  *module = NULL;
  if (failure.status != TS_OK)
    return error_set(stub_error(), failure.status, "%s", failure.message);
  *module = &linked;
  return sizes ? ts_module_for_sizes(&linked, sizes, module, stub_error()) : TS_OK;
}

int net_run(const void *const *inputs, void *const *outputs, void *workspace,
            const net_executor *executor) {
  return net_run_sized(NULL, inputs, outputs, workspace, executor);
}

static net_tensor describe(const int64_t *sizes, uint32_t index, bool is_input) {
  const ts_module *module;
  if (stub_module(sizes, &module) != TS_OK)
    return (net_tensor){0};
  const ts_tensor_info *t = (is_input ? ts_module_input : ts_module_output)(module, index);
  if (t)
    return (net_tensor){t->name, ts_type_name(t->type), t->shape, t->bytes, t->rank};
  error_set(stub_error(), TS_ERROR_INVALID, "there is no %s %u", is_input ? "input" : "output",
            index);
  return (net_tensor){0};
}

net_tensor net_input(const int64_t *sizes, uint32_t index) { return describe(sizes, index, true); }

net_tensor net_output(const int64_t *sizes, uint32_t index) {
  return describe(sizes, index, false);
}
