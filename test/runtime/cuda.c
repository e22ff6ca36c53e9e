/* The public calls that run a module on a GPU, over a fake driver. */
#include "runtime/cuda/kernel.h"
#include "runtime/fake_cuda.h"
#include "runtime/module.h"
#include "runtime/ptx.h"
#include "support/testing.h"

#include <string.h>

enum { BLOCKS = 3, THREADS = 8, ELEMENTS = BLOCKS * THREADS * 4, BYTES = ELEMENTS * 4 };
enum { X, W, T, Y, VALUES };

/* ---- The module: t = x * w; y = t * w, where element i of w is i + 1 ---- */

/* It moves 16 bytes at once, which fails unless they are aligned. Its second phase has no tasks. */
static image *multiplication(arena *a, int64_t blocks, uint32_t threads) {
  image *i = ptx_image(a, 3, blocks, threads, 16,
                       (const char *[]){"ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%rd0];\n"
                                        "ld.global.v4.f32 {%f4, %f5, %f6, %f7}, [%rd1];\n"
                                        "mul.rn.f32 %f0, %f0, %f4;\nmul.rn.f32 %f1, %f1, %f5;\n"
                                        "mul.rn.f32 %f2, %f2, %f6;\nmul.rn.f32 %f3, %f3, %f7;\n"
                                        "st.global.v4.f32 [%rd3], {%f0, %f1, %f2, %f3};",
                                        "trap;",
                                        "ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%rd3];\n"
                                        "st.global.v4.f32 [%rd2], {%f0, %f1, %f2, %f3};",
                                        NULL});
  image_phase *phases = (image_phase *)i->phases;
  phases[1].tasks = 0;
  phases[2].block_bytes = 100 << 10;
  return i;
}

static const float *counting(arena *a, int count) {
  float *values = NEW_ARRAY(a, float, count);
  for (int i = 0; i < count; i++)
    values[i] = (float)(i + 1);
  return values;
}

static module_parts *sample(arena *a) {
  static const int first[] = {X, W, T}, second[] = {T, W, Y};
  static const module_launch launches[] = {{0, first, {.name = "first"}},
                                           {0, second, {.name = "second"}}};
  shape s = {1, {ELEMENTS}};
  module_value values[] = {{VALUE_INPUT, "x", TS_F32, s},
                           {VALUE_CONSTANT, "w", TS_F32, s, .data = counting(a, ELEMENTS)},
                           {VALUE_WORKSPACE, "t", TS_F32, s},
                           {VALUE_OUTPUT, "y", TS_F32, s}};
  module_parts parts = {target_named(a, "cuda-sm80"),
                        1,
                        .values = COPY_ARRAY(a, module_value, values, VALUES),
                        VALUES,
                        multiplication(a, BLOCKS, THREADS),
                        1,
                        launches,
                        COUNT_OF(launches)};
  return COPY_ARRAY(a, module_parts, &parts, 1);
}

/* It goes through the public loader, which must accept it on any machine. */
static const ts_module *load(arena *a, const module_parts *parts) {
  ts_module *made, *loaded;
  ts_error error = {0};
  size_t size;
  if (module_make(parts, &made, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, made);
  const void *bytes = ts_module_bytes(made, &size);
  if (ts_module_load_memory(bytes, size, &loaded, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, loaded);
  return loaded;
}

/* ---- The host, which owns the context and the memory. Here, that is the CPU's too. ---- */

typedef struct host {
  const cuda_driver *driver;
  cuda_context context;
  float *x, *y;
  void *workspace;
} host;

static void leave(void *data) {
  const host *h = data;
  h->driver->context_set(NULL);
  h->driver->context_release(0);
}

static void *allocate(const host *h, size_t bytes, size_t skew) {
  cuda_pointer pointer;
  assert_int_equal(h->driver->memory_allocate(&pointer, bytes + skew), CUDA_OK);
  return (char *)pointer + skew;
}

/* It leaves the thread with no context, and the fake driver's counts at zero. */
static host *enter(arena *a, const ts_module *module, size_t skew) {
  fake_cuda = (fake_state){0};
  host *h = NEW(a, host);
  h->driver = cuda_load(a);
  assert_int_equal(h->driver->context_retain(&h->context, 0), CUDA_OK);
  arena_defer(a, leave, h);
  h->driver->context_set(h->context);
  h->x = allocate(h, ts_module_input(module, 0)->bytes, skew);
  h->y = allocate(h, ts_module_output(module, 0)->bytes, skew);
  h->workspace = allocate(h, ts_module_workspace_size(module, NULL), skew != 0);
  memcpy(h->x, counting(a, ELEMENTS), ts_module_input(module, 0)->bytes);
  h->driver->context_set(NULL);
  fake_cuda = (fake_state){0};
  return h;
}

static void destroy(void *on_gpu) { ts_cuda_module_destroy(on_gpu); }

static ts_cuda_module *prepare(arena *a, const ts_module *module, const ts_cuda_options *options) {
  ts_cuda_module *on_gpu;
  ts_error error = {0};
  if (ts_cuda_module_create(module, options, &on_gpu, &error) != TS_OK)
    arena_raise(a, &error);
  arena_defer(a, destroy, on_gpu);
  return on_gpu;
}

static ts_status run(const ts_cuda_module *on_gpu, const host *h, void *stream, ts_error *error) {
  return ts_cuda_run(on_gpu, NULL, &(const void *){h->x}, &(void *){h->y}, h->workspace, stream,
                     error);
}

static ts_status capture(const ts_cuda_module *on_gpu, const host *h, ts_cuda_graph **graph,
                         ts_error *error) {
  return ts_cuda_graph_create(on_gpu, NULL, &(const void *){h->x}, &(void *){h->y}, h->workspace,
                              graph, error);
}

static void assert_right_and_erase(const host *h) {
  for (int i = 0; i < ELEMENTS; i++)
    assert_true(h->y[i] == h->x[i] * (float)((i + 1) * (i + 1)));
  memset(h->y, 0, BYTES);
}

static cuda_context current(const host *h) {
  cuda_context context;
  h->driver->context_get(&context);
  return context;
}

/* ---- Running ---- */

ARENA_TEST(a_run_goes_to_the_callers_stream_and_neither_allocates_nor_waits) {
  const ts_module *module = load(a, sample(a));
  const host *h = enter(a, module, 0);
  cuda_stream stream;
  h->driver->context_set(h->context);
  h->driver->stream_create(&stream, 0);
  const ts_cuda_module *on_gpu = prepare(a, module, NULL);
  fake_cuda = (fake_state){"cuMemcpyAsync"};
  assert_int_equal(run(on_gpu, h, stream, NULL), TS_OK);
  assert_right_and_erase(h);
  assert_ptr_equal(fake_cuda.stream, stream);
  assert_int_equal(fake_cuda.creations + fake_cuda.waits + fake_cuda.calls, 0);
  assert_ptr_equal(current(h), h->context);
  h->driver->stream_destroy(stream);
}

ARENA_TEST(the_primary_context_is_taken_only_if_the_caller_has_none) {
  const ts_module *module = load(a, sample(a));
  const host *h = enter(a, module, 0);
  fake_cuda = (fake_state){"cuDevicePrimaryCtxRetain"};
  const ts_cuda_module *on_gpu =
      prepare(a, module, &(ts_cuda_options){TS_CUDA_OPTIONS_SIZE, h->context});
  assert_int_equal(run(on_gpu, h, NULL, NULL), TS_OK);
  assert_right_and_erase(h);
  assert_null(current(h));
  h->driver->context_set(h->context);
  prepare(a, module, NULL);
  assert_int_equal(fake_cuda.calls, 0);
  h->driver->context_set(NULL);
  prepare(a, module, NULL);
  assert_int_equal(fake_cuda.calls, 1);
  assert_null(current(h));
}

ARENA_TEST(options_may_be_of_the_first_release_or_of_a_later_one_that_sets_nothing_new) {
  const ts_module *module = load(a, sample(a));
  struct {
    ts_cuda_options known;
    uint64_t added;
  } newer = {{sizeof newer}};
  prepare(a, module, &newer.known);
  prepare(a, module, &(ts_cuda_options){16});
  newer.added = 1;
  ts_cuda_module *on_gpu;
  assert_int_equal(ts_cuda_module_create(module, &newer.known, &on_gpu, NULL),
                   TS_ERROR_UNSUPPORTED);
  assert_int_equal(ts_cuda_module_create(module, &(ts_cuda_options){8}, &on_gpu, NULL),
                   TS_ERROR_INVALID);
}

ARENA_TEST(a_graph_replays_on_new_inputs_which_need_only_their_elements_alignment) {
  const ts_module *module = load(a, sample(a));
  const host *h = enter(a, module, sizeof(float));
  ts_cuda_graph *graph;
  assert_int_equal(capture(prepare(a, module, NULL), h, &graph, NULL), TS_OK);
  fake_cuda = (fake_state){"cuLaunchKernel"};
  for (int i = 0; i < 2; i++) {
    h->x[ELEMENTS - 1] = (float)-i;
    assert_int_equal(ts_cuda_graph_launch(graph, (void *)2, NULL), TS_OK);
    assert_right_and_erase(h);
  }
  assert_ptr_equal(fake_cuda.stream, (void *)2);
  assert_int_equal(fake_cuda.calls, 0);
  ts_cuda_graph_destroy(graph);
}

/* Its kernel moves elements 8 to 11 of its first parameter, in a box, to 0 and 8 of its third. */
static const image *fetching(arena *a) {
  static const char text[] =
      ".version 8.4 .target sm_90a .address_size 64 .extern .shared .align 1024 .b8 box[];"
      ".entry phase0(.param .u64 x, .param .u64 w, .param .u64 y, .param .u64 common,"
      ".param .align 64 .b8 map[128]) { .reg .b64 %d<4>; .reg .pred %p;"
      "mov.b64 %d0, map; cvta.param.u64 %d0, %d0; ld.param.u64 %d1, [y];"
      "mbarrier.init.shared.b64 [box+128], 1; fence.proxy.async;"
      "mbarrier.arrive.expect_tx.shared.b64 _, [box+128], 128;"
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [box],"
      "[%d0, {0, 0, 0}], [box+128];"
      "again: mbarrier.try_wait.parity.shared.b64 %p, [box+128], 0; @!%p bra again;"
      "ld.shared.v2.b64 {%d2, %d3}, [box+16]; st.global.v2.b64 [%d1], {%d2, %d3};"
      "st.global.v2.b64 [%d1+32], {%d2, %d3}; }";
  static const image_phase phase = {0, 1, 1, 136};
  static const tensor_map map = {0, 4, 16, {32, 1, 1}, {4, 128, 128}, {32, 1, 1}};
  image *i = multiplication(a, 1, 1);
  *i = (image){
      (const uint8_t *)text, sizeof text, sizeof text, &phase, 1, i->layouts, 3, .maps = &map, 1};
  return i;
}

ARENA_TEST(tensor_maps_follow_the_pointers_of_each_run_and_graph) {
  module_parts *parts = sample(a);
  parts->images = fetching(a);
  const ts_module *module = load(a, parts);
  const host *hosts[] = {enter(a, module, 0), enter(a, module, sizeof(float))};
  const ts_cuda_module *on_gpu = prepare(a, module, NULL);
  ts_cuda_graph *graph;
  assert_int_equal(capture(on_gpu, hosts[1], &graph, NULL), TS_OK);
  fake_cuda = (fake_state){0};
  for (int i = 0; i < 3; i++) {
    const host *h = hosts[i > 0];
    h->x[8] = (float)-i - 1;
    assert_int_equal(i == 1 ? ts_cuda_graph_launch(graph, NULL, NULL) : run(on_gpu, h, NULL, NULL),
                     TS_OK);
    assert_true(h->y[0] == h->x[8]);
  }
  assert_int_equal(fake_cuda.creations + fake_cuda.waits, 0);
  ts_cuda_graph_destroy(graph);
  fake_cuda = (fake_state){"cuTensorMapEncodeTiled", 0, 2, CUDA_INVALID_VALUE};
  ts_error error = {0};
  assert_int_equal(run(on_gpu, hosts[0], NULL, &error), TS_ERROR_DEVICE);
  assert_contains(error.message, "at kernel \"second\": cannot describe a tensor");
}

/* y[2, n] = x[2, n] * the first four of row n - 1 of a matrix with five columns, as [2, 2]. */
static module_parts *sample_with_range(arena *a) {
  static const int bound[] = {2, 4, 3}, stand_ins[] = {2, 3};
  static const module_launch launch = {0, bound};
  static const ts_dim_info dim = {TS_DIM_INFO_SIZE, "n", 1, 2};
  static const module_variant variant = {0, 1, stand_ins};
  static const int64_t extents[][4] = {{2, 1, 2, 1}, {2, 2, 2, 2}};
  static const module_size sizes[] = {{0, 1, extents[0]}, {0, 0, extents[1]}};
  shape s = {2, {2, 2}};
  module_value values[] = {{VALUE_INPUT, "x", TS_F32, s},
                           {VALUE_OUTPUT, "y", TS_F32, s},
                           {VALUE_WORKSPACE, "", TS_F32, s},
                           {VALUE_WORKSPACE, "", TS_F32, s, .offset = BUFFER_ALIGNMENT},
                           {VALUE_BY_SIZE, "", TS_F32, {2, {2, 5}}, .data = counting(a, 10)}};
  module_parts *parts = sample(a);
  parts->values = COPY_ARRAY(a, module_value, values, parts->value_count = COUNT_OF(values));
  parts->images = multiplication(a, 1, 1);
  parts->launches = &launch;
  parts->launch_count = 1;
  parts->ranges = (module_ranges){&dim, 1, &variant, 1, sizes, 2, 2, 4};
  return parts;
}

ARENA_TEST(a_smaller_size_gets_its_stand_ins_and_its_aligned_row) {
  const ts_module *module = load(a, sample_with_range(a));
  const host *h = enter(a, module, 0);
  const ts_cuda_module *on_gpu = prepare(a, module, NULL);
  const void *inputs[] = {h->x};
  void *outputs[] = {h->y};
  assert_int_equal(run(on_gpu, h, NULL, NULL), TS_OK);
  assert_memory_equal(h->y, ((float[]){1, 4, 9, 16}), 4 * sizeof(float));
  assert_int_equal(ts_cuda_run(on_gpu, &(int64_t){1}, inputs, outputs, h->workspace, NULL, NULL),
                   TS_OK);
  assert_memory_equal(h->y, ((float[]){1 * 6, 2 * 8, 9, 16}), 4 * sizeof(float));
  ts_error error = {0};
  assert_int_equal(ts_cuda_run(on_gpu, &(int64_t){3}, inputs, outputs, h->workspace, NULL, &error),
                   TS_ERROR_INVALID);
  assert_contains(error.message, "tuned for 1..2");
}

/* ---- Tensor maps, over a driver that writes down what it is told ---- */

typedef struct noted_map {
  uint64_t type, address, extents[MAP_RANK], strides[MAP_RANK - 1], box[MAP_RANK];
} noted_map;

static cuda_result note_map(cuda_map *map, unsigned type, uint32_t rank, void *address,
                            const uint64_t *e, const uint64_t *s, const uint32_t *box,
                            const uint32_t *steps, unsigned interleave, unsigned swizzle,
                            unsigned fetch, unsigned outside) {
  (void)fetch;
  assert_true(rank == MAP_RANK && (uintptr_t)map % CUDA_MAP_ALIGNMENT == 0);
  assert_true(steps[0] * steps[1] * steps[2] == 1 && swizzle == ENCODE_SWIZZLE_128);
  assert_true(interleave == ENCODE_NOT_INTERLEAVED && outside == ENCODE_ZEROS_OUTSIDE);
  *(noted_map *)map = (noted_map){
      type, (uintptr_t)address, {e[0], e[1], e[2]}, {s[0], s[1]}, {box[0], box[1], box[2]}};
  return CUDA_OK;
}

static cuda_result expect_maps(cuda_function f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                               unsigned by, unsigned bz, unsigned bytes, cuda_stream stream,
                               void **arguments, void **extra) {
  (void)f, (void)gx, (void)gy, (void)gz, (void)bx, (void)by, (void)bz, (void)bytes, (void)extra;
  static const noted_map expected[] = {{ENCODE_16_BITS, 0x2010, {40, 5, 2}, {80, 400}, {64, 8, 1}},
                                       {ENCODE_32_BITS, 0x4000, {4, 1, 1}, {16, 16}, {32, 1, 8}}};
  assert_memory_equal(arguments[4], &expected[0], sizeof(noted_map));
  assert_memory_equal(arguments[5], &expected[1], sizeof(noted_map));
  ++*(int *)stream;
  return CUDA_OK;
}

static void load_kernel(arena *a, void *data) {
  gpu_kernel *k = data;
  *k = gpu_kernel_load(a, k->gpu, k->image);
}

ARENA_TEST(each_phase_gets_the_tensor_maps_after_its_pointers) {
  static const tensor_map maps[] = {{1, 2, 16, {40, 5, 2}, {2, 80, 400}, {64, 8, 1}},
                                    {3, 4, 0, {4, 1, 1}, {4, 16, 16}, {32, 1, 8}}};
  fake_cuda = (fake_state){0};
  cuda_driver *driver = (cuda_driver *)cuda_load(a);
  image *i = multiplication(a, 1, 1);
  i->maps = maps;
  i->map_count = COUNT_OF(maps);
  gpu_kernel k = {gpu_open(a, driver, NULL), i};
  driver->map_encode = NULL;
  assert_int_equal(gpu_try(k.gpu, a, load_kernel, &k, NULL), TS_ERROR_UNSUPPORTED);
  driver->map_encode = note_map;
  driver->launch = expect_maps;
  assert_int_equal(gpu_try(k.gpu, a, load_kernel, &k, NULL), TS_OK);
  int launches = 0;
  gpu_kernel_launch(a, &k, (cuda_pointer[]){0x1000, 0x2000, 0x3000, 0x4000}, (void *)&launches);
  assert_int_equal(launches, 2);
  i->map_count = ARGUMENT_BYTES / MAP_BYTES;
  assert_int_equal(gpu_try(k.gpu, a, load_kernel, &k, NULL), TS_ERROR_LIMIT);
}

/* ---- Refusing ---- */

ARENA_TEST(wrong_arguments_are_refused_before_any_launch) {
  const ts_module *module = load(a, sample(a));
  const host *h = enter(a, module, 0);
  const ts_cuda_module *on_gpu = prepare(a, module, NULL);
  const struct {
    host host;
    const char *words;
  } cases[] = {
      {{.x = h->x, h->y}, "the workspace is null"},
      {{.x = NULL, h->y, h->workspace}, "input \"x\" is null"},
      {{.x = h->x, (float *)((char *)h->y + 1), h->workspace}, "not aligned for f32"},
      {{.x = h->x, h->x + 4, h->workspace}, "output \"y\" overlaps \"x\""},
  };
  fake_cuda = (fake_state){"cuLaunchKernel"};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    ts_error error = {0};
    ts_cuda_graph *graph;
    assert_int_equal(run(on_gpu, &cases[i].host, NULL, &error), TS_ERROR_INVALID);
    assert_contains(error.message, cases[i].words);
    assert_int_equal(capture(on_gpu, &cases[i].host, &graph, NULL), TS_ERROR_INVALID);
    assert_null(graph);
  }
  assert_int_equal(fake_cuda.calls + fake_cuda.held, 0);
  assert_int_equal(run(NULL, h, NULL, NULL), TS_ERROR_INVALID);
  assert_int_equal(ts_cuda_graph_launch(NULL, NULL, NULL), TS_ERROR_INVALID);
}

ARENA_TEST(each_kind_of_module_is_sent_to_its_own_call) {
  module_parts *parts = sample(a);
  const ts_module *module = load(a, parts);
  const host *h = enter(a, module, 0);
  ts_error error = {0};
  assert_true(ts_module_is_cuda(module));
  assert_int_equal(
      ts_module_run(module, &(const void *){h->x}, &(void *){h->y}, h->workspace, NULL, &error),
      TS_ERROR_UNSUPPORTED);
  assert_contains(error.message, "ts_cuda_run");
  parts->target = target_named(a, "host");
  module = load(a, parts);
  assert_false(ts_module_is_cuda(module));
  assert_int_equal(ts_cuda_module_create(module, NULL, &(ts_cuda_module *){0}, &error),
                   TS_ERROR_INVALID);
  assert_contains(error.message, "ts_module_run");
}

static void assert_refused(arena *a, const module_parts *parts, fake_state state, ts_status status,
                           const char *words) {
  fake_cuda = state;
  ts_cuda_module *on_gpu;
  ts_error error = {0};
  assert_int_equal(ts_cuda_module_create(load(a, parts), NULL, &on_gpu, &error), status);
  assert_contains(error.message, words);
  assert_null(on_gpu);
  assert_int_equal(fake_cuda.held, 0);
}

ARENA_TEST(a_gpu_that_cannot_run_the_module_refuses_it_at_the_start) {
  static const struct {
    fake_state state;
    ts_status status;
    const char *words;
  } cases[] = {
      {{"cuInit", 0, 1, CUDA_NO_DEVICE}, TS_ERROR_UNSUPPORTED, "no GPU that this process may use"},
      {{"cuInit", 0, 1, CUDA_STUB_LIBRARY}, TS_ERROR_UNSUPPORTED, "--emulate"},
      {{"cuMemAlloc_v2", 0, 1, CUDA_OUT_OF_MEMORY}, TS_ERROR_MEMORY, "384 bytes on the GPU"},
      {{.device = {DEVICE_MAJOR, 7}}, TS_ERROR_UNSUPPORTED, "compute capability 7.0"},
      {{.device = {DEVICE_MAJOR, 8}}, TS_ERROR_UNSUPPORTED, "this GPU lacks: sm_90"},
      {{.device = {DEVICE_MAJOR, 10}}, TS_ERROR_UNSUPPORTED, "this GPU lacks: sm_90a;"},
      {{.device = {DEVICE_GRID_BLOCKS, 2}}, TS_ERROR_LIMIT, "needs 3 blocks in a grid"},
      {{.device = {DEVICE_BLOCK_THREADS, 7}}, TS_ERROR_LIMIT, "needs 8 threads in a block"},
      {{.device = {DEVICE_BLOCK_BYTES, 99 << 10}}, TS_ERROR_LIMIT, "needs 102400 bytes of shared"},
      {{.function = {FUNCTION_STATIC_BYTES, 128 << 10}}, TS_ERROR_LIMIT, "233472 bytes of shared"},
      {{.function = {FUNCTION_BLOCK_THREADS, 4}}, TS_ERROR_LIMIT, "registers in a block, and this"},
  };
  module_parts *parts = sample(a);
  parts->target = target_named(a, "cuda-sm90a");
  for (int i = 0; i < COUNT_OF(cases); i++)
    assert_refused(a, parts, cases[i].state, cases[i].status, cases[i].words);
}

ARENA_TEST(bad_code_is_refused_with_its_kernel_and_the_compilers_log) {
  module_parts *parts = sample(a);
  image *i = ptx_image(a, 3, 1, 1, 4, (const char *[]){"frobnicate %f0;", NULL});
  parts->images = i;
  assert_refused(a, parts, (fake_state){0}, TS_ERROR_FORMAT, "frobnicate");
  assert_refused(a, parts, (fake_state){0}, TS_ERROR_FORMAT, "kernel \"first\": cannot compile");
  i->code_size--;
  assert_refused(a, parts, (fake_state){0}, TS_ERROR_FORMAT, "is not PTX");
}

/* ---- Failing ---- */

static ts_status do_everything(const ts_module *module, const host *h, ts_error *error) {
  ts_cuda_module *on_gpu;
  ts_cuda_graph *graph = NULL;
  ts_status status = ts_cuda_module_create(module, NULL, &on_gpu, error);
  if (status == TS_OK && (status = run(on_gpu, h, NULL, error)) == TS_OK)
    assert_right_and_erase(h);
  if (status == TS_OK)
    status = capture(on_gpu, h, &graph, error);
  if (status == TS_OK && (status = ts_cuda_graph_launch(graph, NULL, error)) == TS_OK)
    assert_right_and_erase(h);
  ts_cuda_graph_destroy(graph);
  ts_cuda_module_destroy(on_gpu);
  return status;
}

/* Nothing can be done about a failure to give something back. */
static bool may_go_unreported(const char *symbol) {
  return strstr(symbol, "Destroy") || strstr(symbol, "Free") || strstr(symbol, "Unload") ||
         strstr(symbol, "Release") || strstr(symbol, "etCurrent");
}

ARENA_TEST(whichever_call_of_the_driver_fails_the_error_says_so_and_nothing_leaks) {
  const ts_module *module = load(a, sample(a));
  const host *h = enter(a, module, sizeof(float));
  int reported = 0;
  for (int n = 1; n == 1 || fake_cuda.failed; n++) {
    h->driver->context_set(NULL);
    fake_cuda = (fake_state){.failing_call = n, .failure = 999};
    ts_error error = {0};
    ts_status status = do_everything(module, h, &error);
    if (fake_cuda.held)
      fail_msg("after call %d, %s, failed, %d things were left", n, fake_cuda.failed,
               fake_cuda.held);
    if (status == TS_OK) {
      assert_true(!fake_cuda.failed || may_go_unreported(fake_cuda.failed));
      continue;
    }
    assert_int_equal(status, TS_ERROR_DEVICE);
    assert_contains(error.message, "cannot ");
    assert_contains(error.message, "(CUDA error 999)");
    reported++;
  }
  assert_true(reported > 50);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_run_goes_to_the_callers_stream_and_neither_allocates_nor_waits),
      cmocka_unit_test(the_primary_context_is_taken_only_if_the_caller_has_none),
      cmocka_unit_test(options_may_be_of_the_first_release_or_of_a_later_one_that_sets_nothing_new),
      cmocka_unit_test(a_graph_replays_on_new_inputs_which_need_only_their_elements_alignment),
      cmocka_unit_test(tensor_maps_follow_the_pointers_of_each_run_and_graph),
      cmocka_unit_test(a_smaller_size_gets_its_stand_ins_and_its_aligned_row),
      cmocka_unit_test(each_phase_gets_the_tensor_maps_after_its_pointers),
      cmocka_unit_test(wrong_arguments_are_refused_before_any_launch),
      cmocka_unit_test(each_kind_of_module_is_sent_to_its_own_call),
      cmocka_unit_test(a_gpu_that_cannot_run_the_module_refuses_it_at_the_start),
      cmocka_unit_test(bad_code_is_refused_with_its_kernel_and_the_compilers_log),
      cmocka_unit_test(whichever_call_of_the_driver_fails_the_error_says_so_and_nothing_leaks),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
