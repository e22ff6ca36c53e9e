/* Leaves the caches as the rest of a model would have left them. */
#include "runner/caches.h"

#include "base/integer.h"

#include <string.h>

typedef void (*line_action)(const uint8_t *start, int64_t lines);

static void read_lines(const uint8_t *start, int64_t lines) {
  for (int64_t i = 0; i < lines; i++)
    (void)*(const volatile uint8_t *)(start + i * LINE_BYTES);
}

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

__attribute__((target("clflushopt"))) static void flush_lines(const uint8_t *start, int64_t lines) {
  for (int64_t i = 0; i < lines; i++)
    _mm_clflushopt((void *)(start + i * LINE_BYTES));
  _mm_mfence();
}

/* The older clflush goes one line at a time, and would take longer than the trial. */
static line_action find_flush(void) {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & bit_CLFLUSHOPT ? flush_lines
                                                                                 : NULL;
}
#else
static void flush_lines(const uint8_t *start, int64_t lines) {
  for (int64_t i = 0; i < lines; i++)
    __asm__ volatile("dc civac, %0" : : "r"(start + i * LINE_BYTES) : "memory");
  __asm__ volatile("dsb sy" : : : "memory");
}

/* Linux lets every process flush. */
static line_action find_flush(void) { return flush_lines; }
#endif

void caches_evict(const void *start, size_t size) {
  line_action flush = find_flush();
  if (flush)
    flush(start, ceil_div((int64_t)size, LINE_BYTES));
}

typedef struct sweep {
  const launch *launch;
  line_action flush; /* null to read the filler instead */
  const fence *filler;
} sweep;

static void act_on_share(const launch *l, value_kind kind, line_action act, int64_t thread) {
  int64_t threads = executor_threads(l->executor);
  for (int i = 0; i < l->kernel->count; i++) {
    if (l->kernel->values[i].kind != kind)
      continue;
    int64_t lines = ceil_div((int64_t)l->buffers[i]->size, LINE_BYTES);
    int64_t first = lines * thread / threads, end = lines * (thread + 1) / threads;
    act(l->buffers[i]->data + first * LINE_BYTES, end - first);
  }
}

/* Each thread ends up with a share of the inputs, as if it had just computed that. */
static void sweep_on_thread(void *data, uint32_t thread) {
  const sweep *s = data;
  if (s->flush)
    act_on_share(s->launch, VALUE_CONSTANT, s->flush, thread);
  else
    read_lines(s->filler->data, (int64_t)s->filler->size / LINE_BYTES);
  act_on_share(s->launch, VALUE_INPUT, read_lines, thread);
}

void caches_prepare(arena *a, const launch *l, const timing *t, fence *filler) {
  sweep s = {l, t->weights == WEIGHTS_IN_MEMORY ? find_flush() : NULL, filler};
  size_t filler_bytes = 2 * (size_t)t->core_cache_bytes;
  if (!s.flush && filler->size != filler_bytes) {
    fence_resize(a, filler, filler_bytes);
    /* Pages that were never written are all the same page of zeros. */
    memset(filler->data, 1, filler_bytes);
  }
  if (l->executor)
    l->executor->parallel_for(l->executor->user, l->executor->threads, sweep_on_thread, &s);
  else
    sweep_on_thread(&s, 0);
}
