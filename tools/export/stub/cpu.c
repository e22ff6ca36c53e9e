/* Runs an exported network on the CPU. */
#include "stub.h"

#include "base/integer.h"
#include "cpu.h"

_Static_assert(sizeof(net_executor) == TS_EXECUTOR_SIZE &&
                   offsetof(net_executor, parallel_for) == offsetof(ts_executor, parallel_for),
               "the built-in executor is handed out as a net_executor");

/* The workspace has scratch memory for only so many. */
static uint32_t at_most_exported(uint32_t threads) {
  return (uint32_t)min64(threads, (int64_t)payload.settings->threads);
}

int net_prepare(void) {
  const ts_module *module;
  ts_status status = stub_module(NULL, &module);
  if (status != TS_OK || !module->refusal)
    return status;
  return error_set(stub_error(), module->refusal->status, "%s", module->refusal->message);
}

size_t net_workspace_size(void) {
  const ts_module *module;
  if (stub_module(NULL, &module) != TS_OK)
    return 0;
  ts_executor widest = {.threads = at_most_exported(MAX_THREADS)};
  return (size_t)round_up((int64_t)ts_module_workspace_size(module, &widest), BUFFER_ALIGNMENT);
}

int net_run_sized(const int64_t *sizes, const void *const *inputs, void *const *outputs,
                  void *workspace, const net_executor *executor) {
  const ts_module *module;
  ts_status status = stub_module(sizes, &module);
  if (status != TS_OK)
    return status;
  if (!executor)
    return ts_module_run(module, inputs, outputs, workspace, NULL, stub_error());
  if (executor->struct_size < sizeof *executor)
    return error_set(stub_error(), TS_ERROR_INVALID,
                     "the executor's struct_size is too small; set it to the size of its struct");
  ts_executor limited = {TS_EXECUTOR_SIZE, at_most_exported(executor->threads), executor->user,
                         executor->parallel_for};
  return ts_module_run(module, inputs, outputs, workspace, &limited, stub_error());
}

/* A pool starts no more threads than there are CPUs, whatever it is asked for. */
int net_executor_create(uint32_t threads, net_executor **executor) {
  return ts_executor_create(threads ? threads : at_most_exported(MAX_THREADS),
                            (ts_executor **)executor, stub_error());
}

void net_executor_destroy(net_executor *executor) { ts_executor_destroy((ts_executor *)executor); }
