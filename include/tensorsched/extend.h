/* Writes schedules by hand, and extends the search from outside the library. See runtime.h for
 * conventions. */
#ifndef TENSORSCHED_EXTEND_H
#define TENSORSCHED_EXTEND_H

#include <tensorsched/tensorsched.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Extensions ---- */

/* A set to give to any number of tunings, through ts_tune_options, one at a time. It copies what is
 * added to it, and runs each `destroy` exactly once: when it is destroyed, or when the adding
 * fails. It must outlive the calls that are given it, but not their modules. */
TS_API ts_status ts_extensions_create(ts_extensions **extensions, ts_error *error);
TS_API void ts_extensions_destroy(ts_extensions *extensions);

/* ---- Schedules ---- */

/* A program, and the primitives applied to it so far; docs/schedules.md says what each needs.
 *
 * Tensors, stages and loops go by the numbers that a trace gives them. A stage has the number of
 * its first result. Its loops are its space axes, then its reduction axes, then each new loop as it
 * is made.
 *
 * A schedule latches its first error: later calls do nothing and give -1 or null, and
 * ts_schedule_trace reports it. So does a null schedule, which means that memory ran out. What a
 * schedule hands out lives as long as it does, and later primitives do not update it. */
typedef struct ts_schedule ts_schedule;

/* Starts on the program as it stands, as one kernel. The options may be null, and only their
 * target, threads, concurrent, runners and extensions count. The program and the extensions must
 * outlive it. */
TS_API ts_schedule *ts_schedule_create(const ts_program *program, const ts_tune_options *options);
/* It does nothing to a schedule that the library has lent to a callback. */
TS_API void ts_schedule_destroy(ts_schedule *s);
/* Reports the first error, or else gives the trace so far, unless `trace` is null. */
TS_API ts_status ts_schedule_trace(ts_schedule *s, const char **trace, ts_error *error);

/* Makes an inner loop of `factor` iterations, which need not divide the extent, and an outer.
 * Either place for a number may be null. */
TS_API void ts_schedule_split(ts_schedule *s, int32_t stage, int32_t loop, int64_t factor,
                              int32_t *outer, int32_t *inner);
/* The same, with a factor that is meant for vectors of 64 bytes, and shrinks in proportion for
 * shorter ones. A register tile then fits at each of the lengths that "aarch64-sve" has code for.
 */
TS_API void ts_schedule_split_scalable(ts_schedule *s, int32_t stage, int32_t loop, int64_t factor,
                                       int32_t *outer, int32_t *inner);
/* Returns the one loop that it makes of two adjacent ones. */
TS_API int32_t ts_schedule_fuse(ts_schedule *s, int32_t stage, int32_t outer, int32_t inner);
/* Puts these loops in this order, in the places that they hold between them. */
TS_API void ts_schedule_reorder(ts_schedule *s, int32_t stage, uint32_t count,
                                const int32_t *loops);
/* Shares the outermost loop between the threads. */
TS_API void ts_schedule_parallel(ts_schedule *s, int32_t stage, int32_t loop);
/* Cuts the innermost loop, of any extent, into vectors. */
TS_API void ts_schedule_vectorize(ts_schedule *s, int32_t stage, int32_t loop);
/* Writes out a loop of at most 64 iterations. */
TS_API void ts_schedule_unroll(ts_schedule *s, int32_t stage, int32_t loop);
/* The loops from this one inwards become the intrinsic, and stand for its axes in their order. */
TS_API void ts_schedule_tensorize(ts_schedule *s, int32_t stage, int32_t loop,
                                  const char *intrinsic);
/* Puts the stage's formula in its readers. */
TS_API void ts_schedule_inline(ts_schedule *s, int32_t stage);
/* Computes, in each iteration of the host's loop, just the part that is read there. */
TS_API void ts_schedule_compute_at(ts_schedule *s, int32_t stage, int32_t host, int32_t loop);
/* Has the stage read a new copy of the tensor, and returns the copy. */
TS_API int32_t ts_schedule_cache_read(ts_schedule *s, int32_t stage, int32_t tensor);
/* Moves the stage's formula to a new stage, which it returns, and leaves a copy in its place. */
TS_API int32_t ts_schedule_cache_write(ts_schedule *s, int32_t stage);
/* Splits a reduction axis, and returns a new stage of partial results. That has the outer part as
 * its first space axis or, if `keep_inner` is not 0, the inner part as its last. */
TS_API int32_t ts_schedule_rfactor(ts_schedule *s, int32_t stage, int32_t axis, int64_t factor,
                                   int32_t keep_inner);
/* Has 1 to 4 sums run through their first reduction axis together, `terms` at a time, and returns
 * the one new stage that has their results. The first may be a softmax's maximum instead, which
 * then becomes a running one. */
TS_API int32_t ts_schedule_share_loop(ts_schedule *s, int64_t terms, uint32_t count,
                                      const int32_t *stages);
/* Stores a constant or a temporary row-major over the digits index[dimensions[i]] / divisors[i]. */
TS_API void ts_schedule_layout(ts_schedule *s, int32_t tensor, uint32_t count,
                               const int32_t *dimensions, const int64_t *divisors);
/* Leaves `spare` elements after each row of a temporary. */
TS_API void ts_schedule_space_rows(ts_schedule *s, int32_t tensor, int64_t spare);
/* In each iteration of the host's loop, fetches what the stage reads of the tensor in the next. */
TS_API void ts_schedule_prefetch(ts_schedule *s, int32_t stage, int32_t tensor, int32_t host,
                                 int32_t loop);

/* Makes three new stages of a sum of products, and leaves a copy of the last in its place:
 * left[batch, row, term], right[batch, column, term] and product[batch, row, column]. It returns
 * the first. The rows are the axes that only factor `side`, 0 or 1, follows. Rows, columns and
 * terms are padded with zeros to multiples of these numbers. Bit 0 of `turned` swaps the left's
 * last two dimensions, and bit 1 the right's. `term_loops` orders the reduction axes, outermost
 * first. */
TS_API int32_t ts_schedule_as_matmul(ts_schedule *s, int32_t stage, int32_t side, int64_t rows,
                                     int64_t columns, int64_t terms, uint32_t turned,
                                     uint32_t count, const int32_t *term_loops);

/* These are for a GPU, where the iterations of the parallel loop are blocks. */

/* Gives each iteration a thread of the block. The innermost such loop has neighbouring threads. */
TS_API void ts_schedule_bind(ts_schedule *s, int32_t stage, int32_t loop);
/* Has the stages that are computed at the loop run `stages` - 1 iterations ahead of it. */
TS_API void ts_schedule_pipeline(ts_schedule *s, int32_t stage, int32_t loop, int32_t stages);
/* Makes the loops from this one inwards, over 2 rows, 2 columns and 32 bytes of terms, a step of
 * the warp's tensor core. The last two bound loops must be over 8 rows and 4 columns. */
TS_API void ts_schedule_mma(ts_schedule *s, int32_t stage, int32_t loop);
/* The same for four warps and the copy engine, on "cuda-sm90a". See docs/cuda.md. */
TS_API void ts_schedule_wgmma(ts_schedule *s, int32_t stage, int32_t loop);

/* ---- Looking at a schedule ---- */

typedef int32_t ts_role;
enum { TS_INPUT = 1, TS_CONSTANT = 2, TS_TEMPORARY = 3, TS_OUTPUT = 4 };

/* The number of the first tensor with this name, as ts_program_print shows it, or an error. */
TS_API int32_t ts_schedule_find(ts_schedule *s, const char *name);
/* Tensors are numbered from 0 without gaps. Any other number gives null or 0, and is no error. */
TS_API const ts_tensor_info *ts_schedule_tensor(ts_schedule *s, int32_t tensor);
TS_API ts_role ts_schedule_role(ts_schedule *s, int32_t tensor);

/* How a load moves through a row-major tensor, from lane to lane of a vector along an axis. */
typedef int32_t ts_motion;
enum { TS_STILL = 0, TS_ADJACENT = 1, TS_SCATTERED = 2 };

/* Each array has an item for each axis of the stage. */
typedef struct ts_load_info {
  uint32_t struct_size;
  int32_t tensor;
  const ts_motion *motions;
  const double *strides; /* elements for a step of the axis, on average; 0 if it does not move */
} ts_load_info;
#define TS_LOAD_INFO_SIZE TS_SIZE_THROUGH(ts_load_info, strides)

#define TS_TUPLE_FOLD (-1)

typedef struct ts_stage_info {
  uint32_t struct_size;
  int32_t stage;
  ts_op fold;    /* 0 if it does not reduce, or TS_TUPLE_FOLD if by no single operation */
  uint32_t rank; /* its first axes run over its results, and the rest are folded */
  uint32_t axis_count;
  uint32_t loop_count;
  uint32_t load_count;
  uint32_t reader_count;
  const int64_t *axis_extents;
  const int32_t *loops;             /* those that it has now, outermost first */
  const int64_t *loop_extents;      /* of each of those, at most */
  const ts_load_info *const *loads; /* the distinct ones, up to 32 */
  const int32_t *readers;           /* the stages that load its results */
  const char *formula;              /* of one element or term, for people */
} ts_stage_info;
#define TS_STAGE_INFO_SIZE TS_SIZE_THROUGH(ts_stage_info, formula)

/* Null, and no error, for a number that is no stage, such as an input's or an inlined one's. */
TS_API const ts_stage_info *ts_schedule_stage(ts_schedule *s, int32_t stage);

typedef struct ts_target_info {
  uint32_t struct_size;
  uint32_t threads;
  uint32_t vector_bytes;
  uint32_t vector_registers;
  const char *name;
  int64_t cache_bytes[3]; /* the first two levels belong to a core, and the third is shared */
} ts_target_info;
#define TS_TARGET_INFO_SIZE TS_SIZE_THROUGH(ts_target_info, cache_bytes)

/* Where the kernel will run. */
TS_API const ts_target_info *ts_schedule_target(ts_schedule *s);

/* ---- Compiling traces ---- */

/* Neither call searches or times. Each checks the code against the reference, on the runners or if
 * this machine can run the target. A trace that is refused or gives wrong results is
 * TS_ERROR_INVALID, one without its first line or of a newer version is TS_ERROR_FORMAT, and a
 * program with ranges is TS_ERROR_UNSUPPORTED. Helpers and targets fail as for ts_tune. An empty
 * trace leaves a kernel unscheduled.
 *
 * The options may be null. Their limits, callbacks and database do not count, and no `destroy` is
 * run. */

/* Compiles the program as it stands, as one kernel, under a trace such as ts_schedule_trace's. */
TS_API ts_status ts_compile(const ts_program *program, const char *trace,
                            const ts_tune_options *options, ts_module **module, ts_error *error);
/* Cuts the program into kernels as ts_tune does, and compiles each under its trace. The traces are
 * those of a tuned module's ts_kernel_info, or edits of them, in the same order. An edit keeps a
 * trace's "# fusion" and "# graph" lines, which say where the cuts were. Give the `target`,
 * `fusion`, `forbidden` and `allowed` of that tuning. Another release may cut otherwise, and then
 * refuses the traces. */
TS_API ts_status ts_replay(const ts_program *program, uint32_t count, const char *const *traces,
                           const ts_tune_options *options, ts_module **module, ts_error *error);

/* ---- Rules and postprocessors ---- */

/* A kernel's space is what its rules make of it, for each choice of the decisions that they draw.
 * They run again for every point, and must act alike whenever they draw alike.
 *
 * `apply` is offered each stage that is not yet claimed, the last first: after inlining and the
 * rules added earlier, and before the built-in tiling. It may do nothing. What it leaves unclaimed,
 * new stages included, goes on to the later rules.
 *
 * A refused primitive refuses that point alone. A failing status, or a wrong argument to a sampling
 * call, ends the tuning with TS_ERROR_CALLBACK. The schedule is lent until the callback returns. */
typedef struct ts_rule {
  uint32_t struct_size;
  const char *name; /* of 1 to 64 letters, digits and underscores, and unlike the set's others */
  void *user;
  ts_status (*apply)(void *user, ts_schedule *s, const ts_stage_info *stage, ts_error *error);
  void (*destroy)(void *user);
} ts_rule;
#define TS_RULE_SIZE TS_SIZE_THROUGH(ts_rule, destroy)

TS_API ts_status ts_extensions_add_rule(ts_extensions *extensions, const ts_rule *rule,
                                        ts_error *error);

/* Like a rule, but `apply` is called once, after all the rules, to finish or reject their work. */
typedef struct ts_postprocessor {
  uint32_t struct_size;
  const char *name;
  void *user;
  ts_status (*apply)(void *user, ts_schedule *s, ts_error *error);
  void (*destroy)(void *user);
} ts_postprocessor;
#define TS_POSTPROCESSOR_SIZE TS_SIZE_THROUGH(ts_postprocessor, destroy)

TS_API ts_status ts_extensions_add_postprocessor(ts_extensions *extensions,
                                                 const ts_postprocessor *postprocessor,
                                                 ts_error *error);

/* Keeps the later rules off a stage. To touch a stage's loops or its place claims it too. */
TS_API void ts_schedule_claim(ts_schedule *s, int32_t stage);
/* Refuses the point, as a primitive would. */
TS_API void ts_schedule_reject(ts_schedule *s, const char *reason);

/* ---- Sampling ---- */

/* Each call draws a decision of the space, named "tSTAGE.RULE.NAME", where NAME is formed like a
 * rule's name. `start` is its value at the space's start, and in a schedule made by hand. After an
 * error, it is what the call gives. If a decision's choices depend on other decisions, the call
 * gives the nearest that is now on offer. */

/* One of 1 to 48 values, in any order and none negative, among which is `start`. */
TS_API int64_t ts_sample_choice(ts_schedule *s, const char *name, uint32_t count,
                                const int64_t *values, int64_t start);
/* A number below `count`, at most 48, that decides which other decisions are drawn. Each branch is
 * explored from the point at which it was found, and its decisions join the space. Whatever else
 * is not drawn at the start stays at its own. */
TS_API uint32_t ts_sample_branch(ts_schedule *s, const char *name, uint32_t count, uint32_t start);
/* Replaces 1 to 8 starts in `factors` with factors to split the loop by, innermost first. Each is
 * its start, or else a divisor of the extent or a power of two up to 4096, and is then cut down to
 * the iterations that the earlier ones leave. */
TS_API void ts_sample_tiles(ts_schedule *s, const char *name, int32_t stage, int32_t loop,
                            uint32_t count, int64_t *factors);
/* A loop of the host at which another stage may be computed, or -1 for none, as `start` is too. */
TS_API int32_t ts_sample_location(ts_schedule *s, const char *name, int32_t host, int32_t start);

/* ---- Mutators ---- */

/* A way for ts_space_mutate to change a point, as `seed` alone decides. */
typedef struct ts_mutator {
  uint32_t struct_size;
  double weight; /* how often it is used, against 1 for all the built-in ones; 1 by default */
  void *user;
  ts_status (*mutate)(void *user, const ts_space *space, uint32_t *point, uint64_t seed,
                      ts_error *error);
  void (*destroy)(void *user);
} ts_mutator;
#define TS_MUTATOR_SIZE TS_SIZE_THROUGH(ts_mutator, destroy)

TS_API ts_status ts_extensions_add_mutator(ts_extensions *extensions, const ts_mutator *mutator,
                                           ts_error *error);

/* ---- Tensor intrinsics ---- */

/* A small computation that the target does better than the generator would.
 *
 * `description` has one stage. Each of its tensors is read or written at plain axes, and has a
 * power of two of elements, at most 256. `implementation` is LLVM assembly that defines a function
 * named "implementation", and calls only LLVM's own intrinsics. Its parameters are the
 * description's inputs, each as one vector in row-major order, and it returns the output in the
 * same way. If the stage reduces, a last parameter has the results so far, which it folds the new
 * terms into. A bool is an i1, and an f16 or a bf16 is the i16 that holds its bits.
 *
 * Code that uses an intrinsic is checked like any other, so a wrong one never wins. */
typedef struct ts_intrinsic {
  uint32_t struct_size;
  const char *name; /* of letters, digits and underscores; traces call it by this */
  const ts_program *description;
  const char *implementation;
} ts_intrinsic;
#define TS_INTRINSIC_SIZE TS_SIZE_THROUGH(ts_intrinsic, implementation)

TS_API ts_status ts_extensions_add_intrinsic(ts_extensions *extensions,
                                             const ts_intrinsic *intrinsic, ts_error *error);

/* ---- Cost models ---- */

/* One schedule of one kernel. */
typedef struct ts_candidate {
  uint32_t struct_size;
  uint32_t feature_count;
  const float *features; /* of its loops and accesses; their meaning may change between releases */
  const char *trace;
  uint64_t kernel;      /* equal for the candidates of one kernel */
  double prior_seconds; /* the analytic model's estimate */
} ts_candidate;
#define TS_CANDIDATE_SIZE TS_SIZE_THROUGH(ts_candidate, prior_seconds)

/* `learn`, which may be null, is told of each candidate that has been timed. */
typedef struct ts_cost_model {
  uint32_t struct_size;
  void *user;
  ts_status (*predict)(void *user, const ts_candidate *const *candidates, uint32_t count,
                       double *seconds, ts_error *error);
  ts_status (*learn)(void *user, const ts_candidate *candidate, double seconds, ts_error *error);
  void (*destroy)(void *user);
} ts_cost_model;
#define TS_COST_MODEL_SIZE TS_SIZE_THROUGH(ts_cost_model, destroy)

/* It takes the place of the built-in model. A set holds at most one. */
TS_API ts_status ts_extensions_set_cost_model(ts_extensions *extensions, const ts_cost_model *model,
                                              ts_error *error);

/* ---- Plugins ---- */

/* The library does not define this. A shared object for `tensorsched tune --plugin` does, and the
 * command calls it once, before tuning. It may add to `extensions`, and set the `measurer`, the
 * `strategy` and the `target` of `options`, which come as null. The other options are only for it
 * to read. What those three point to is copied once it has returned, so it must not be on its
 * stack. Whatever the status, the `destroy` of all that it has set runs exactly once. */
__attribute__((visibility("default"))) ts_status
ts_plugin_setup(ts_tune_options *options, ts_extensions *extensions, ts_error *error);

#ifdef __cplusplus
}
#endif

#endif
