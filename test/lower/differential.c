/* Compares what a scheduled program computes with what the interpreter does. */
#include "lower/differential.h"

#include "base/integer.h"
#include "codegen/codegen.h"
#include "lower/lower.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

target target_with_lanes(arena *a, int lanes) {
  static const char *const names[] = {"x86-64", "x86-64-v3", "x86-64-v4"};
  target found;
  ts_error error = {0};
  int level = lanes / 8;
  do {
    if (target_find(names[level--], &found, &error) != TS_OK)
      arena_raise(a, &error);
  } while (target_check_host(found.architecture, found.features, NULL) != TS_OK);
  found.vector_bytes = 4 * lanes;
  found.vector_registers = lanes == 16 ? 32 : 16;
  return found;
}

typedef struct mapping {
  char *start;
  size_t size;
} mapping;

static void unmap(void *m) { munmap(((mapping *)m)->start, ((mapping *)m)->size); }

/* Filled with ones, which is NaN for a float. */
static void *fenced(arena *a, int64_t bytes, bool at_end) {
  int64_t page = sysconf(_SC_PAGESIZE), usable = round_up(bytes, page);
  mapping *m = NEW(a, mapping);
  m->size = (size_t)(usable + 2 * page);
  m->start = mmap(NULL, m->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_ptr_not_equal(m->start, MAP_FAILED);
  arena_defer(a, unmap, m);
  assert_int_equal(mprotect(m->start + page, (size_t)usable, PROT_READ | PROT_WRITE), 0);
  return memset(m->start + page + (at_end ? usable - bytes : 0), 0xff, (size_t)bytes);
}

/* Replaces the buffers of the parameters by fenced and packed ones, and lists those. */
static void **place_parameters(arena *a, const program *p, const image *code, void **buffers,
                               bool at_end) {
  void **parameters = NEW_ARRAY(a, void *, code->parameter_count);
  for (int t = 0, next = 0; t < p->tensor_count; t++) {
    const tensor *given = &p->tensors[t];
    if (!tensor_is_parameter(given))
      continue;
    const layout *l = &code->layouts[next];
    size_t element = ts_type_size(given->type);
    void *placed = fenced(a, layout_elements(l, &given->shape) * (int64_t)element, at_end);
    layout_pack(l, &given->shape, element, buffers[t], placed);
    parameters[next++] = buffers[t] = placed;
  }
  return parameters;
}

static void run_backwards(arena *a, const image *code, void *const *parameters, bool at_end) {
  const uint8_t *mapped = code_map(a, code->code, code->code_size);
  void *shared = fenced(a, round_up(code->shared_bytes, BUFFER_ALIGNMENT), at_end);
  void *scratch = fenced(a, round_up(code->scratch_bytes, BUFFER_ALIGNMENT), at_end);
  for (const image_phase *ph = code->phases; ph < code->phases + code->phase_count; ph++) {
    for (int64_t task = ph->tasks; task-- > 0;) {
      memset(scratch, 0xff, (size_t)code->scratch_bytes);
      ((phase_function)(mapped + ph->entry))(parameters, shared, scratch, task, task + 1);
    }
  }
}

/* A crash leaves the test by a jump, so the case is kept where the teardown finds it. */
static char running_case[1 << 16];

int print_failed_case(__attribute__((unused)) void **state) {
  (void)fputs(running_case, stderr);
  running_case[0] = '\0';
  return 0;
}

void assert_agrees(arena *a, const program *p, const char *trace, const target *t, random_state *r,
                   const char *context) {
  writer text = {.arena = a};
  program_print(&text, p);
  (void)snprintf(running_case, sizeof running_case, "%s, %d lanes\n%s%s", context,
                 t->vector_bytes / 4, text.data, trace ? trace : "");
  image code = generate_image(a, lower(a, p, trace, t, NULL), t);
  void **buffers = random_buffers(a, p, r);
  void **expected = expected_buffers(a, p, buffers);
  bool at_end = random_below(r, 4) > 0;
  run_backwards(a, &code, place_parameters(a, p, &code, buffers, at_end), at_end);
  const char *difference = output_difference(a, p, buffers, expected);
  if (difference)
    fail_msg("%s", difference);
  running_case[0] = '\0';
}

void for_each_seed(int count, void (*check)(arena *a, void *seed)) {
  uint64_t first = 1, last = (uint64_t)count;
  char *range = getenv("TENSORSCHED_SEEDS");
  if (range) {
    first = strtoull(range, &range, 10);
    last = *range == '-' ? strtoull(range + 1, NULL, 10) : first;
  }
  for (uint64_t seed = first; seed <= last; seed++)
    assert_succeeds(check, &seed);
}
