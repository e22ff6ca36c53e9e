/* Compares what a scheduled program computes with what the interpreter does. */
#include "lower/differential.h"

#include "codegen/codegen.h"
#include "support/cpu.h"

#include <stdio.h>
#include <string.h>

target target_with_lanes(arena *a, int lanes) {
  const emulated_cpu *cpu = cpu_emulated();
  if (cpu)
    return target_named(a, lanes == 16 ? cpu->common_target : cpu->own_target);
  static const char *const names[] = {"aarch64", "x86-64", "x86-64-v3", "x86-64-v4"};
  target found;
  int level = 1 + lanes / 8;
  do
    found = target_named(a, names[level--]);
  while (target_check_host(found.architecture, found.features, NULL) != TS_OK);
  /* LLVM 22 may drop the mask from half of an AVX access that it splits. No real target has vectors
   * that it must split, so these do without AVX. */
  if (found.vector_bytes < 4 * lanes && found.features & FEATURE_AVX)
    found = target_named(a, "x86-64-v2");
  found.vector_bytes = 4 * lanes;
  found.vector_registers = lanes == 16 ? 32 : 16;
  return found;
}

/* Replaces the buffers of the parameters by packed ones, and lists those. */
static span *pack_parameters(arena *a, const program *p, const image *code, void **buffers) {
  span *parameters = NEW_ARRAY(a, span, code->parameter_count);
  for (int t = 0, next = 0; t < p->tensor_count; t++) {
    const tensor *given = &p->tensors[t];
    if (!tensor_is_parameter(given))
      continue;
    const layout *l = &code->layouts[next];
    size_t element = ts_type_size(given->type), count = (size_t)layout_elements(l, &given->shape);
    void *packed = memset(arena_alloc(a, count, element), 0xff, count * element);
    layout_pack(l, &given->shape, element, buffers[t], packed);
    parameters[next++] = (span){buffers[t] = packed, count * element};
  }
  return parameters;
}

const char *image_difference(arena *a, const program *p, const image *code, random_state *r) {
  void **buffers = random_buffers(a, p, r);
  void **expected = expected_buffers(a, p, buffers);
  bool at_end = random_below(r, 4) > 0;
  cpu_run(a, code, pack_parameters(a, p, code, buffers), at_end, true);
  return output_difference(a, p, buffers, expected);
}

typedef struct sabotage {
  const program *program;
  image code;
} sabotage;

static void run_sabotaged(arena *a, void *data) {
  const sabotage *s = data;
  image_difference(a, s->program, &s->code, &(random_state){1});
}

void assert_sabotage_reported(const program *p, image code, const char *damaged,
                              const char *words) {
  code.code = (const uint8_t *)damaged;
  assert_fails(run_sabotaged, &(sabotage){p, code}, TS_ERROR_INVALID, words);
}

/* A crash leaves the test by a jump, so the case is kept where the teardown finds it. */
static char running_case[1 << 16];

int print_failed_case(__attribute__((unused)) void **state) {
  (void)fputs(running_case, stderr);
  running_case[0] = '\0';
  return 0;
}

image assert_agrees(arena *a, const program *p, const char *trace, const target *t, random_state *r,
                    const char *context) {
  writer text = {.arena = a};
  program_print(&text, p);
  (void)snprintf(running_case, sizeof running_case, "%s, %s, %d lanes\n%s%s", context, t->name,
                 t->vector_bytes / 4, text.data, trace ? trace : "");
  image code = compile_trace(a, p, trace, t, NULL);
  const char *difference = image_difference(a, p, &code, r);
  if (difference)
    fail_msg("%s", difference);
  running_case[0] = '\0';
  return code;
}
