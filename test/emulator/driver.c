/* The emulated driver holds its callers to the rules of the real one. */
#include "snippets.h"

#define DRIVER (emulated_driver())
#define OK(call) assert_int_equal(DRIVER->call, CUDA_OK)

enum { COUNT = 40 };

/* Its kernel adds one to each of COUNT words. */
typedef struct session {
  cuda_module module;
  cuda_function function;
  cuda_stream stream;
  cuda_pointer words;
} session;

static session open_session(arena *a) {
  const char *body = "ld.global.u32 %r0, [%in4]; add.u32 %r0, %r0, 1; st.global.u32 [%in4], %r0;";
  session s;
  cuda_context context;
  OK(init(0));
  OK(context_retain(&context, 0));
  OK(context_set(context));
  OK(module_load(&s.module, snippet_text(a, body), 0, NULL, NULL));
  OK(function_get(&s.function, s.module, "phase0"));
  OK(stream_create(&s.stream, STREAM_NON_BLOCKING));
  OK(memory_allocate(&s.words, COUNT * sizeof(uint32_t)));
  OK(fill(s.words, 0, COUNT * sizeof(uint32_t), s.stream));
  return s;
}

static void close_session(const session *s) {
  OK(stream_destroy(s->stream));
  OK(module_unload(s->module));
  OK(context_set(NULL));
  OK(context_release(0));
}

static cuda_result launch(const session *s, unsigned threads, unsigned bytes) {
  cuda_pointer words = s->words;
  return DRIVER->launch(s->function, 1, 1, 1, threads, 1, 1, bytes, s->stream,
                        (void *[]){&words, &words, &words}, NULL);
}

static uint32_t last_word(const session *s) {
  uint32_t word = 0;
  OK(copy((uintptr_t)&word, s->words + (COUNT - 1) * sizeof word, sizeof word, NULL));
  return word;
}

ARENA_TEST(captured_work_is_done_at_each_replay_and_not_before) {
  session s = open_session(a);
  cuda_graph graph;
  cuda_replay replay;
  OK(capture_begin(s.stream, CAPTURE_THREAD_LOCAL));
  assert_int_equal(launch(&s, COUNT, 0), CUDA_OK);
  assert_int_equal(launch(&s, COUNT, 0), CUDA_OK);
  assert_int_not_equal(DRIVER->stream_wait(s.stream), CUDA_OK);
  OK(capture_end(s.stream, &graph));
  OK(replay_create(&replay, graph, 0));
  OK(graph_destroy(graph));
  for (int replays = 0; replays < 3; replays++) {
    assert_int_equal(last_word(&s), 2 * replays);
    OK(replay_launch(replay, s.stream));
  }
  OK(replay_destroy(replay));
  close_session(&s);
}

ARENA_TEST(a_launch_beyond_the_limits_fails_and_does_no_harm) {
  session s = open_session(a);
  assert_int_equal(launch(&s, 0, 0), CUDA_INVALID_VALUE);
  assert_int_equal(launch(&s, 257, 0), CUDA_INVALID_VALUE);
  assert_int_equal(launch(&s, COUNT, (48 << 10) + 1), CUDA_INVALID_VALUE);
  assert_int_equal(DRIVER->function_set(s.function, FUNCTION_DYNAMIC_BYTES, 228 << 10),
                   CUDA_INVALID_VALUE);
  OK(function_set(s.function, FUNCTION_DYNAMIC_BYTES, 227 << 10));
  assert_int_equal(launch(&s, COUNT, 227 << 10), CUDA_OK);
  assert_int_equal(last_word(&s), 1);
  close_session(&s);
}

ARENA_TEST(a_fault_sticks_until_the_context_is_released) {
  session s = open_session(a);
  assert_null(emulator_fault());
  assert_int_equal(launch(&s, COUNT + 1, 0), CUDA_LAUNCH_FAILED);
  assert_contains(emulator_fault(), "thread 40: out of bounds");
  assert_int_equal(launch(&s, COUNT, 0), CUDA_LAUNCH_FAILED);
  assert_int_equal(DRIVER->stream_wait(s.stream), CUDA_LAUNCH_FAILED);
  close_session(&s);
  assert_null(emulator_fault());
}

ARENA_TEST(freed_memory_is_out_of_bounds) {
  session s = open_session(a);
  assert_int_equal(DRIVER->fill(s.words + 1, 0, COUNT * sizeof(uint32_t), NULL),
                   CUDA_INVALID_VALUE);
  assert_int_equal(DRIVER->memory_free(s.words + 4), CUDA_INVALID_VALUE);
  OK(memory_free(s.words));
  assert_int_equal(launch(&s, COUNT, 0), CUDA_LAUNCH_FAILED);
  close_session(&s);
}

ARENA_TEST(work_needs_a_current_context) {
  session s = open_session(a);
  OK(context_set(NULL));
  assert_int_equal(launch(&s, COUNT, 0), CUDA_INVALID_CONTEXT);
  close_session(&s);
}

ARENA_TEST(the_log_names_an_unknown_instruction) {
  session s = open_session(a);
  char log[200] = "";
  cuda_module refused;
  assert_int_equal(DRIVER->module_load(&refused, snippet_text(a, "membar.gl;"), 2,
                                       (unsigned[]){JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES},
                                       (void *[]){log, (void *)sizeof log}),
                   CUDA_INVALID_PTX);
  assert_contains(log, "\"membar.gl\"");
  close_session(&s);
}

ARENA_TEST(events_time_what_lies_between_them) {
  session s = open_session(a);
  cuda_event start, end;
  float milliseconds = 0;
  OK(event_create(&start, 0));
  OK(event_create(&end, 0));
  OK(event_record(start, s.stream));
  assert_int_equal(launch(&s, COUNT, 0), CUDA_OK);
  assert_int_not_equal(DRIVER->event_elapsed(&milliseconds, start, end), CUDA_OK);
  OK(event_record(end, s.stream));
  OK(event_elapsed(&milliseconds, start, end));
  assert_true(milliseconds > 0);
  OK(event_destroy(start));
  OK(event_destroy(end));
  close_session(&s);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(captured_work_is_done_at_each_replay_and_not_before),
      cmocka_unit_test(a_launch_beyond_the_limits_fails_and_does_no_harm),
      cmocka_unit_test(a_fault_sticks_until_the_context_is_released),
      cmocka_unit_test(freed_memory_is_out_of_bounds),
      cmocka_unit_test(work_needs_a_current_context),
      cmocka_unit_test(the_log_names_an_unknown_instruction),
      cmocka_unit_test(events_time_what_lies_between_them),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
