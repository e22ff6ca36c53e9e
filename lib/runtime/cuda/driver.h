/* The calls of the CUDA Driver API that tensorsched uses, as a table that a driver or an emulator
 * fills. A test checks every type and number here against the toolkit's cuda.h. */
#pragma once

#include "base/arena.h"

typedef unsigned cuda_result;
typedef unsigned long long cuda_pointer;
typedef struct CUctx_st *cuda_context;
typedef struct CUmod_st *cuda_module;
typedef struct CUfunc_st *cuda_function;
typedef struct CUstream_st *cuda_stream;
typedef struct CUevent_st *cuda_event;
typedef struct CUgraph_st *cuda_graph;
typedef struct CUgraphExec_st *cuda_replay;
typedef struct CUtensorMap_st cuda_map;
enum { CUDA_MAP_ALIGNMENT = 128 };

/* X(our name, its value, its name in cuda.h) */
#define CUDA_CONSTANTS(X)                                                                          \
  X(CUDA_OK, 0, CUDA_SUCCESS)                                                                      \
  X(CUDA_INVALID_VALUE, 1, CUDA_ERROR_INVALID_VALUE)                                               \
  X(CUDA_OUT_OF_MEMORY, 2, CUDA_ERROR_OUT_OF_MEMORY)                                               \
  X(CUDA_STUB_LIBRARY, 34, CUDA_ERROR_STUB_LIBRARY)                                                \
  X(CUDA_NO_DEVICE, 100, CUDA_ERROR_NO_DEVICE)                                                     \
  X(CUDA_INVALID_CONTEXT, 201, CUDA_ERROR_INVALID_CONTEXT)                                         \
  X(CUDA_INVALID_PTX, 218, CUDA_ERROR_INVALID_PTX)                                                 \
  X(CUDA_UNSUPPORTED_PTX, 222, CUDA_ERROR_UNSUPPORTED_PTX_VERSION)                                 \
  X(CUDA_NOT_FOUND, 500, CUDA_ERROR_NOT_FOUND)                                                     \
  X(CUDA_ILLEGAL_ADDRESS, 700, CUDA_ERROR_ILLEGAL_ADDRESS)                                         \
  X(CUDA_OUT_OF_RESOURCES, 701, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)                                \
  X(CUDA_LAUNCH_FAILED, 719, CUDA_ERROR_LAUNCH_FAILED)                                             \
                                                                                                   \
  X(DEVICE_BLOCK_THREADS, 1, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)                            \
  X(DEVICE_GRID_BLOCKS, 5, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)                                     \
  X(DEVICE_CORES, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)                                    \
  X(DEVICE_L2_BYTES, 38, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)                                        \
  X(DEVICE_MAJOR, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)                                \
  X(DEVICE_MINOR, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)                                \
  X(DEVICE_CORE_BYTES, 81, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)               \
  X(DEVICE_BLOCK_BYTES, 97, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)                 \
                                                                                                   \
  X(FUNCTION_BLOCK_THREADS, 0, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)                            \
  X(FUNCTION_STATIC_BYTES, 1, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)                                 \
  X(FUNCTION_REGISTERS, 4, CU_FUNC_ATTRIBUTE_NUM_REGS)                                             \
  X(FUNCTION_DYNAMIC_BYTES, 8, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)                    \
                                                                                                   \
  X(ENCODE_16_BITS, 1, CU_TENSOR_MAP_DATA_TYPE_UINT16)                                             \
  X(ENCODE_32_BITS, 2, CU_TENSOR_MAP_DATA_TYPE_UINT32)                                             \
  X(ENCODE_NOT_INTERLEAVED, 0, CU_TENSOR_MAP_INTERLEAVE_NONE)                                      \
  X(ENCODE_SWIZZLE_128, 3, CU_TENSOR_MAP_SWIZZLE_128B)                                             \
  X(ENCODE_FETCH_128, 2, CU_TENSOR_MAP_L2_PROMOTION_L2_128B)                                       \
  X(ENCODE_ZEROS_OUTSIDE, 0, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)                                    \
                                                                                                   \
  X(JIT_ERROR_LOG, 5, CU_JIT_ERROR_LOG_BUFFER)                                                     \
  X(JIT_ERROR_LOG_BYTES, 6, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)                                    \
  X(STREAM_NON_BLOCKING, 1, CU_STREAM_NON_BLOCKING)                                                \
  X(CAPTURE_THREAD_LOCAL, 1, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)

#define CUDA_CONSTANT(name, value, original) name = (value),
enum { CUDA_CONSTANTS(CUDA_CONSTANT) };
#undef CUDA_CONSTANT

/* X(our name, its symbol in libcuda.so.1, its parameters). Each returns a cuda_result. `copy` goes
 * in any direction, since hosts and devices share one space of addresses. While a stream captures,
 * `launch`, `copy` and `fill` are recorded with the values of their arguments, and not done. */
#define CUDA_CALLS(X)                                                                              \
  X(init, cuInit, unsigned flags)                                                                  \
  X(error_text, cuGetErrorString, cuda_result result, const char **text)                           \
  X(device_get, cuDeviceGet, int *device, int ordinal)                                             \
  X(device_name, cuDeviceGetName, char *name, int size, int device)                                \
  X(device_attribute, cuDeviceGetAttribute, int *value, unsigned attribute, int device)            \
  X(context_retain, cuDevicePrimaryCtxRetain, cuda_context *context, int device)                   \
  X(context_release, cuDevicePrimaryCtxRelease_v2, int device)                                     \
  X(context_get, cuCtxGetCurrent, cuda_context *context)                                           \
  X(context_set, cuCtxSetCurrent, cuda_context context)                                            \
  X(context_device, cuCtxGetDevice, int *device)                                                   \
  X(module_load, cuModuleLoadDataEx, cuda_module *module, const void *ptx, unsigned option_count,  \
    unsigned *options, void **values)                                                              \
  X(module_unload, cuModuleUnload, cuda_module module)                                             \
  X(function_get, cuModuleGetFunction, cuda_function *function, cuda_module module,                \
    const char *name)                                                                              \
  X(function_attribute, cuFuncGetAttribute, int *value, unsigned attribute,                        \
    cuda_function function)                                                                        \
  X(function_set, cuFuncSetAttribute, cuda_function function, unsigned attribute, int value)       \
  X(memory_allocate, cuMemAlloc_v2, cuda_pointer *pointer, size_t bytes)                           \
  X(memory_free, cuMemFree_v2, cuda_pointer pointer)                                               \
  X(copy, cuMemcpyAsync, cuda_pointer to, cuda_pointer from, size_t bytes, cuda_stream stream)     \
  X(fill, cuMemsetD8Async, cuda_pointer to, unsigned char byte, size_t bytes, cuda_stream stream)  \
  X(launch, cuLaunchKernel, cuda_function function, unsigned grid_x, unsigned grid_y,              \
    unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned dynamic_bytes, \
    cuda_stream stream, void **arguments, void **extra)                                            \
  X(stream_create, cuStreamCreate, cuda_stream *stream, unsigned flags)                            \
  X(stream_destroy, cuStreamDestroy_v2, cuda_stream stream)                                        \
  X(stream_wait, cuStreamSynchronize, cuda_stream stream)                                          \
  X(capture_begin, cuStreamBeginCapture_v2, cuda_stream stream, unsigned mode)                     \
  X(capture_end, cuStreamEndCapture, cuda_stream stream, cuda_graph *graph)                        \
  X(graph_destroy, cuGraphDestroy, cuda_graph graph)                                               \
  X(replay_create, cuGraphInstantiateWithFlags, cuda_replay *replay, cuda_graph graph,             \
    unsigned long long flags)                                                                      \
  X(replay_destroy, cuGraphExecDestroy, cuda_replay replay)                                        \
  X(replay_launch, cuGraphLaunch, cuda_replay replay, cuda_stream stream)                          \
  X(event_create, cuEventCreate, cuda_event *event, unsigned flags)                                \
  X(event_destroy, cuEventDestroy_v2, cuda_event event)                                            \
  X(event_record, cuEventRecord, cuda_event event, cuda_stream stream)                             \
  X(event_elapsed, cuEventElapsedTime, float *milliseconds, cuda_event start, cuda_event end)

/* These are null in a driver that lacks them, as one before CUDA 12 does. */
#define CUDA_OPTIONAL_CALLS(X)                                                                     \
  X(map_encode, cuTensorMapEncodeTiled, cuda_map *map, unsigned type, uint32_t rank,               \
    void *address, const uint64_t *extents, const uint64_t *outer_strides, const uint32_t *box,    \
    const uint32_t *steps, unsigned interleave, unsigned swizzle, unsigned fetch,                  \
    unsigned outside)

#define CUDA_CALL(name, symbol, ...) cuda_result (*name)(__VA_ARGS__);
typedef struct cuda_driver {
  CUDA_CALLS(CUDA_CALL)
  CUDA_OPTIONAL_CALLS(CUDA_CALL)
} cuda_driver;
#undef CUDA_CALL
