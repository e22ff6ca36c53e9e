/* ---- What every exported network has ----
 *
 * Tensors are dense and row-major, and need only their element's alignment. No output may overlap
 * another buffer. `sizes` has a size for each of the NET_DIMS open dimensions, or is null for the
 * largest. Any thread may make any call. */
#include <stddef.h>
#include <stdint.h>

/* A call that returns an int gives one of these, or another positive number if a GPU fails. */
enum {
  NET_OK = 0,
  NET_INVALID = 1,    /* a wrong argument */
  NET_UNSUPPORTED = 2 /* this machine cannot run the network */
};

/* Says why the calling thread's last failure came about. */
const char *net_error(void);

/* The caller's threads. `parallel_for` calls job(data, i) once for each i below `count`, on any
 * threads and in any order, and returns when all have ended. `count` is at most `threads`. All
 * exported networks share this type. */
#ifndef TENSORSCHED_EXPORTED_EXECUTOR
#define TENSORSCHED_EXPORTED_EXECUTOR
struct tensorsched_executor {
  uint32_t struct_size; /* set it to the size of this struct */
  uint32_t threads;
  void *user;
  void (*parallel_for)(void *user, uint32_t count, void (*job)(void *data, uint32_t index),
                       void *data);
};
#endif
typedef struct tensorsched_executor net_executor;

/* Tells whether this machine can run the network. The first run does this if nobody has. */
int net_prepare(void);

/* The bytes of workspace for a run at any size, on any executor. It needs no alignment and no
 * initial contents. Runs that go on at once need one each. */
size_t net_workspace_size(void);

/* Runs the network at its largest sizes. A null executor means the calling thread. */
int net_run(const void *const *inputs, void *const *outputs, void *workspace,
            const net_executor *executor);
int net_run_sized(const int64_t *sizes, const void *const *inputs, void *const *outputs,
                  void *workspace, const net_executor *executor);

/* What it points to lives as long as the library. */
typedef struct net_tensor {
  const char *name; /* as in the model; null if the index or a size is out of range */
  const char *type; /* such as "f32" */
  const int64_t *shape;
  size_t bytes;
  uint32_t rank;
} net_tensor;

net_tensor net_input(const int64_t *sizes, uint32_t index);
net_tensor net_output(const int64_t *sizes, uint32_t index);
