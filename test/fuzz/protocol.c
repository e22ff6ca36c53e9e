/* Reads the payload of a frame to or from a helper, whose kind is the input's first byte. */
#include "measure/protocol.h"
#include "fuzz/harness.h"
#include "fuzz/mutate.h"
#include "measure/compile_request.h"
#include "measure/cover.h"
#include "runtime/sample.h"
#include "schedule/intrinsic.h"
#include "search/space.h"
#include "support/building.h"
#include "support/random_program.h"
#include "support/testing.h"
#include "target/device.h"

#include <string.h>

/* It goes as far as the compiler does before it calls LLVM. */
static void parse_compile(reader *r) {
  arena *a = r->arena;
  compile_request request = compile_request_read(r);
  writer w = {a};
  program_write(&w, request.program, false);
  const program *again = program_read(&(reader){a, "copy", (const uint8_t *)w.data, w.size});
  require_that(program_same_structure(request.program, again), "a program survives a round trip");
  lower_trimmed(a, request.program, request.trace, &request.target, request.trimming);
}

static void parse_load(reader *r) {
  kernel_data k = kernel_data_read(r);
  for (const module_value *v = k.values; v < k.values + k.count; v++)
    require_that(v->kind >= VALUE_INPUT && v->kind <= VALUE_CONSTANT && value_bytes(v) >= 0,
                 "a parameter has a kind and a size");
}

static void parse_run(reader *r) {
  run_request request = run_request_read(r);
  require_that(request.threads >= 1 && request.threads <= MAX_THREADS, "a run has threads");
}

static void parse_cover(reader *r) {
  cover_problem p = cover_read(r);
  bool *all = NEW_ARRAY(r->arena, bool, p.item_count);
  cover_cost(r->arena, &p, memset(all, true, (size_t)p.item_count));
}

static void parse_device(reader *r) {
  device d = device_read(r);
  target t = target_of_device(&d);
  device_check(&d, &t, &(ts_error){0});
}

static void parse(reader *r) {
  message kind = *(const uint8_t *)read_bytes(r, 1);
  switch (kind) {
  case MESSAGE_COMPILE: parse_compile(r); break;
  case MESSAGE_IMAGE: read_f64(r), image_read(r); break;
  case MESSAGE_LOAD: parse_load(r); break;
  case MESSAGE_RUN: parse_run(r); break;
  case MESSAGE_VERDICT: measurement_read(r); break;
  case MESSAGE_COVER: parse_cover(r); break;
  case MESSAGE_DEVICE: parse_device(r); break;
  case MESSAGE_EXECUTE: execute_request_read(r); break;
  case MESSAGE_TIMES: run_times_read(r); break;
  default: frame_refuse(r, kind);
  }
}

/* ---- Seeds ---- */

static writer *begin(arena *a, corpus *seeds, message kind) {
  PUSH(a, seeds->items, seeds->count, (writer){a});
  writer *w = &seeds->items[seeds->count - 1];
  write_bytes(w, &kind, 1);
  return w;
}

static const intrinsic *doubling(arena *a) {
  ts_builder *b = ts_builder_create();
  ts_expr i = ts_axis(b, 4), x = TS_AT(b, ts_input(b, "x", TS_F32, SHAPE(4)), i);
  ts_output(b, "y", TS_COMPUTE(b, ts_add(b, x, x), i));
  return intrinsic_add(a, NULL, "twice", finish_in(a, b)->program, "");
}

static void seed_compile(arena *a, corpus *seeds, uint64_t number) {
  compile_request request = {target_named(a, number % 3 ? "x86-64-v3" : "cuda-sm80"),
                             random_program(a, &(random_state){number})};
  if (number % 2)
    request.trace = analytic_trace(a, request.program, &(setting){request.target, 2});
  trimming first_axis = {&(trimmed_axis){request.program->outputs[0], 0}, 1};
  request.trimming = number % 4 == 2 ? &first_axis : NULL;
  if (number == 4)
    request.target.intrinsics = doubling(a);
  compile_request_write(begin(a, seeds, MESSAGE_COMPILE), &request);
}

static void seed(arena *a, corpus *seeds) {
  for (uint64_t number = 0; number < 8; number++)
    seed_compile(a, seeds, number);
  const sample *s = sample_create(a);
  writer *w = begin(a, seeds, MESSAGE_IMAGE);
  write_f64(w, 0.5);
  image_write(w, s->images);
  kernel_data_write(begin(a, seeds, MESSAGE_LOAD), &(kernel_data){1, s->values, NULL, 1});
  run_request_write(begin(a, seeds, MESSAGE_RUN), &(run_request){1, s->images[0], 2});
  measurement_write(begin(a, seeds, MESSAGE_VERDICT),
                    &(ts_measurement){.samples = (double[]){1, 2}, .sample_count = 2});
  cover_item items[] = {{1, (int[]){0}, NULL, 1, 0, true}, {2, (int[]){1}, (int[]){0}, 1, 1, true}};
  cover_write(begin(a, seeds, MESSAGE_COVER), &(cover_problem){items, (bool[]){false, true}, 2, 2});
  device_write(begin(a, seeds, MESSAGE_DEVICE),
               &(device){ARCHITECTURE_AARCH64, FEATURE_SVE, .cores = 4});
  execute_request_write(begin(a, seeds, MESSAGE_EXECUTE), &(execute_request){64, 0, 2, {1, 5}});
  run_times_write(begin(a, seeds, MESSAGE_TIMES), &(run_times){2, 1, 3});
}

const harness protocol_harness = {"protocol", parse, seed, mutate_binary};
