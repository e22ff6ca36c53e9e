/* Compares what a scheduled program computes with what the interpreter does. */
#pragma once

#include "runtime/image.h"
#include "support/buffers.h"
#include "support/seeds.h"
#include "support/testing.h"
#include "target/target.h"

/* A target that this CPU runs, whose vectors have so many f32 lanes: 4, 8 or 16. Where the CPU's
 * own are narrower, LLVM splits them. For an emulated CPU, it only chooses between its targets. */
target target_with_lanes(arena *a, int lanes);

/* How the image's outputs differ from the interpreter's on random inputs, or null. */
const char *image_difference(arena *a, const program *p, const image *code, random_state *r);

/* With the `damaged` text for its own, the CUDA image must stop the emulator with these words. */
void assert_sabotage_reported(const program *p, image code, const char *damaged, const char *words);

/* Gives the image. Runs the tasks one by one, last first, with every buffer right before or after a
 * guard page. */
image assert_agrees(arena *a, const program *p, const char *trace, const target *t, random_state *r,
                    const char *context);

/* A test that fails or crashes in there prints `context`, the program and the trace. */
int print_failed_case(void **state);
#define differential_test(name) cmocka_unit_test_teardown(name, print_failed_case)
