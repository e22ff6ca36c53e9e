/* Each harness accepts its seeds, and survives a short seeded run of changes to them. */
#include "fuzz/harness.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

enum { MUTANTS = SWEPT(600, 300), MOST_CHANGES = 3 };

static bool accepts_mutant(arena *a, const harness *h, writer input, random_state *r) {
  for (int64_t left = 1 + random_below(r, MOST_CHANGES); left && input.size; left--) {
    reader before = {a, "input", (const uint8_t *)input.data, input.size};
    input = (writer){a};
    h->mutate(&input, before, r);
  }
  /* In memory of just its size, ASan sees a read past its end. */
  void *alone = malloc(input.size + !input.size);
  assert_non_null(alone);
  arena_defer(a, free, alone);
  return harness_try(h, memcpy(alone, input.data, input.size), input.size).status == TS_OK;
}

static void fuzz(arena *a, void *data) {
  const harness *h = data;
  corpus seeds = {0};
  h->seed(a, &seeds);
  for (int i = 0; i < seeds.count; i++)
    assert_string_equal(harness_try(h, seeds.items[i].data, seeds.items[i].size).message, "");
  int accepted = 0;
  arena *scratch = arena_child(a);
  for (int i = 0; i < MUTANTS; i++) {
    accepted += accepts_mutant(scratch, h, seeds.items[i % seeds.count], &(random_state){i});
    arena_release(scratch);
  }
  /* With too few, the changes would not get past a checksum or a length. */
  assert_in_range(accepted, MUTANTS / 50, MUTANTS - MUTANTS / 4);
}

static void a_parser_accepts_or_refuses_changed_seeds(void **state) {
  assert_succeeds(fuzz, *state);
}

int main(void) {
  int failed = 0;
  for (int i = 0; harness_at(i); i++) {
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(
        a_parser_accepts_or_refuses_changed_seeds, (void *)harness_at(i))};
    print_message("%s\n", harness_at(i)->name);
    failed += cmocka_run_group_tests(tests, NULL, NULL);
  }
  return failed;
}
