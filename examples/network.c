/* Builds a small convolutional network, tunes it, and times it before and after. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tensorsched/tensorsched.h>
#include <time.h>

enum { COLOURS = 3, SIDE = 32, PIXELS = COLOURS * SIDE * SIDE, CLASSES = 10 };
enum { TUNING_SECONDS = 8, ROUNDS = 15, RUNS = 25 };

static const struct { int64_t channels, stride; } layers[] = {{32, 1}, {64, 2}, {64, 2}, {128, 2}};

static ts_error error;

static void check(ts_status status) {
  if (status != TS_OK) {
    fprintf(stderr, "%s\n", error.message);
    exit(1);
  }
}

static void *allocate(size_t size) {
  void *memory = malloc(size ? size : 1);
  if (!memory) {
    perror("malloc");
    exit(1);
  }
  return memory;
}

/* Values between -scale and scale, the same in every run. */
static float *noise(int64_t count, float scale) {
  static uint32_t state = 1;
  float *values = allocate((size_t)count * sizeof *values);
  for (int64_t i = 0; i < count; i++) {
    state = state * 1664525 + 1013904223;
    values[i] = scale * ((float)state / 0x1p31f - 1);
  }
  return values;
}

/* ---- The network ---- */

typedef struct feature_map {
  ts_tensor tensor;
  int64_t channels, side;
} feature_map;

static ts_tensor weights(ts_builder *b, uint32_t rank, const int64_t *shape) {
  int64_t count = 1;
  for (uint32_t i = 0; i < rank; i++)
    count *= shape[i];
  float *values = noise(count, 0.1f);
  ts_tensor tensor = ts_constant(b, "weights", TS_F32, rank, shape, values);
  free(values);
  return tensor;
}

/* A 3x3 convolution, a bias and a ReLU. */
static feature_map convolve(ts_builder *b, feature_map in, int64_t channels, int64_t stride) {
  ts_conv_options options = {.struct_size = TS_CONV_OPTIONS_SIZE,
                             .strides = (int64_t[]){stride, stride},
                             .pads = (int64_t[]){1, 1, 1, 1}};
  ts_tensor filters = weights(b, 4, (int64_t[]){channels, in.channels, 3, 3});
  ts_tensor bias = weights(b, 1, &channels), sums = ts_conv(b, in.tensor, filters, &options);
  int64_t side = in.side / stride;
  ts_expr n = ts_axis(b, 1), c = ts_axis(b, channels), y = ts_axis(b, side), x = ts_axis(b, side);
  ts_expr biased = ts_add(b, TS_AT(b, sums, n, c, y, x), TS_AT(b, bias, c));
  ts_expr rectified = ts_max(b, biased, ts_float(b, TS_F32, 0));
  return (feature_map){TS_COMPUTE(b, rectified, n, c, y, x), channels, side};
}

/* Each channel's mean, and a dense layer over those. */
static ts_tensor classify(ts_builder *b, feature_map in) {
  ts_expr n = ts_axis(b, 1), c = ts_axis(b, in.channels);
  ts_expr y = ts_axis(b, in.side), x = ts_axis(b, in.side);
  ts_expr sum = TS_SUM(b, TS_AT(b, in.tensor, n, c, y, x), y, x);
  ts_expr mean = ts_div(b, sum, ts_float(b, TS_F32, (double)(in.side * in.side)));
  return ts_matmul(b, TS_COMPUTE(b, mean, n, c), weights(b, 2, (int64_t[]){in.channels, CLASSES}));
}

static ts_program *build_network(void) {
  ts_builder *b = ts_builder_create();
  ts_tensor image = ts_input(b, "image", TS_F32, 4, (int64_t[]){1, COLOURS, SIDE, SIDE});
  feature_map map = {image, COLOURS, SIDE};
  for (size_t i = 0; i < sizeof layers / sizeof *layers; i++)
    map = convolve(b, map, layers[i].channels, layers[i].stride);
  ts_output(b, "logits", classify(b, map));
  ts_program *program = NULL;
  check(ts_builder_finish(b, &program, &error));
  return program;
}

/* ---- Timing ---- */

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void check_logits(const float *logits, const float *expected) {
  for (int i = 0; i < CLASSES; i++) {
    if (!(fabsf(logits[i] - expected[i]) <= 1e-5f)) {
      fprintf(stderr, "logit %d is %g, where the interpreter gives %g\n", i, logits[i],
              expected[i]);
      exit(1);
    }
  }
}

/* The seconds of the fastest of some runs, whose output must be right. */
static double time_module(const ts_module *module, const ts_executor *executor, const float *image,
                          const float *expected) {
  void *workspace = allocate(ts_module_workspace_size(module, executor));
  float logits[CLASSES] = {0};
  double best = INFINITY;
  for (int i = 0; i < RUNS; i++) {
    double start = now();
    check(ts_module_run(module, (const void *[]){image}, (void *[]){logits}, workspace, executor,
                        &error));
    best = fmin(best, now() - start);
  }
  free(workspace);
  check_logits(logits, expected);
  return best;
}

/* The two take turns, so that a change in the machine's speed falls on both alike. */
static void compare(const ts_program *program, const ts_module *before, const ts_module *after) {
  float *image = noise(PIXELS, 1), expected[CLASSES];
  check(ts_program_interpret(program, (const void *[]){image}, (void *[]){expected}, &error));
  ts_executor *executor = NULL;
  check(ts_executor_create(ts_module_threads(after), &executor, &error));
  double slow = INFINITY, fast = INFINITY;
  for (int i = 0; i < ROUNDS; i++) {
    slow = fmin(slow, time_module(before, executor, image, expected));
    fast = fmin(fast, time_module(after, executor, image, expected));
  }
  printf("Both outputs match the interpreter's. Best times on %u threads:\n", executor->threads);
  printf("  before tuning %7.1f us (the analytic model's schedules)\n", slow * 1e6);
  printf("  after tuning  %7.1f us (%.2f times as fast)\n", fast * 1e6, slow / fast);
  ts_executor_destroy(executor);
  free(image);
}

int main(void) {
  ts_program *program = build_network();
  ts_tune_options untuned = {.struct_size = TS_TUNE_OPTIONS_SIZE, .trials = TS_NO_TRIALS};
  ts_tune_options tuned = {.struct_size = TS_TUNE_OPTIONS_SIZE, .seconds = TUNING_SECONDS};
  ts_module *before = NULL, *after = NULL;
  printf("Tuning a convolutional network for up to %d seconds.\n", TUNING_SECONDS);
  check(ts_tune(program, &untuned, &before, &error));
  check(ts_tune(program, &tuned, &after, &error));
  compare(program, before, after);
  ts_module_destroy(before);
  ts_module_destroy(after);
  ts_program_destroy(program);
  return 0;
}
