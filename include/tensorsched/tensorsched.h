/* Builds or imports a tensor program, and tunes it into a module. See runtime.h for conventions. */
#ifndef TENSORSCHED_TENSORSCHED_H
#define TENSORSCHED_TENSORSCHED_H

#include <tensorsched/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Frees what ts_program_print or ts_program_serialize gave. It accepts null. */
TS_API void ts_free(void *memory);

/* ---- Programs ---- */

/* An immutable, valid program. */
typedef struct ts_program ts_program;

TS_API void ts_program_destroy(ts_program *program);
TS_API uint32_t ts_program_input_count(const ts_program *program);
TS_API uint32_t ts_program_output_count(const ts_program *program);
TS_API const ts_tensor_info *ts_program_input(const ts_program *program, uint32_t index);
TS_API const ts_tensor_info *ts_program_output(const ts_program *program, uint32_t index);

/* Equal for programs that differ only in their names and in their constant tensors' contents. A
 * serialised program keeps its hash in later releases. */
TS_API uint64_t ts_program_hash(const ts_program *program);
/* The program as formulas, for people. The text is the caller's, for ts_free. */
TS_API ts_status ts_program_print(const ts_program *program, char **text, ts_error *error);
/* A versioned binary form, constants included. The bytes are the caller's, for ts_free. Fails with
 * TS_ERROR_UNSUPPORTED if the program has ranges. */
TS_API ts_status ts_program_serialize(const ts_program *program, void **bytes, size_t *size,
                                      ts_error *error);
/* Fails with TS_ERROR_FORMAT, or as ts_builder_finish would if the bytes hold no valid program. */
TS_API ts_status ts_program_deserialize(const void *bytes, size_t size, ts_program **program,
                                        ts_error *error);
/* Runs the reference interpreter, which defines what a program means, and is slow. */
TS_API ts_status ts_program_interpret(const ts_program *program, const void *const *inputs,
                                      void *const *outputs, ts_error *error);

/* ---- The builder ---- */

/* A builder latches its first error: later calls do nothing and return 0, and ts_builder_finish
 * reports it. So does a null builder, which ts_builder_create gives when memory runs out. Tensors
 * and expressions are numbers above 0 that mean something only to their own builder. */
typedef struct ts_builder ts_builder;
typedef int32_t ts_tensor;
typedef int32_t ts_expr;

TS_API ts_builder *ts_builder_create(void);
/* Validates the program, and destroys the builder whatever the result. */
TS_API ts_status ts_builder_finish(ts_builder *builder, ts_program **program, ts_error *error);
TS_API void ts_builder_destroy(ts_builder *builder);

TS_API ts_tensor ts_input(ts_builder *b, const char *name, ts_type type, uint32_t rank,
                          const int64_t *shape);
/* Weights, which tuning may repack. `data` is copied, and the name may be null. */
TS_API ts_tensor ts_constant(ts_builder *b, const char *name, ts_type type, uint32_t rank,
                             const int64_t *shape, const void *data);
TS_API void ts_output(ts_builder *b, const char *name, ts_tensor tensor);

/* An i64 that runs from 0 to extent - 1. Any number of tensors may be computed over one axis. */
TS_API ts_expr ts_axis(ts_builder *b, int64_t extent);
TS_API ts_expr ts_int(ts_builder *b, ts_type type, int64_t value);
TS_API ts_expr ts_float(ts_builder *b, ts_type type, double value);

/* One element. An index made of axes and integers must provably lie in range, given the selects
 * around it. One that depends on a tensor's contents is clamped into range. */
TS_API ts_expr ts_load(ts_builder *b, ts_tensor tensor, uint32_t rank, const ts_expr *indices);

/* Operands have one type: nothing converts by itself. Integers wrap, and dividing one by zero gives
 * 0, as does its remainder. A product and a sum of floats may be fused into one rounding. */
typedef int32_t ts_op;
enum {
  TS_NEG = 1,
  TS_ABS = 2,
  TS_NOT = 3, /* logical on bool, bitwise on integers; likewise AND, OR and XOR */
  TS_FLOOR = 4,
  TS_CEIL = 5,
  TS_ROUND = 6, /* ties to even */
  TS_SQRT = 7,
  TS_EXP = 8,
  TS_LOG = 9,
  TS_TANH = 10,
  TS_ERF = 11,
  TS_SIN = 12, /* tuned code gives NaN for an f64 angle of 2^128 or more; likewise COS */
  TS_COS = 13,
  TS_ATAN = 14,

  TS_ADD = 64,
  TS_SUB = 65,
  TS_MUL = 66,
  TS_DIV = 67,       /* on integers, towards zero */
  TS_FLOOR_DIV = 68, /* integers only, towards minus infinity */
  TS_FLOOR_MOD = 69, /* integers only, with the divisor's sign */
  TS_MIN = 70,       /* NaN if either is NaN; likewise MAX */
  TS_MAX = 71,
  TS_AND = 72,
  TS_OR = 73,
  TS_XOR = 74,
  TS_EQ = 75,
  TS_NE = 76,
  TS_LT = 77,
  TS_LE = 78,
  TS_GT = 79,
  TS_GE = 80
};
TS_API ts_expr ts_unary(ts_builder *b, ts_op op, ts_expr x);
TS_API ts_expr ts_binary(ts_builder *b, ts_op op, ts_expr x, ts_expr y);
/* Only the chosen side is read, which is how padding is written. */
TS_API ts_expr ts_select(ts_builder *b, ts_expr condition, ts_expr then, ts_expr otherwise);
/* Float to integer truncates and saturates, and NaN gives 0. Anything but 0 gives true. */
TS_API ts_expr ts_cast(ts_builder *b, ts_type type, ts_expr x);
/* The same bits, as another type of number of the same size. Those of a NaN are unspecified. */
TS_API ts_expr ts_reinterpret(ts_builder *b, ts_type type, ts_expr x);

/* Folds `value` over the axes, in any order, by ADD, MUL, MIN, MAX, AND, OR or XOR. f16 and bf16
 * accumulate in f32. The result may be used inside a larger expression. */
TS_API ts_expr ts_reduce(ts_builder *b, ts_op op, ts_expr value, uint32_t count,
                         const ts_expr *axes);

/* Folds a tuple, as argmax and running softmax need. `combine` is called once, before the call
 * returns, to write the formula that merges two tuples. That formula must be associative and
 * commutative, and `identity` must be constants whose merge with any tuple gives that tuple. */
typedef void (*ts_combine)(void *user, ts_builder *b, const ts_expr *left, const ts_expr *right,
                           ts_expr *merged);
TS_API void ts_reduce_tuple(ts_builder *b, uint32_t width, const ts_expr *values,
                            const ts_expr *identity, ts_combine combine, void *user, uint32_t count,
                            const ts_expr *axes, ts_expr *results);

/* The tensor whose element at `axes` is `value`. */
TS_API ts_tensor ts_compute(ts_builder *b, ts_expr value, uint32_t rank, const ts_expr *axes);

/* NumPy's matmul, with its broadcasting. */
TS_API ts_tensor ts_matmul(ts_builder *b, ts_tensor x, ts_tensor y);

/* Null arrays mean strides and dilations of 1, and no padding. */
typedef struct ts_conv_options {
  uint32_t struct_size;
  uint32_t groups;
  const int64_t *strides;
  const int64_t *dilations;
  const int64_t *pads; /* the start of each spatial axis, then the end of each */
} ts_conv_options;
#define TS_CONV_OPTIONS_SIZE TS_SIZE_THROUGH(ts_conv_options, pads)

/* Convolves x [N, C, spatial...] with weights [M, C / groups, window...]. Options may be null. */
TS_API ts_tensor ts_conv(ts_builder *b, ts_tensor x, ts_tensor weights,
                         const ts_conv_options *options);

/* Shorthands. The variadic ones are for C: C++ has no compound literals. */
#define ts_add(b, x, y) ts_binary(b, TS_ADD, x, y)
#define ts_sub(b, x, y) ts_binary(b, TS_SUB, x, y)
#define ts_mul(b, x, y) ts_binary(b, TS_MUL, x, y)
#define ts_div(b, x, y) ts_binary(b, TS_DIV, x, y)
#define ts_min(b, x, y) ts_binary(b, TS_MIN, x, y)
#define ts_max(b, x, y) ts_binary(b, TS_MAX, x, y)
#define ts_index(b, value) ts_int(b, TS_I64, value)
#define TS_LIST(...)                                                                               \
  (uint32_t)(sizeof((ts_expr[]){__VA_ARGS__}) / sizeof(ts_expr)), ((ts_expr[]){__VA_ARGS__})
#define TS_AT(b, tensor, ...) ts_load(b, tensor, TS_LIST(__VA_ARGS__))
#define TS_SUM(b, value, ...) ts_reduce(b, TS_ADD, value, TS_LIST(__VA_ARGS__))
#define TS_COMPUTE(b, value, ...) ts_compute(b, value, TS_LIST(__VA_ARGS__))

/* ---- Equivalence ---- */

typedef int32_t ts_verdict;
enum {
  TS_EQUAL = 1,     /* as functions of real numbers, by a random test whose error is tiny */
  TS_DIFFERENT = 2, /* there is a witness */
  TS_UNDECIDED = 3  /* they agreed on random floats, but are outside what that test can prove */
};

/* The witness is an element on which they differ. Equal programs have one too, if rounding parts
 * them there, or inputs of up to 100 make it overflow or NaN in just one of them. */
typedef struct ts_equivalence {
  uint32_t struct_size; /* set by the caller, and then to the size that was filled in */
  ts_verdict verdict;
  int64_t offset;   /* of the witness, in row-major order */
  double values[2]; /* of the first program there, and of the second */
  int32_t output;   /* the first program's, or -1 if there is no witness */
  char reason[252]; /* why it is undecided */
} ts_equivalence;
#define TS_EQUIVALENCE_SIZE TS_SIZE_THROUGH(ts_equivalence, reason)

/* Inputs and outputs are paired by name if the names are the same, and else by position; other
 * types or shapes are an error. `inputs` is null, or has a buffer for each of the first's inputs,
 * which gets the witness's. A program with ranges is TS_ERROR_UNSUPPORTED. See docs/verifying.md
 * for the method and its limits. */
TS_API ts_status ts_program_equivalent(const ts_program *first, const ts_program *second,
                                       uint64_t seed, void *const *inputs, ts_equivalence *result,
                                       ts_error *error);

/* ---- ONNX ---- */

/* Sizes for the model's open dimensions, by name. */
typedef struct ts_onnx_options {
  uint32_t struct_size;
  uint32_t dim_count;
  const char *const *dim_names;
  const int64_t *dim_sizes;
  /* Null, or for each dimension the least size of a range that ends at its `dim_sizes`. ts_tune
   * then makes one module for all those sizes. To other calls the program is that of the largest,
   * but it cannot be serialised, nor compiled from traces. */
  const int64_t *dim_least;
} ts_onnx_options;
#define TS_ONNX_OPTIONS_SIZE TS_SIZE_THROUGH(ts_onnx_options, dim_least)

/* Options may be null. Fails with TS_ERROR_IO, with TS_ERROR_FORMAT, or with TS_ERROR_UNSUPPORTED
 * for an operator, a type or a version that it lacks. */
TS_API ts_status ts_onnx_import(const char *path, const ts_onnx_options *options,
                                ts_program **program, ts_error *error);

/* Goes on past what ts_onnx_import would stop at, and calls `report` with each problem in turn. A
 * node after a refused one is judged by its operator's name alone, unless the model declares the
 * shapes between them. The result is that of the first problem, or TS_OK if the model imports. */
TS_API ts_status ts_onnx_check(const char *path, const ts_onnx_options *options,
                               void (*report)(void *user, const ts_error *problem), void *user,
                               ts_error *error);

/* A model that is in memory. */
typedef struct ts_onnx_source {
  uint32_t struct_size;
  const char *name; /* starts every message; "model" by default */
  const void *bytes;
  size_t size;
  void *user;
  /* Gives `size` bytes of external data, which are copied at once, or null if it has none such.
   * Without it, external data is refused. */
  const void *(*find_data)(void *user, const char *location, uint64_t offset, uint64_t size);
  /* With it, the import goes on past problems as ts_onnx_check does. `node` is the position in the
   * main graph of the node that is at fault, or -1 if no single one is. */
  void (*report)(void *user, int64_t node, const ts_error *problem);
} ts_onnx_source;
#define TS_ONNX_SOURCE_SIZE TS_SIZE_THROUGH(ts_onnx_source, report)

/* As ts_onnx_import. */
TS_API ts_status ts_onnx_import_memory(const ts_onnx_source *source, const ts_onnx_options *options,
                                       ts_program **program, ts_error *error);

/* ---- Measurements ---- */

typedef int32_t ts_outcome;
enum {
  TS_MEASURED = 0,
  TS_REFUSED = 1, /* the point makes no valid schedule, or it did not compile */
  TS_CRASHED = 2,
  TS_TIMED_OUT = 3,
  TS_WRONG_RESULT = 4,
  TS_OUT_OF_RESOURCES = 5,
  TS_DEVICE_LOST = 6,
  TS_CANCELLED = 7
};

typedef struct ts_measurement {
  uint32_t struct_size;
  ts_outcome outcome;
  const double *samples; /* seconds per run; at least one if measured */
  const char *message;   /* the cause of any other outcome; may be null */
  uint32_t sample_count;
  uint32_t reserved; /* 0 */
} ts_measurement;
#define TS_MEASUREMENT_SIZE TS_SIZE_THROUGH(ts_measurement, reserved)

/* ---- Strategies ---- */

/* One kernel's schedules, as a list of decisions. Each decision has choices, sorted by their value.
 * A point is an array with the index of one choice for each decision. A strategy may keep its space
 * from `begin` until `end`, but use it only from inside its callbacks. Decisions and their names
 * may change between releases. */
typedef struct ts_space ts_space;

TS_API uint32_t ts_space_decision_count(const ts_space *space);
TS_API const char *ts_space_decision_name(const ts_space *space, uint32_t decision);
TS_API uint32_t ts_space_choice_count(const ts_space *space, uint32_t decision);
TS_API int64_t ts_space_choice_value(const ts_space *space, uint32_t decision, uint32_t choice);
/* The analytic model's point. It is measured, and observed, before the first proposal. */
TS_API const uint32_t *ts_space_start(const ts_space *space);
/* Writes up to `capacity` points next to `point`, and returns how many there are in all. */
TS_API uint32_t ts_space_neighbours(const ts_space *space, const uint32_t *point,
                                    uint32_t *neighbours, uint32_t capacity);

/* Decisions with the same number here belong to one stage, and a crossover keeps them together. */
TS_API uint32_t ts_space_decision_stage(const ts_space *space, uint32_t decision);
/* Changes a point a little, by one of the space's mutators, which the seed chooses and drives. */
TS_API ts_status ts_space_mutate(const ts_space *space, uint32_t *point, uint64_t seed,
                                 ts_error *error);
/* The cost model's estimates for `count` points, which sharpen as trials are made. A point that
 * makes no schedule gets infinity. An estimate costs far less than a trial, but is not free. */
TS_API ts_status ts_space_predict(const ts_space *space, const uint32_t *points, uint32_t count,
                                  double *seconds, ts_error *error);
/* Points worth trying early, the most promising first: the best records of this kernel and of
 * similar ones. An index past the last gives null. */
TS_API const uint32_t *ts_space_hint(const ts_space *space, uint32_t index);
/* A few dozen points that suit the hardware, the most promising first: each has another register
 * tile, and the cache blocks that go with it. Some may be equal. Each costs about one estimate. */
TS_API uint32_t ts_space_template_count(const ts_space *space);
TS_API ts_status ts_space_template(const ts_space *space, uint32_t index, uint32_t *point,
                                   ts_error *error);
/* How many trials a strategy that explores and then descends should explore this kernel for. */
TS_API uint64_t ts_space_exploration(const ts_space *space);

/* `begin` makes the state of one kernel's search, and the searches of a model's kernels overlap.
 * `propose` writes up to `capacity` points, end to end; to propose none ends that search. Every
 * point is observed before the next proposal, unless tuning stops first. `end` follows each
 * successful `begin`, and may be null, as any `destroy` may. A callback that fails writes its cause
 * to `error`, and stops the tuning. */
typedef struct ts_strategy {
  uint32_t struct_size;
  void *user;
  ts_status (*begin)(void *user, const ts_space *space, uint64_t seed, void **search,
                     ts_error *error);
  ts_status (*propose)(void *search, uint32_t *points, uint32_t capacity, uint32_t *count,
                       ts_error *error);
  ts_status (*observe)(void *search, const uint32_t *point, const ts_measurement *measurement,
                       ts_error *error);
  void (*end)(void *search);
  void (*destroy)(void *user);
} ts_strategy;
#define TS_STRATEGY_SIZE TS_SIZE_THROUGH(ts_strategy, destroy)

/* A built-in strategy by its name on the command line, or null if there is none. */
TS_API const ts_strategy *ts_strategy_find(const char *name);

/* ---- Measurers ---- */

/* One candidate kernel to run. It lives until its trial has finished. */
typedef struct ts_trial {
  uint32_t struct_size;
  uint32_t threads;
  /* The code, its launch description and its buffers' shapes. Run it with ts_module_run, or send
   * ts_module_bytes to a device that has the runtime. */
  const ts_module *module;
  const void *const *inputs;
  /* The measurer leaves a run's outputs here, and the library compares them with the reference. */
  void *const *outputs;
  double timeout_seconds;
  double best_seconds; /* the time to beat, or 0: a clear loser needs few samples */
} ts_trial;
#define TS_TRIAL_SIZE TS_SIZE_THROUGH(ts_trial, best_seconds)

/* Reports the end of a trial, exactly once, from inside one of the measurer's callbacks. `trial` is
 * the pointer that `submit` got, and no copy. A second report, or a wrong one, stops the tuning. */
TS_API void ts_trial_finish(const ts_trial *trial, const ts_measurement *measurement);

/* The simple form is `submit` alone, which finishes its trial before it returns. A measurer that
 * works in the background also has `poll`, which waits up to the given time for trials to end and
 * finishes them, and `cancel`, after which it must not touch that trial again. A failing status
 * stops the tuning. */
typedef struct ts_measurer {
  uint32_t struct_size;
  uint32_t capacity; /* trials that may be in flight at once; 1 by default */
  void *user;
  ts_status (*submit)(void *user, const ts_trial *trial, ts_error *error);
  ts_status (*poll)(void *user, double seconds, ts_error *error);
  void (*cancel)(void *user, const ts_trial *trial);
  void (*destroy)(void *user);
} ts_measurer;
#define TS_MEASURER_SIZE TS_SIZE_THROUGH(ts_measurer, destroy)

/* ---- Tuning ---- */

typedef struct ts_progress {
  uint32_t struct_size;
  uint32_t kernel_count; /* distinct kernels: equal ones are tuned once */
  uint64_t trials;
  double seconds;
  double best_seconds; /* the sum of the kernels' best times so far, or 0 before all have one */
  /* The trial that has just ended; `measurement` is null if the call is only a chance to stop. A
   * start or an earlier winner that fails is reported here too, and adds nothing to `trials`. */
  const ts_measurement *measurement;
  const char *kernel_name;
  double trial_seconds; /* what it took to lower, compile, check and time it */
  const char *notice;   /* for the user, such as that a runner was lost; or null */
} ts_progress;
#define TS_PROGRESS_SIZE TS_SIZE_THROUGH(ts_progress, notice)

/* `update` returns nonzero to stop the search, and ts_tune then returns the best module so far. It
 * is not called again, not even for the trials of that batch that had ended and so still count. */
typedef struct ts_monitor {
  uint32_t struct_size;
  void *user;
  int32_t (*update)(void *user, const ts_progress *progress);
  void (*destroy)(void *user);
} ts_monitor;
#define TS_MONITOR_SIZE TS_SIZE_THROUGH(ts_monitor, destroy)

/* Rules, intrinsics and the like from outside the library: see extend.h. */
typedef struct ts_extensions ts_extensions;

#define TS_NO_TRIALS (-1)

/* How a program is cut into kernels. */
typedef int32_t ts_fusion;
enum {
  TS_FUSION_SOLVED = 0,    /* the cheapest choice among many kernels and layouts */
  TS_FUSION_GREEDY = 1,    /* each reduction with its elementwise neighbours, and channels last */
  TS_FUSION_NONE = 2,      /* a kernel for each stage */
  TS_FUSION_DISCOVERED = 3 /* as the first, but with the superoptimiser's kernels even if slower */
};

/* Algorithms that round otherwise than the program's own formula, as bits. */
enum {
  /* For f32 convolutions. Its error is relative to the largest terms of a whole tile of up to 8 by
   * 8 pixels, and an infinity or a NaN there may turn all of that tile's results into NaN. */
  TS_WINOGRAD = 1,
  /* The kernels that the superoptimiser finds. They are proved equal over the real numbers, and may
   * regroup sums and products, multiply weights together, and keep a running maximum. */
  TS_SUPEROPT = 2
};

/* Lower precisions, as bits. The target must have the instruction. */
enum {
  /* The factors of f32 matrix products and convolutions are rounded to bf16, which has 8 bits of
   * precision, and subnormal ones may count as 0. The sums are still f32. */
  TS_BF16_PRODUCTS = 1,
  /* Likewise to TF32, which has 11 bits, for a GPU's tensor cores. With both, bf16 goes first. */
  TS_TF32_PRODUCTS = 2
};

/* With neither `seconds` nor `trials`, tuning stops when it stops gaining, within two minutes. A
 * trial is one new candidate; timing an earlier one again is none. Each kernel's start is compiled
 * and checked, whatever the limits and the monitor say. */
typedef struct ts_tune_options {
  uint32_t struct_size;
  uint32_t threads;   /* by default, the cores of this process, a runner or a target's file */
  const char *target; /* "host" by default */
  double seconds;
  int64_t trials; /* for the whole program; TS_NO_TRIALS keeps the analytic start, untimed */
  uint64_t seed;
  const ts_strategy *strategy;
  const ts_measurer *measurer; /* by default, the runner program on this machine */
  const ts_monitor *monitor;
  const char *helper_directory; /* of the compiler and runner; by default found from the library */
  const char *database; /* a file of records to resume from and add to; it is made if need be */
  const ts_extensions *extensions;
  uint64_t exploration; /* trials for each kernel; by default a share of the budget, up to 300 */
  ts_fusion fusion;
  uint32_t forbidden; /* algorithms, such as TS_WINOGRAD; unknown bits forbid nothing */
  /* The instances that will run at once, each on `threads` threads; 1 by default. They share the
   * cores, which sets the default of `threads`, and the last cache and the memory. */
  uint32_t concurrent;
  /* Commands for /bin/sh, each of which starts tensorsched-runner on its standard input and output,
   * as "ssh board ./tensorsched-runner" does. Candidates then run there, and "host" and the default
   * of `threads` mean the first that is no emulator. They cannot be given beside a measurer. */
  uint32_t runner_count;
  const char *const *runners;
  uint32_t allowed; /* lower precisions, such as TS_BF16_PRODUCTS */
  /* The most compiler programs that run at once; by default one for each core of this process. */
  uint32_t compilers;
} ts_tune_options;
#define TS_TUNE_OPTIONS_SIZE TS_SIZE_THROUGH(ts_tune_options, compilers)

/* Options may be null. The `destroy` of the strategy, the measurer and the monitor each run exactly
 * once before this returns, whatever the result, unless a `struct_size` is too small to find them.
 * It starts helper processes, and leaves none behind. It outlasts a failing candidate, but not:
 *  - TS_ERROR_HELPER, a helper that is missing, of another release, or unable to make a kernel;
 *  - TS_ERROR_CALLBACK, a failing callback, whose message it passes on;
 *  - TS_ERROR_UNSUPPORTED, a target that lacks what is `allowed`, or that nothing here can time;
 *  - TS_ERROR_IO or TS_ERROR_FORMAT, a database or a target's file that it cannot read. */
TS_API ts_status ts_tune(const ts_program *program, const ts_tune_options *options,
                         ts_module **module, ts_error *error);

/* ---- Foreign functions ---- */

/* Any function's address. Cast it to and from the function's own type. */
typedef void (*ts_address)(void);

/* A module as `ts_status f(const void *input0, ..., void *output0, ...)`, with a workspace of its
 * own. Calls from several threads take turns. The module, and the executor unless that is null,
 * must outlive it. It returns the status of ts_module_run, and is gone once it is destroyed. */
typedef struct ts_function ts_function;

TS_API ts_status ts_function_create(const ts_module *module, const ts_executor *executor,
                                    ts_function **function, ts_error *error);
TS_API ts_address ts_function_address(const ts_function *function);
TS_API void ts_function_destroy(ts_function *function);

typedef int32_t ts_argument_kind;
enum {
  TS_PASS_INPUT = 1, /* these three pass a pointer to the program's tensor called `name` */
  TS_PASS_CONSTANT = 2,
  TS_PASS_OUTPUT = 3,
  TS_PASS_INT32 = 4, /* these two pass `integer` */
  TS_PASS_INT64 = 5,
  TS_PASS_FLOAT = 6, /* these two pass `real` */
  TS_PASS_DOUBLE = 7,
  TS_PASS_POINTER = 8 /* passes `pointer`, such as a library's handle */
};

typedef struct ts_argument {
  uint32_t struct_size;
  ts_argument_kind kind;
  const char *name;
  int64_t integer;
  double real;
  void *pointer;
} ts_argument;
#define TS_ARGUMENT_SIZE TS_SIZE_THROUGH(ts_argument, pointer)

/* A C function that computes what a program does. It is not variadic, and it returns nothing, an
 * integer or a pointer, which is ignored. */
typedef struct ts_rival {
  uint32_t struct_size;
  uint32_t argument_count;
  const ts_argument *arguments; /* an array, whose items all have one `struct_size` */
  ts_address address;
  const char *helper_directory; /* as in ts_tune_options: the helpers compute the reference */
} ts_rival;
#define TS_RIVAL_SIZE TS_SIZE_THROUGH(ts_rival, helper_directory)

typedef struct ts_comparison ts_comparison;

/* Checks the rival and a module against the program's reference, and times them in turns, on the
 * calling thread. One that is wrong gets TS_WRONG_RESULT and no samples, which is no error. Both
 * run in this process. The executor may be null. Fails as ts_module_run, or with TS_ERROR_HELPER.
 */
TS_API ts_status ts_compare(const ts_program *program, const ts_rival *rival,
                            const ts_module *module, const ts_executor *executor,
                            ts_comparison **comparison, ts_error *error);
/* Their samples are sorted. */
TS_API const ts_measurement *ts_comparison_rival(const ts_comparison *comparison);
TS_API const ts_measurement *ts_comparison_module(const ts_comparison *comparison);
TS_API void ts_comparison_destroy(ts_comparison *comparison);

#ifdef __cplusplus
}
#endif

#endif
