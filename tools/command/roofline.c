/* Times a module's kernels and the machine's limits, and sets one beside the other. */
#include "roofline.h"

#include "base/clock.h"
#include "base/pages.h"
#include "describe.h"
#include "probes.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

/* A probe may read low and never high, so the best of several counts. Those that multiply are far
 * shorter than a time slice, or on a busy machine kernels would pass the peak. */
enum { MEMORY_PROBES = 5, PROBE_BYTES = 256 << 20, FMA_PROBES = 50, PROBE_STEPS = 200000 };
enum { PROFILE_SECONDS = 1 };

typedef struct probe {
  const char *memory; /* null to multiply instead */
  size_t share;       /* of that, for each thread */
  _Atomic uint64_t work;
} probe;

static void run_probe(void *data, uint32_t thread) {
  probe *p = data;
  p->work +=
      p->memory ? read_memory(p->memory + thread * p->share, p->share) : multiply_add(PROBE_STEPS);
}

static double best_rate(const ts_executor *executor, const char *memory) {
  double best = 0;
  for (int i = 0; i < (memory ? MEMORY_PROBES : FMA_PROBES); i++) {
    probe p = {memory, PROBE_BYTES / executor->threads / LINE_BYTES * LINE_BYTES};
    double start = clock_seconds();
    executor->parallel_for(executor->user, executor->threads, run_probe, &p);
    best = fmax(best, (double)p.work / (clock_seconds() - start));
  }
  return best;
}

profile profile_measure(arena *a, const execution *e) {
  const char *memory = memset(pages_alloc(a, PROBE_BYTES), 1, PROBE_BYTES);
  return (profile){e->module, launch_seconds(a, e, PROFILE_SECONDS, TYPICAL_QUANTILE),
                   best_rate(e->executor, NULL), best_rate(e->executor, memory)};
}

roof roof_of(const profile *p, uint32_t launch) {
  const ts_kernel_info *k = ts_module_kernel(p->module, launch);
  double computing = (double)k->operations / p->operations_per_second;
  double moving = (double)k->bytes / p->bytes_per_second;
  return (roof){computing > moving ? "compute" : "memory",
                fmax(computing, moving) / p->seconds[launch]};
}

void profile_print(const profile *p) {
  uint32_t count = ts_module_kernel_count(p->module);
  double total = 0;
  for (uint32_t i = 0; i < count; i++)
    total += p->seconds[i];
  printf("%10s %6s %9s %-8s %s\n", "ms", "of run", "roofline", "limit", "kernel (nodes)");
  for (uint32_t i = 0; i < count; i++) {
    const ts_kernel_info *k = ts_module_kernel(p->module, i);
    roof r = roof_of(p, i);
    printf("%10.4f %5.1f%% %8.0f%% %-8s %s (", p->seconds[i] * 1e3, 100 * p->seconds[i] / total,
           100 * r.share, r.limit, k->name);
    for (uint32_t n = 0; n < k->source_count; n++)
      printf("%s%s", n ? ", " : "", k->sources[n]);
    puts(")");
  }
  printf("%10.4f in all; limits %.1f GFLOP/s and %.1f GB/s, which data in a cache can pass\n",
         total * 1e3, p->operations_per_second / 1e9, p->bytes_per_second / 1e9);
}

json_t *profile_json(arena *a, const profile *p) {
  json_t *kernels = json_array();
  const ts_kernel_info *k;
  for (uint32_t i = 0; (k = ts_module_kernel(p->module, i)); i++) {
    roof r = roof_of(p, i);
    json_array_append_new(kernels,
                          json_pack("{so so so sf ss}", "name", text_json(a, k->name), "nodes",
                                    sources_json(a, k), "ms", milliseconds_json(p->seconds[i]),
                                    "roofline_share", r.share, "limit", r.limit));
  }
  return json_pack("{sf sf so}", "peak_gflops", p->operations_per_second / 1e9,
                   "peak_gb_per_second", p->bytes_per_second / 1e9, "kernels", kernels);
}
