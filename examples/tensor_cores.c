/* A rule, written on the public header alone, that puts products of f16 matrices on tensor cores.
 * Its argument, if any, is the command of a runner that checks the kernel, such as
 * "tensorsched-runner --emulate". */
#include <stdio.h>
#include <stdlib.h>
#include <tensorsched/extend.h>

enum { M = 200, K = 168, N = 136, WARPS = 2, STEP_TERMS = 16, VECTOR = 8 };

typedef struct lines {
  int32_t block, warp, step, lane, own;
} lines;

/* A step of a tensor core covers 16 rows or 8 columns, and a thread has two of each. */
static lines split_lines(ts_schedule *s, int32_t t, int32_t loop, int64_t steps, int is_rows) {
  int64_t step = is_rows ? 16 : 8;
  lines l;
  ts_schedule_split(s, t, loop, WARPS * steps * step, &l.block, &loop);
  ts_schedule_split(s, t, loop, steps * step, &l.warp, &loop);
  ts_schedule_split(s, t, loop, step, &l.step, &loop);
  ts_schedule_split(s, t, loop, is_rows ? 8 : 2, is_rows ? &l.own : &l.lane,
                    is_rows ? &l.lane : &l.own);
  return l;
}

static void bind_threads(ts_schedule *s, int32_t t, lines i, lines j) {
  const int32_t bound[] = {i.warp, j.warp, i.lane, j.lane};
  for (int n = 0; n < 4; n++)
    ts_schedule_bind(s, t, bound[n]);
  ts_schedule_unroll(s, t, i.step);
  ts_schedule_unroll(s, t, j.step);
}

/* All threads copy a tile to shared memory, 16 bytes at a time. */
static void copy_tile(ts_schedule *s, int32_t t, int32_t host, int32_t loop) {
  int32_t vectors, lanes, threads;
  ts_schedule_compute_at(s, t, host, loop);
  ts_schedule_space_rows(s, t, VECTOR);
  ts_schedule_split(s, t, 2, VECTOR, &vectors, &lanes);
  ts_schedule_vectorize(s, t, lanes);
  ts_schedule_split(s, t, ts_schedule_fuse(s, t, 1, vectors), (int64_t)WARPS * WARPS * 32, NULL,
                    &threads);
  ts_schedule_bind(s, t, threads);
}

static ts_status use_tensor_cores(void *user, ts_schedule *s, const ts_stage_info *at,
                                  ts_error *e) {
  (void)user, (void)e;
  if (at->fold != TS_ADD || at->rank != 2 || at->axis_count != 3 || at->load_count != 2 ||
      at->axis_extents[0] < 16 || at->axis_extents[1] < 8 ||
      ts_schedule_tensor(s, at->loads[0]->tensor)->type != TS_F16)
    return TS_OK;
  int64_t rows = ts_sample_choice(s, "rows", 3, (int64_t[]){1, 2, 4}, 2);
  int64_t columns = ts_sample_choice(s, "columns", 3, (int64_t[]){2, 4, 8}, 4);
  int64_t terms = STEP_TERMS * ts_sample_choice(s, "steps", 3, (int64_t[]){1, 2, 4}, 2);
  uint32_t turned = (at->loads[0]->strides[2] != 1) | (uint32_t)(at->loads[1]->strides[2] != 1)
                                                          << 1;
  int32_t t = at->stage, turn, step, term;
  int32_t left = ts_schedule_as_matmul(s, t, 0, WARPS * rows * 16, WARPS * columns * 8, terms,
                                       turned, 1, (int32_t[]){2});

  lines i = split_lines(s, t, 0, rows, 1), j = split_lines(s, t, 1, columns, 0);
  ts_schedule_reorder(
      s, t,
      TS_LIST(i.block, j.block, i.warp, j.warp, i.lane, j.lane, i.step, j.step, i.own, j.own));
  bind_threads(s, t, i, j);
  ts_schedule_unroll(s, t, i.own);
  ts_schedule_unroll(s, t, j.own);
  int32_t blocks = ts_schedule_fuse(s, t, i.block, j.block), sums = left + 2;
  ts_schedule_parallel(s, t, blocks);

  ts_schedule_compute_at(s, sums, t, blocks);
  i = split_lines(s, sums, 1, rows, 1), j = split_lines(s, sums, 2, columns, 0);
  ts_schedule_split(s, sums, 3, terms, &turn, &step);
  ts_schedule_split(s, sums, step, STEP_TERMS, &step, &term);
  ts_schedule_reorder(s, sums,
                      TS_LIST(i.block, j.block, turn, i.warp, j.warp, i.lane, j.lane, step, i.step,
                              j.step, i.own, j.own, term));
  bind_threads(s, sums, i, j);
  ts_schedule_mma(s, sums, i.own);
  copy_tile(s, left, sums, turn);
  copy_tile(s, left + 1, sums, turn);
  ts_schedule_pipeline(s, sums, turn,
                       (int32_t)ts_sample_choice(s, "stages", 2, (int64_t[]){2, 3}, 3));
  return TS_OK;
}

int main(int argc, char **argv) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F16, 2, (int64_t[]){M, K});
  ts_output(b, "y", ts_matmul(b, x, ts_input(b, "w", TS_F16, 2, (int64_t[]){K, N})));
  ts_program *program = NULL;
  ts_extensions *set = NULL;
  ts_module *module = NULL;
  ts_error error = {0};
  ts_rule rule = {TS_RULE_SIZE, "cores", NULL, use_tensor_cores, NULL};
  int failed = ts_builder_finish(b, &program, &error) || ts_extensions_create(&set, &error) ||
               ts_extensions_add_rule(set, &rule, &error);
  ts_tune_options options = {.struct_size = TS_TUNE_OPTIONS_SIZE,
                             .target = "cuda-sm80",
                             .trials = TS_NO_TRIALS,
                             .extensions = set,
                             .runners = (const char *const *)argv + 1,
                             .runner_count = argc > 1};
  failed = failed || ts_tune(program, &options, &module, &error);
  if (!failed) {
    const ts_kernel_info *kernel = ts_module_kernel(module, 0);
    printf("%s%s\n", kernel->trace, kernel->checked ? "checked" : "not checked");
  }
  ts_module_destroy(module);
  ts_extensions_destroy(set);
  ts_program_destroy(program);
  return failed ? fprintf(stderr, "%s\n", error.message), EXIT_FAILURE : EXIT_SUCCESS;
}
