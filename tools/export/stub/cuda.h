/* ---- On a CUDA GPU ----
 *
 * net_prepare loads the driver, has it compile the kernels, and uploads the weights. It uses the
 * thread's current context, or else the first GPU's primary one, and so do all later calls.
 *
 * net_run takes tensors in the host's memory or the GPU's, copies them to and from buffers of its
 * own on the legacy default stream, and waits. Its calls take turns, and it ignores its workspace
 * and its executor. */

/* Adds a run to a CUstream or a cudaStream_t. Once the network is prepared, this neither waits nor
 * allocates, so the stream may be capturing. The tensors and the workspace are the GPU's memory. */
int net_enqueue(const int64_t *sizes, const void *const *inputs, void *const *outputs,
                void *gpu_workspace, void *stream);
size_t net_gpu_workspace_size(void);

/* Undoes net_prepare. No call, and no work on a stream, may still be under way. */
void net_release(void);
