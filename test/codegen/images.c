/* Images are tight where it counts, the same each time, and import nothing. */
#include "kernels.h"

#include "codegen/llvm/pipeline.h"
#include "codegen/x86/x86.h"

#include <stdlib.h>
#include <string.h>

/* A register tile of a 3x3 convolution and its activation: `rows` pixels by `vectors` of channels.
 */
typedef struct tile {
  const char *target;
  int rows, vectors, lanes;
  int steps; /* of the reduction in one iteration */
  bool erf;  /* in place of a ReLU; its many constants compete for the registers */
} tile;

static const tile tiles[] = {
    {"x86-64-v3", 6, 2, 8, 1},       {"x86-64-v3", 4, 3, 8, 1},         {"x86-64-v4", 6, 4, 16, 1},
    {"x86-64-v4", 14, 2, 16, 1},     {"x86-64-v4", 7, 3, 16, 1},        {"x86-64-v4", 8, 3, 16, 1},
    {"x86-64-v3", 6, 2, 8, 4},       {"x86-64-v3", 4, 3, 8, 4},         {"x86-64-v4", 14, 2, 16, 4},
    {"x86-64-v3", 4, 3, 8, 1, true}, {"x86-64-v4", 14, 2, 16, 1, true},
};

enum { IMAGE, WEIGHTS, OUTPUT, CHANNELS = 64, WIDTH = 58 };

/* The sum of variable i times strides[i], and of a constant. */
static const expr *linear(arena *a, const int64_t strides[4], int64_t constant) {
  const expr *sum = expr_by(a, OP_MUL, expr_axis(a, 0), strides[0]);
  for (int i = 1; i < 4; i++)
    sum = expr_binary(a, OP_ADD, sum, expr_by(a, OP_MUL, expr_axis(a, i), strides[i]));
  return expr_by(a, OP_ADD, sum, constant);
}

static const expr *tile_product(arena *a, const tile *t, int64_t step, int64_t row,
                                int64_t column) {
  int64_t depth = CHANNELS, width = (int64_t)t->vectors * t->lanes;
  const expr *pixel =
      linear(a, (int64_t[]){t->rows * depth, WIDTH * depth, depth, t->steps}, row * depth + step);
  const expr *weight =
      linear(a, (int64_t[]){9 * depth * width, 3 * depth * width, depth * width, t->steps * width},
             step * width + column * t->lanes);
  return expr_binary(a, OP_MUL,
                     expr_broadcast(a, expr_read(a, TS_F32, 1, IMAGE, pixel, NULL), t->lanes),
                     expr_read(a, TS_F32, t->lanes, WEIGHTS, weight, NULL));
}

static loop_kernel tile_kernel(arena *a, const tile *t) {
  int count = t->rows * t->vectors;
  const expr *zero = expr_broadcast(a, expr_float(a, TS_F32, 0), t->lanes);
  const statement **parts = NEW_ARRAY(a, const statement *, 2 * count + 1);
  const statement **updates = NEW_ARRAY(a, const statement *, t->steps *count);
  for (int i = 0; i < count; i++) {
    const expr *sum = expr_register(a, TS_F32, t->lanes, i);
    const expr *offset =
        expr_by(a, OP_ADD, task_offset(a, count * t->lanes), (int64_t)i * t->lanes);
    parts[i] = statement_set(a, i, zero);
    for (int step = 0; step < t->steps; step++) {
      const expr *product = tile_product(a, t, step, i / t->vectors, i % t->vectors);
      updates[step * count + i] = statement_set(a, i, expr_binary(a, OP_ADD, sum, product));
    }
    const expr *result = t->erf ? expr_unary(a, OP_ERF, sum) : expr_binary(a, OP_MAX, sum, zero);
    parts[count + 1 + i] = statement_write(a, OUTPUT, offset, result, NULL);
  }
  const statement *channels =
      serial_loop(a, 3, CHANNELS / t->steps, statement_block(a, t->steps * count, updates));
  parts[count] = serial_loop(a, 1, 3, serial_loop(a, 2, 3, channels));
  return kernel_of(a, 3, (ts_type[]){TS_F32, TS_F32, TS_F32}, 4,
                   statement_block(a, 2 * count + 1, parts));
}

static image tile_image(arena *a, const tile *t) {
  loop_kernel k = tile_kernel(a, t);
  target machine = target_named(a, t->target);
  return generate_image(a, &k, &machine);
}

static const char *tile_assembly(arena *a, const tile *t) {
  image i = tile_image(a, t);
  target machine = target_named(a, t->target);
  return disassemble_image(a, &i, &machine);
}

static int occurrences(const char *text, const char *word) {
  int count = 0;
  for (; (text = strstr(text, word)); text++)
    count++;
  return count;
}

/* The first branch closes the innermost loop. Gives the lines from its target up to it. */
static const char *inner_loop(arena *a, const char *assembly) {
  const char *end = strstr(assembly, "jne");
  assert_non_null(end);
  unsigned long offset = strtoul(end + strlen("jne"), NULL, 16);
  assert_int_equal(offset % 32, 0);
  const char *start = strstr(assembly, arena_format(a, "%6lx:", offset));
  assert_non_null(start);
  return arena_format(a, "%.*s", (int)(end - start), start);
}

ARENA_TEST(a_register_tile_has_only_loads_and_fmas_in_its_loop) {
  for (const tile *t = tiles; t < tiles + COUNT_OF(tiles); t++) {
    const char *loop = inner_loop(a, tile_assembly(a, t));
    int fmas = t->steps * t->rows * t->vectors, loads = t->steps * (t->rows + t->vectors);
    int pointers_and_counter = 3;
    assert_int_equal(occurrences(loop, "vfmadd"), fmas);
    assert_int_equal(occurrences(loop, t->lanes == 16 ? "%zmm" : "%ymm"), 3 * fmas + loads);
    assert_int_equal(occurrences(loop, "\n") - occurrences(loop, "nop"),
                     fmas + loads + pointers_and_counter);
    /* Only the padding before the branch may have an indexed address. */
    assert_int_equal(occurrences(loop, ",%r"), occurrences(loop, "(%rax,%rax)"));
  }
}

ARENA_TEST(a_relu_is_one_instruction) {
  const char *assembly = tile_assembly(a, &tiles[0]);
  assert_int_equal(occurrences(assembly, "vmaxps"), tiles[0].rows * tiles[0].vectors);
  assert_int_equal(occurrences(assembly, "vcmp"), 0);
}

ARENA_TEST(the_bytes_do_not_depend_on_what_was_compiled_before) {
  image first[COUNT_OF(tiles)];
  for (int i = 0; i < COUNT_OF(tiles); i++)
    first[i] = tile_image(a, &tiles[i]);
  for (int i = COUNT_OF(tiles) - 1; i >= 0; i--) {
    image again = tile_image(a, &tiles[i]);
    assert_int_equal(again.code_size, first[i].code_size);
    assert_memory_equal(again.code, first[i].code, again.code_size);
  }
}

ARENA_TEST(the_disassembly_labels_each_phase) {
  loop_kernel k = tile_kernel(a, &tiles[0]);
  k.phases = (phase[]){k.phases[0], {0, 1, statement_nothing()}};
  k.phase_count = 2;
  target t = target_named(a, tiles[0].target);
  image i = generate_image(a, &k, &t);
  const char *assembly = disassemble_image(a, &i, &t);
  assert_contains(assembly, "phase0:\n     0:");
  assert_contains(assembly, arena_format(a, "phase1:\n%6x:", (unsigned)i.phases[1].entry));
}

ARENA_TEST(with_vnni_four_products_and_their_sum_are_one_instruction) {
  static const struct {
    const char *target;
    uint64_t feature;
    int lanes;
  } cpus[] = {{"x86-64-v4", FEATURE_AVX512_VNNI, 16},
              {"x86-64-v4", FEATURE_AVX512_VNNI, 4},
              {"x86-64-v3", FEATURE_AVX_VNNI, 8}};
  for (int c = 0; c < COUNT_OF(cpus); c++) {
    target t = target_named(a, cpus[c].target);
    t.features |= cpus[c].feature;
    int lanes = cpus[c].lanes;
    const expr *dot =
        expr_binary(a, OP_QUAD_DOT, task_read(a, TS_I32, lanes, 1), task_read(a, TS_I32, lanes, 2));
    const expr *sum = expr_binary(a, OP_ADD, task_read(a, TS_I32, lanes, 0), dot);
    loop_kernel k = kernel_of(a, 3, (ts_type[]){TS_I32, TS_I32, TS_I32}, 2,
                              statement_write(a, 0, task_offset(a, lanes), sum, NULL));
    image i = generate_image(a, &k, &t);
    const char *assembly = disassemble_image(a, &i, &t);
    assert_int_equal(occurrences(assembly, "vpdpbusd"), 1);
    assert_int_equal(occurrences(assembly, "vpadd") + occurrences(assembly, "vpmul"), 0);
  }
}

ARENA_TEST(a_kernel_may_have_no_phase) {
  target t = target_named(a, "x86-64");
  image i = generate_image(a, &(loop_kernel){0}, &t);
  assert_int_equal(i.code_size, 0);
  assert_string_equal(disassemble_image(a, &i, &t), "");
}

/* Claims that SSE2 can round, which has LLVM call libm. */
static void compile_floor_as_a_call(arena *a, void *data) {
  (void)data;
  target t = target_named(a, "x86-64");
  const expr *value = expr_unary(a, OP_FLOOR, task_read(a, TS_F32, 1, 0));
  loop_kernel k = kernel_of(a, 1, (ts_type[]){TS_F32}, 1,
                            statement_write(a, 0, task_offset(a, 1), value, NULL));
  generate_image(a, &k, &t); /* starts LLVM */
  machine m = x86_backend.describe(a, &t);
  m.rounds_floats = true;
  link_object(a, compile_module(a, emit_module(a, (const loop_kernel *[]){&k}, &m, 1), &m),
              &x86_backend);
}

TEST(an_import_is_refused_by_name) {
  assert_fails(compile_floor_as_a_call, NULL, TS_ERROR_INTERNAL, "would import \"floorf\"");
}

static void compile_mismatched_operands(arena *a, void *data) {
  (void)data;
  target t = target_named(a, "x86-64");
  const expr *value =
      expr_binary(a, OP_ADD, task_read(a, TS_F32, 4, 0), task_read(a, TS_F32, 8, 0));
  loop_kernel k = kernel_of(a, 1, (ts_type[]){TS_F32}, 1,
                            statement_write(a, 0, task_offset(a, 4), value, NULL));
  generate_image(a, &k, &t);
}

TEST(malformed_ir_gives_an_error) {
  assert_fails(compile_mismatched_operands, NULL, TS_ERROR_INTERNAL, "accept the kernel");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_register_tile_has_only_loads_and_fmas_in_its_loop),
      cmocka_unit_test(a_relu_is_one_instruction),
      cmocka_unit_test(the_bytes_do_not_depend_on_what_was_compiled_before),
      cmocka_unit_test(the_disassembly_labels_each_phase),
      cmocka_unit_test(with_vnni_four_products_and_their_sum_are_one_instruction),
      cmocka_unit_test(a_kernel_may_have_no_phase),
      cmocka_unit_test(an_import_is_refused_by_name),
      cmocka_unit_test(malformed_ir_gives_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
