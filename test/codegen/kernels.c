/* Builds small kernels straight in the loop IR, and runs them. */
#include "kernels.h"

static bool host_runs(const target *t) {
  return target_check_host(t->architecture, t->features, NULL) == TS_OK;
}

static const setting *emulated_settings(arena *a, const emulated_cpu *cpu, int *count) {
  target own = target_named(a, cpu->own_target), common = target_named(a, cpu->common_target);
  target versions[MAX_VERSIONS];
  target_versions(&common, versions);
  if (cpu_is_gpu()) {
    *count = 2;
    return COPY_ARRAY(a, setting, ((setting[]){{common, 1}, {own, 4}}), *count);
  }
  setting all[] = {{versions[0], 1 << cpu->number},
                   {own, own.vector_bytes / 4},
                   {own, cpu->number % 2 ? 2 : 32}};
  *count = COUNT_OF(all);
  return COPY_ARRAY(a, setting, all, *count);
}

const setting *runnable_settings(arena *a, int *count) {
  static const struct {
    const char *target;
    int lanes;
  } wanted[] = {
      {"x86-64", 1},     {"x86-64", 4},    {"x86-64-v2", 2}, {"x86-64-v3", 1},  {"x86-64-v3", 8},
      {"x86-64-v3", 16}, {"x86-64-v4", 1}, {"x86-64-v4", 4}, {"x86-64-v4", 16}, {"aarch64", 1},
      {"aarch64", 4},    {"host", 8},      {"host", 16},
  };
  if (cpu_emulated())
    return emulated_settings(a, cpu_emulated(), count);
  setting *settings = NULL;
  *count = 0;
  for (int i = 0; i < COUNT_OF(wanted); i++) {
    setting s = {target_named(a, wanted[i].target), wanted[i].lanes};
    if (host_runs(&s.target))
      PUSH(a, settings, *count, s);
  }
  return settings;
}

loop_kernel kernel_of(arena *a, int count, const ts_type *types, int64_t tasks,
                      const statement *body) {
  enum { AMPLE = 64 };
  buffer *buffers = NEW_ARRAY(a, buffer, count);
  for (int i = 0; i < count; i++)
    buffers[i] = (buffer){.type = types[i], .storage = STORAGE_PARAMETER, .place = i};
  phase only = {0, tasks, body, .threads = cpu_is_gpu()};
  return (loop_kernel){.buffers = buffers,
                       .buffer_count = count,
                       .parameter_count = count,
                       .phases = COPY_ARRAY(a, phase, &only, 1),
                       .phase_count = 1,
                       .variable_count = AMPLE,
                       .register_count = AMPLE};
}

void run_kernel(arena *a, const loop_kernel *k, const target *t, const span *parameters) {
  image i = generate_image(a, k, t);
  cpu_run(a, &i, parameters, true, false);
}

target plainest_target(arena *a) { return runnable_settings(a, &(int){0})->target; }

const statement *serial_loop(arena *a, int variable, int64_t extent, const statement *body) {
  return statement_loop(a, LOOP_SERIAL, variable, expr_index(a, extent), body);
}

const expr *task_offset(arena *a, int lanes) { return expr_by(a, OP_MUL, expr_axis(a, 0), lanes); }

const expr *task_read(arena *a, ts_type type, int lanes, int buffer) {
  return expr_read(a, type, lanes, buffer, task_offset(a, lanes), NULL);
}
