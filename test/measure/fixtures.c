/* Programs, judges and hand-assembled kernels for the tests of this folder. */
#include "measure/fixtures.h"

#include "support/buffers.h"

const program *copy_program(arena *a) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(COPY_ELEMENTS));
  ts_expr i = ts_axis(b, COPY_ELEMENTS);
  ts_output(b, "y", TS_COMPUTE(b, TS_AT(b, x, i), i));
  return finish_in(a, b)->program;
}

const program *matmul_program(arena *a, int64_t depth, int64_t used) {
  enum { ROWS = 3, COLUMNS = 5 };
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(ROWS, depth));
  ts_tensor w = ts_constant(b, "w", TS_F32, SHAPE(depth, COLUMNS),
                            random_elements(a, TS_F32, depth * COLUMNS, &(random_state){7}));
  ts_expr i = ts_axis(b, ROWS), j = ts_axis(b, COLUMNS), r = ts_axis(b, used);
  ts_expr product = ts_mul(b, TS_AT(b, x, i, r), TS_AT(b, w, r, j));
  ts_output(b, "y", TS_COMPUTE(b, TS_SUM(b, product, r), i, j));
  return finish_in(a, b)->program;
}

static compiler_pool *make_compiler(arena *a) {
  return compiler_pool_create(a, &(helper_options){.directory = HELPERS}, 1);
}

judge *make_judge(arena *a, judge_options options) {
  if (!options.helpers.directory)
    options.helpers.directory = HELPERS;
  if (!options.compilers)
    options.compilers = make_compiler(a);
  if (!options.target.architecture)
    options.target = target_named(a, "host");
  return judge_create(a, &options);
}

const image *compile_plainly(arena *a, const program *p) {
  target host = target_named(a, "host");
  compilation *job = NEW(a, compilation);
  *job = (compilation){.program = p, .target = &host};
  compile_all(a, make_compiler(a), job, 1);
  if (job->outcome != TS_MEASURED)
    fail_msg("%s", job->message);
  return &job->image;
}

#ifdef __x86_64__
#define CODE(w, text) write_bytes(w, text, sizeof(text) - 1)

/* Afterwards rsi and rdi point just past what was read and written. */
static void emit_copy(writer *w, uint32_t bytes, bool from_workspace) {
  CODE(w, "\x49\x89\xf0"); /* mov r8, rsi */
  if (!from_workspace)
    CODE(w, "\x48\x8b\x37");       /* mov rsi, [rdi] */
  CODE(w, "\x48\x8b\x7f\x08\xb9"); /* mov rdi, [rdi + 8]; mov ecx, bytes */
  write_u32(w, bytes);
  CODE(w, "\xf3\xa4"); /* rep movsb */
}

static void emit_store_past_output(writer *w, int32_t offset) {
  CODE(w, "\xc6\x87"); /* mov byte [rdi + offset], 1 */
  write_u32(w, (uint32_t)offset);
  CODE(w, "\x01");
}

static void emit_ending(writer *w, behaviour what) {
  switch (what) {
  case WRITES_INPUT: CODE(w, "\xf6\x56\xff"); break;           /* not byte [rsi - 1] */
  case OVERRUNS_WORKSPACE: CODE(w, "\x41\xf6\x50\xff"); break; /* not byte [r8 - 1] */
  case TRAPS: CODE(w, "\x0f\x0b"); break;                      /* ud2 */
  case SPINS: CODE(w, "\xeb\xfe"); break;                      /* jmp . */
  default: break;
  }
  CODE(w, "\xc3"); /* ret */
}
#else
/* Afterwards x2 and x3 point just past what was read and written. */
static void emit_copy(writer *w, uint32_t bytes, bool from_workspace) {
  write_u32(w, 0xa9400c02); /* ldp x2, x3, [x0] */
  if (from_workspace)
    write_u32(w, 0xaa0103e2);            /* mov x2, x1 */
  write_u32(w, 0x52800004 | bytes << 5); /* mov w4, bytes */
  write_u32(w, 0x38401445);              /* ldrb w5, [x2], 1 */
  write_u32(w, 0x38001465);              /* strb w5, [x3], 1 */
  write_u32(w, 0x71000484);              /* subs w4, w4, 1 */
  write_u32(w, 0x54ffffa1);              /* b.ne . - 12 */
}

static void emit_store_past_output(writer *w, int32_t offset) {
  /* mov x4, offset, in the form for its sign */
  write_u32(w,
            offset < 0 ? 0x92800004 | ~(uint32_t)offset << 5 : 0xd2800004 | (uint32_t)offset << 5);
  write_u32(w, 0x52800025); /* mov w5, 1 */
  write_u32(w, 0x38246865); /* strb w5, [x3, x4] */
}

static void emit_ending(writer *w, behaviour what) {
  switch (what) {
  case WRITES_INPUT: write_u32(w, 0x381ff05f); break;       /* sturb wzr, [x2, -1] */
  case OVERRUNS_WORKSPACE: write_u32(w, 0x381ff03f); break; /* sturb wzr, [x1, -1] */
  case TRAPS: write_u32(w, 0); break;                       /* udf 0 */
  case SPINS: write_u32(w, 0x14000000); break;              /* b . */
  default: break;
  }
  write_u32(w, 0xd65f03c0); /* ret */
}
#endif

image *assemble(arena *a, behaviour what) {
  enum { BYTES = COPY_ELEMENTS * sizeof(float) };
  writer w = {.arena = a};
  emit_copy(&w, what == COPIES_HALF ? BYTES / 8 * 4 : BYTES, what == COPIES_WORKSPACE);
  switch (what) {
  case WRITES_INTO_SLACK: emit_store_past_output(&w, 0); break;
  case WRITES_FAR_PAST_END: emit_store_past_output(&w, BUFFER_ALIGNMENT); break;
  case WRITES_BEFORE_START: emit_store_past_output(&w, -BYTES - 1); break;
  default: break;
  }
  emit_ending(&w, what);
  static const image_phase phase = {.tasks = 1};
  static const layout row_major[2];
  image *i = NEW(a, image);
  *i = (image){(const uint8_t *)w.data, w.size, w.size, &phase, 1, row_major, 2, BYTES};
  return i;
}

void assert_outcome(const candidate *c, ts_outcome outcome, const char *words) {
  const char *message = c->measurement.message ? c->measurement.message : "";
  if (c->measurement.outcome != outcome)
    fail_msg("the outcome is %d and not %d: %s", c->measurement.outcome, outcome, message);
  assert_contains(message, words);
  if (outcome != TS_MEASURED)
    assert_true(c->seconds == 0 && c->measurement.sample_count == 0);
}
