/* Loads tuned modules and runs them: all that a deployed program needs.
 *
 * These conventions hold in all three headers. A call's comment says only what they leave open.
 *
 * Errors
 *  - A call that can fail returns a status. If it fails, it fills in `error`, unless that is null,
 *    and gives null for what it was to make.
 *  - Any such call may fail with TS_ERROR_INVALID, _LIMIT, _MEMORY or _INTERNAL.
 *  - A call with no status needs a real object and places for its results, unless it says
 *    otherwise. An index past a count gives null or 0.
 *
 * Ownership
 *  - An object that a call makes is the caller's, until its _destroy call, which accepts null.
 *  - A const pointer that a call gives lives as long as the object that was asked, or else forever.
 *  - No call keeps an argument after it returns, and what a callback gets lives until that returns.
 *
 * Threads
 *  - Calls that take an object as const may run on it at once. Any other call needs it to itself.
 *    Different objects share nothing.
 *  - Callbacks come on the thread that made the call, and must return: no longjmp, no exception.
 *
 * Structs and numbers
 *  - Zero a struct, which gives the defaults, and set its `struct_size` to its _SIZE macro. Fields
 *    are only ever appended, so any later library accepts it. An earlier one does too, unless a
 *    field that it lacks is set: that is TS_ERROR_UNSUPPORTED.
 *  - A struct that the library gives has just the fields that lie within its `struct_size`.
 *  - A constant keeps its value, but a later library may give values that are not listed here.
 *  - Tensors are dense and row-major. Pointers need only their element's alignment. */
#ifndef TENSORSCHED_RUNTIME_H
#define TENSORSCHED_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TS_API __attribute__((visibility("default")))
#define TS_SIZE_THROUGH(type, field)                                                               \
  ((uint32_t)(offsetof(type, field) + sizeof(((type *)0)->field)))

/* The library's version, as "major.minor.patch". */
TS_API const char *ts_version(void);

/* ---- Errors ---- */

typedef int32_t ts_status;
enum {
  TS_OK = 0,
  TS_ERROR_INVALID = 1,     /* a wrong argument, program or schedule */
  TS_ERROR_UNSUPPORTED = 2, /* valid, but beyond this version or this machine */
  TS_ERROR_LIMIT = 3,       /* past a stated limit of size or nesting */
  TS_ERROR_MEMORY = 4,
  TS_ERROR_IO = 5,
  TS_ERROR_FORMAT = 6,   /* a damaged file, or one of another kind or a newer version */
  TS_ERROR_HELPER = 7,   /* the compiler or the runner is missing or failed */
  TS_ERROR_CALLBACK = 8, /* one of the caller's callbacks failed */
  TS_ERROR_INTERNAL = 9, /* a fault in tensorsched */
  TS_ERROR_DEVICE = 10   /* a GPU or its driver failed */
};

/* Owned by the caller. It never grows, so `= {0}` is enough. The message ends in a NUL, and is for
 * people: its words may change. */
typedef struct ts_error {
  uint32_t struct_size;
  ts_status status;
  char message[1016];
} ts_error;
#define TS_ERROR_SIZE TS_SIZE_THROUGH(ts_error, message)

/* ---- Tensors ---- */

typedef int32_t ts_type;
enum {
  TS_F32 = 1,
  TS_F64 = 2,
  TS_F16 = 3,
  TS_BF16 = 4,
  TS_I8 = 5,
  TS_I16 = 6,
  TS_I32 = 7,
  TS_I64 = 8,
  TS_U8 = 9,
  TS_U16 = 10,
  TS_U32 = 11,
  TS_U64 = 12,
  TS_BOOL = 13 /* one byte: written as 0 or 1, and read as true unless 0 */
};

/* Bytes per element, and a name such as "f32". They give 0 and null for what is no type. */
TS_API size_t ts_type_size(ts_type type);
TS_API const char *ts_type_name(ts_type type);

typedef struct ts_tensor_info {
  uint32_t struct_size;
  ts_type type;
  const char *name;
  const int64_t *shape;
  uint64_t bytes;
  uint32_t rank;
} ts_tensor_info;
#define TS_TENSOR_INFO_SIZE TS_SIZE_THROUGH(ts_tensor_info, rank)

/* ---- Executors ---- */

typedef void (*ts_job)(void *data, uint32_t index);

/* The caller's threads. `parallel_for` calls job(data, i) once for each i below `count`, on any
 * threads and in any order, and returns when all have ended. `count` is at most `threads`. No job
 * waits for another. Runs that share an executor call `parallel_for` at once. */
typedef struct ts_executor {
  uint32_t struct_size;
  uint32_t threads;
  void *user;
  void (*parallel_for)(void *user, uint32_t count, ts_job job, void *data);
} ts_executor;
#define TS_EXECUTOR_SIZE TS_SIZE_THROUGH(ts_executor, parallel_for)

/* A built-in executor, for callers who have none. Zero threads means one for each CPU that the
 * process may use. Runs that share it take turns. Only such a one may be destroyed here. */
TS_API ts_status ts_executor_create(uint32_t threads, ts_executor **executor, ts_error *error);
TS_API void ts_executor_destroy(ts_executor *executor);

/* ---- Modules ---- */

/* Tuned code with its weights. It is immutable, so many threads may run one at once, each with a
 * workspace of its own. A module holds machine code: trust it as you would a shared library. */
typedef struct ts_module ts_module;

/* Fail with TS_ERROR_IO, with TS_ERROR_FORMAT, or with TS_ERROR_UNSUPPORTED if the module needs
 * instructions that this CPU lacks. A CUDA module loads on any machine. */
TS_API ts_status ts_module_load(const char *path, ts_module **module, ts_error *error);
TS_API ts_status ts_module_load_memory(const void *bytes, size_t size, ts_module **module,
                                       ts_error *error);
/* Fails with TS_ERROR_IO. An existing file is replaced only by a whole new one. */
TS_API ts_status ts_module_save(const ts_module *module, const char *path, ts_error *error);
/* The bytes that ts_module_save writes. */
TS_API const void *ts_module_bytes(const ts_module *module, size_t *size);
TS_API void ts_module_destroy(ts_module *module);

TS_API uint32_t ts_module_input_count(const ts_module *module);
TS_API uint32_t ts_module_output_count(const ts_module *module);
TS_API const ts_tensor_info *ts_module_input(const ts_module *module, uint32_t index);
TS_API const ts_tensor_info *ts_module_output(const ts_module *module, uint32_t index);

/* The thread count that the module was tuned for. It is right on any other, too. */
TS_API uint32_t ts_module_threads(const ts_module *module);

/* The bytes of workspace that a run on this executor, or on none, needs. Any alignment will do. */
TS_API size_t ts_module_workspace_size(const ts_module *module, const ts_executor *executor);

/* Runs the module, and allocates nothing. A null executor means the calling thread. No output may
 * overlap another buffer. The workspace needs no initial contents. Fails with TS_ERROR_UNSUPPORTED
 * if the module was made for a GPU, or for a CPU unlike this one. */
TS_API ts_status ts_module_run(const ts_module *module, const void *const *inputs,
                               void *const *outputs, void *workspace, const ts_executor *executor,
                               ts_error *error);

/* An open dimension that the module was tuned over a range of, with both ends included. */
typedef struct ts_dim_info {
  uint32_t struct_size;
  const char *name;
  int64_t least;
  int64_t most;
} ts_dim_info;
#define TS_DIM_INFO_SIZE TS_SIZE_THROUGH(ts_dim_info, most)

/* Most modules have none. One that has some stands for their largest sizes. */
TS_API uint32_t ts_module_dim_count(const ts_module *module);
TS_API const ts_dim_info *ts_module_dim(const ts_module *module, uint32_t index);
/* The module at one size for each of those dimensions, which every call that takes a const module
 * accepts. It belongs to the loaded module, and needs the same workspace. Nothing is allocated. */
TS_API ts_status ts_module_for_sizes(const ts_module *module, const int64_t *sizes,
                                     const ts_module **sized, ts_error *error);

/* One kernel launch of a module. */
typedef struct ts_kernel_info {
  uint32_t struct_size;
  uint32_t checked; /* 1 if its output was compared with the reference; 0 if it could not be run */
  const char *name;
  const char *trace; /* the schedule, as text */
  uint64_t operations;
  uint64_t trials;
  double start_seconds;       /* the analytic start's time, or 0 if it was never timed */
  double seconds;             /* the chosen schedule's time, or 0 likewise */
  uint64_t bytes;             /* that it must read and write, at the least */
  const char *const *sources; /* the nodes of an imported model that it computes */
  uint32_t source_count;
} ts_kernel_info;
#define TS_KERNEL_INFO_SIZE TS_SIZE_THROUGH(ts_kernel_info, source_count)

TS_API uint32_t ts_module_kernel_count(const ts_module *module);
TS_API const ts_kernel_info *ts_module_kernel(const ts_module *module, uint32_t index);

/* As ts_module_run, and it writes ts_module_kernel_count times to `seconds`, one for each. */
TS_API ts_status ts_module_profile(const ts_module *module, const void *const *inputs,
                                   void *const *outputs, void *workspace,
                                   const ts_executor *executor, double *seconds, ts_error *error);

/* ---- CUDA ----
 *
 * The driver is loaded when it is first needed. Contexts and streams are the Driver API's CUcontext
 * and CUstream, and a cudaStream_t is one. Every call works in the module's context, and leaves the
 * thread's current one as it was. Destroy nothing while a stream still has work that uses it. A
 * failure of the driver is TS_ERROR_DEVICE, and one of a kernel shows only on its stream. */

/* 1 if it was tuned for a GPU. ts_module_run then refuses it. */
TS_API uint32_t ts_module_is_cuda(const ts_module *module);

typedef struct ts_cuda_options {
  uint32_t struct_size;
  void *context; /* by default the thread's current one, or else the first GPU's primary one */
} ts_cuda_options;
#define TS_CUDA_OPTIONS_SIZE TS_SIZE_THROUGH(ts_cuda_options, context)

/* A module's code and weights on a GPU. Many threads may run one at once, each with a workspace of
 * its own. The module and the context must outlive it. */
typedef struct ts_cuda_module ts_cuda_module;

/* Has the driver compile the kernels, and uploads the weights. Options may be null. Fails with
 * TS_ERROR_UNSUPPORTED if there is no driver, no GPU or too old a one, and with TS_ERROR_LIMIT if a
 * kernel needs more blocks, threads, registers or shared memory than the GPU has. */
TS_API ts_status ts_cuda_module_create(const ts_module *module, const ts_cuda_options *options,
                                       ts_cuda_module **on_gpu, ts_error *error);
TS_API void ts_cuda_module_destroy(ts_cuda_module *on_gpu);

/* Adds a run to the stream, and neither waits nor allocates, so the stream may be capturing. A null
 * stream is the legacy default one. The tensors and the workspace are the GPU's memory, of which
 * the workspace has ts_module_workspace_size(module, NULL) bytes. A tensor that is not aligned to
 * 16 bytes costs a copy. `sizes` is as for ts_module_for_sizes, or null for the module as it is. */
TS_API ts_status ts_cuda_run(const ts_cuda_module *on_gpu, const int64_t *sizes,
                             const void *const *inputs, void *const *outputs, void *workspace,
                             void *stream, ts_error *error);

/* Such a run as a CUDA graph, which launches all its kernels with one call to the driver. It keeps
 * the addresses of the tensors and the workspace, which like `on_gpu` must outlive it. */
typedef struct ts_cuda_graph ts_cuda_graph;

TS_API ts_status ts_cuda_graph_create(const ts_cuda_module *on_gpu, const int64_t *sizes,
                                      const void *const *inputs, void *const *outputs,
                                      void *workspace, ts_cuda_graph **graph, ts_error *error);
TS_API ts_status ts_cuda_graph_launch(ts_cuda_graph *graph, void *stream, ts_error *error);
TS_API void ts_cuda_graph_destroy(ts_cuda_graph *graph);

#ifdef __cplusplus
}
#endif

#endif
