/* ---- On a CPU ----
 *
 * A run uses at most NET_THREADS of an executor's threads. Nothing above allocates. */

/* A pool of threads, for callers who have none. Zero threads means one for each CPU that the
 * process may use, up to NET_THREADS. Runs that share it take turns. */
int net_executor_create(uint32_t threads, net_executor **executor);
void net_executor_destroy(net_executor *executor);
