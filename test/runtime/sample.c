/* Images whose phases are C functions, and a small module made of them. */
#include "sample.h"

#include "support/testing.h"

#include <string.h>

image image_calling(arena *a, phase_function function, int64_t tasks) {
  writer code = {.arena = a};
#ifdef __x86_64__
  enum { ENTRY = 1 };
  write_bytes(&code, "\xcc\x48\xb8", 3); /* int3; movabs $function, %rax */
  write_u64(&code, (uintptr_t)function);
  write_bytes(&code, "\xff\xe0", 2); /* jmp *%rax */
#else
  enum { ENTRY = 4 };
  write_u32(&code, 0);          /* udf 0 */
  write_u32(&code, 0x58000050); /* ldr x16, function */
  write_u32(&code, 0xd61f0200); /* br x16 */
  write_u64(&code, (uintptr_t)function);
#endif
  return (image){.code = (const uint8_t *)code.data,
                 .code_size = code.size,
                 .text_size = code.size,
                 .phases = COPY_ARRAY(a, image_phase, (&(image_phase){ENTRY, tasks}), 1),
                 .phase_count = 1};
}

/* The weights are stored by columns, with a spare row. */
static const digit by_columns[] = {{1, 1, SAMPLE_COLUMNS}, {0, 1, SAMPLE_ROWS + 1}};

static void multiply(void *const *parameters, void *shared, void *scratch, int64_t begin,
                     int64_t end) {
  (void)shared;
  const float *x = parameters[0], *w = parameters[1];
  float *row = scratch, *product = parameters[2];
  for (int64_t r = begin; r < end; r++) {
    for (int64_t c = 0; c < SAMPLE_COLUMNS; c++)
      row[c] = x[r * SAMPLE_COLUMNS + c] * w[c * (SAMPLE_ROWS + 1) + r];
    memcpy(product + r * SAMPLE_COLUMNS, row, SAMPLE_COLUMNS * sizeof *row);
  }
}

static void negate(void *const *parameters, void *shared, void *scratch, int64_t begin,
                   int64_t end) {
  (void)scratch;
  float *staged = shared, *y = parameters[1];
  for (int64_t i = begin; i < end; i++)
    staged[i] = ((const float *)parameters[0])[i];
  for (int64_t i = begin; i < end; i++)
    y[i] = -staged[i];
}

static void describe_values(arena *a, module_value *values) {
  float *weights = NEW_ARRAY(a, float, SAMPLE_ELEMENTS);
  for (int i = 0; i < SAMPLE_ELEMENTS; i++)
    weights[i] = (float)(i + 1);
  shape matrix = {2, {SAMPLE_ROWS, SAMPLE_COLUMNS}};
  values[SAMPLE_X] = (module_value){VALUE_INPUT, "x", TS_F32, matrix};
  values[SAMPLE_W] = (module_value){VALUE_CONSTANT, "w", TS_F32, matrix, {2, by_columns}, weights};
  values[SAMPLE_T] = (module_value){VALUE_WORKSPACE, NULL, TS_F32, matrix, .offset = 128};
  values[SAMPLE_U] = (module_value){VALUE_WORKSPACE, NULL, TS_F32, matrix, .offset = 0};
  values[SAMPLE_Y] = (module_value){VALUE_OUTPUT, "y", TS_F32, matrix};
}

sample *sample_create(arena *a) {
  static const layout packed_second[] = {{0}, {2, by_columns}, {0}}, plain[2] = {0};
  static const int bindings[][3] = {
      {SAMPLE_X, SAMPLE_W, SAMPLE_T}, {SAMPLE_T, SAMPLE_W, SAMPLE_U}, {SAMPLE_U, SAMPLE_Y}};
  sample *s = NEW(a, sample);
  describe_values(a, s->values);
  s->images[0] = image_calling(a, multiply, SAMPLE_ROWS);
  s->images[0].layouts = packed_second;
  s->images[0].parameter_count = COUNT_OF(packed_second);
  s->images[0].scratch_bytes = SAMPLE_COLUMNS * sizeof(float);
  s->images[1] = image_calling(a, negate, SAMPLE_ELEMENTS);
  s->images[1].layouts = plain;
  s->images[1].parameter_count = COUNT_OF(plain);
  s->images[1].shared_bytes = SAMPLE_ELEMENTS * sizeof(float);
  s->launches[0] = (module_launch){0, bindings[0], {0, 1, "first", "split", 21, 5, 0.5, 0.25}};
  s->launches[1] = (module_launch){0, bindings[1]};
  s->launches[2] = (module_launch){1, bindings[2]};
  s->parts = (module_parts){.target = {"host", HOST_ARCHITECTURE},
                            .threads = 2,
                            .trials = 9,
                            .values = s->values,
                            .value_count = COUNT_OF(s->values),
                            .images = s->images,
                            .image_count = COUNT_OF(s->images),
                            .launches = s->launches,
                            .launch_count = COUNT_OF(s->launches)};
  return s;
}

ts_module *sample_make(arena *a, const sample *s) {
  ts_module *module;
  ts_error error = {0};
  if (module_make(&s->parts, &module, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, module);
  return module;
}

void assert_sample_runs_right(arena *a, const ts_module *module, const ts_executor *executor) {
  float *x = NEW_ARRAY(a, float, SAMPLE_ELEMENTS + 1) + 1, y[SAMPLE_ELEMENTS] = {0};
  for (int i = 0; i < SAMPLE_ELEMENTS; i++)
    x[i] = (float)(i - 5);
  size_t size = ts_module_workspace_size(module, executor);
  char *workspace = NEW_ARRAY(a, char, size + 2) + 1;
  memset(workspace, 0x55, size + 1);
  assert_int_equal(
      ts_module_run(module, (const void *[]){x}, (void *[]){y}, workspace, executor, NULL), TS_OK);
  for (int i = 0; i < SAMPLE_ELEMENTS; i++)
    assert_int_equal((int)y[i], (5 - i) * (i + 1) * (i + 1));
  assert_int_equal(workspace[size], 0x55);
}
