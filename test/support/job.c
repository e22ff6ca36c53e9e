/* Runs an image with guard pages around every buffer. */
#include "support/job.h"

#include "base/integer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct fenced {
  char *mapping, *data;
  size_t mapped_bytes, bytes;
} fenced;

static fenced fence(int64_t bytes, bool at_end, int protection) {
  int64_t page = sysconf(_SC_PAGESIZE), usable = round_up(bytes, page);
  fenced f = {.mapped_bytes = (size_t)(usable + 2 * page), .bytes = (size_t)bytes};
  f.mapping = mmap(NULL, f.mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (f.mapping == MAP_FAILED || (usable && mprotect(f.mapping + page, (size_t)usable, protection)))
    abort();
  f.data = f.mapping + page + (at_end ? usable - bytes : 0);
  return f;
}

/* Ones are NaN for a float. */
static void *poisoned(const fenced *f) { return memset(f->data, 0xff, f->bytes); }

enum { CODE, SHARED, SCRATCH, FIRST_PARAMETER };

static void run_phases(const job *j, const fenced *areas, void *const *parameters) {
  void *shared = poisoned(&areas[SHARED]);
  for (int i = 0; i < j->phase_count; i++) {
    const image_phase *p = &j->items[i].phase;
    int64_t step = j->one_by_one ? 1 : p->tasks;
    for (int64_t end = p->tasks; end > 0; end -= step)
      ((phase_function)(areas[CODE].data + p->entry))(parameters, shared, poisoned(&areas[SCRATCH]),
                                                      end - step, end);
  }
}

void job_run(job *j) {
  enum { DATA = PROT_READ | PROT_WRITE };
  int64_t count = FIRST_PARAMETER + j->parameter_count;
  fenced *areas = calloc((size_t)count, sizeof *areas);
  void **parameters = calloc((size_t)count, sizeof *parameters);
  if (!areas || !parameters)
    abort();
  areas[CODE] = fence(j->code_bytes, false, DATA | PROT_EXEC);
  areas[SHARED] = fence(j->shared_bytes, j->at_end, DATA);
  areas[SCRATCH] = fence(j->scratch_bytes, j->at_end, DATA);
  memcpy(areas[CODE].data, job_code(j), areas[CODE].bytes);
  __builtin___clear_cache(areas[CODE].data, areas[CODE].data + j->code_bytes);

  char *next = job_code(j) + j->code_bytes;
  for (fenced *f = areas + FIRST_PARAMETER; f < areas + count; next += f++->bytes) {
    ptrdiff_t i = f - areas - FIRST_PARAMETER;
    *f = fence(j->items[j->phase_count + i].parameter_bytes, j->at_end, DATA);
    parameters[i] = memcpy(f->data, next, f->bytes);
  }
  run_phases(j, areas, parameters);
  for (fenced *f = areas + count - 1; f >= areas; f--) {
    if (f >= areas + FIRST_PARAMETER)
      memcpy(next -= f->bytes, f->data, f->bytes);
    munmap(f->mapping, f->mapped_bytes);
  }
  free(areas);
  free(parameters);
}
