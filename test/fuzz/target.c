/* Reads a target's JSON file, and has the rules schedule a kernel for what it describes. */
#include "fuzz/harness.h"
#include "fuzz/mutate.h"
#include "search/space.h"
#include "superopt/formulas.h"
#include "target/description.h"

static void parse(reader *input) {
  arena *a = input->arena;
  setting where = {target_of_text(a, (const char *)input->data, input->size)};
  where.threads = where.target.cores;
  require_that(*where.target.name && where.threads >= 1 && where.threads <= MAX_CORES,
               "a target has a name and cores");
  analytic_trace(a, build_formula(a, TWO_LAYERS, 9, 40, 11, &(random_state){0})->program, &where);
}

static void seed(arena *a, corpus *seeds) {
  static const char *const files[] = {
      "{\"name\": \"card\", \"base\": \"cuda-sm90\",\n\"cache_bytes\": [65536, 131072, 4e6]}",
      "\xef\xbb\xbf{\"version\": 1,\n\"name\": \"board\",\n\"base\": \"aarch64\",\n"
      "\"features\": [\"SVE2\", \"I8MM\"],\n\"cores\": 4\n}",
      "{\"name\": \"pc-2.0\", \"base\": \"x86-64\", \"features\": [\"AVX2\", \"fma\"],\n"
      "\"cores\": 12, \"cache_bytes\": [32768, 1048576, 16777216]}",
  };
  for (int i = 0; i < COUNT_OF(files); i++) {
    writer w = {a};
    write_format(&w, "%s", files[i]);
    PUSH(a, seeds->items, seeds->count, w);
  }
}

const harness target_harness = {"target", parse, seed, mutate_text};
