/* Each thread's context, and streams, which do their work at once or record it in a graph. */
#include "emulator/streams.h"

#include "base/clock.h"

#include <stdlib.h>

struct CUctx_st {
  char nothing;
};

struct CUstream_st {
  cuda_graph capture; /* or null */
};

struct CUgraph_st {
  arena arena;
  work *steps;
  int count;
};

struct CUgraphExec_st {
  struct CUstream_st recorder; /* whose graph is its own */
};

struct CUevent_st {
  double seconds;
  bool is_recorded;
};

static _Thread_local cuda_context current;

cuda_context primary_context(void) {
  static struct CUctx_st only;
  return &only;
}

cuda_result context_status(void) { return current ? device_status() : CUDA_INVALID_CONTEXT; }

cuda_result emulated_context_get(cuda_context *context) {
  *context = current;
  return CUDA_OK;
}

cuda_result emulated_context_set(cuda_context context) {
  if (context && context != primary_context())
    return CUDA_INVALID_CONTEXT;
  current = context;
  return CUDA_OK;
}

/* 0, 1 and 2 name the default streams. */
static bool is_created(cuda_stream stream) { return (uintptr_t)stream > 2; }
static bool captures(cuda_stream stream) { return is_created(stream) && stream->capture; }

typedef struct recording {
  cuda_graph graph;
  work step;
} recording;

static void record(arena *a, void *data) {
  recording *r = data;
  launch *l = &r->step.launch;
  if (r->step.kind == WORK_LAUNCH)
    l->arguments = COPY_ARRAY(a, char, l->arguments, l->kernel->parameter_bytes);
  PUSH(a, r->graph->steps, r->graph->count, r->step);
}

cuda_result stream_submit(cuda_stream stream, const work *w) {
  if (context_status() != CUDA_OK)
    return context_status();
  if (!captures(stream))
    return device_perform(w);
  recording r = {stream->capture, *w};
  return arena_try(&r.graph->arena, record, &r, NULL) == TS_OK ? CUDA_OK : CUDA_OUT_OF_MEMORY;
}

static cuda_result submit_all(cuda_stream stream, cuda_graph graph) {
  cuda_result result = context_status();
  for (int n = 0; n < graph->count && result == CUDA_OK; n++)
    result = stream_submit(stream, &graph->steps[n]);
  return result;
}

/* Zeroed, or null if the thread has no sound context. */
static void *create(size_t bytes) { return context_status() == CUDA_OK ? calloc(1, bytes) : NULL; }

static cuda_result outcome(const void *created) {
  return created ? CUDA_OK : context_status() != CUDA_OK ? context_status() : CUDA_OUT_OF_MEMORY;
}

cuda_result emulated_stream_create(cuda_stream *stream, UNUSED unsigned flags) {
  return outcome(*stream = create(sizeof **stream));
}

cuda_result emulated_stream_destroy(cuda_stream stream) {
  if (!is_created(stream))
    return CUDA_INVALID_VALUE;
  emulated_graph_destroy(stream->capture);
  free(stream);
  return CUDA_OK;
}

cuda_result emulated_stream_wait(cuda_stream stream) {
  return captures(stream) ? CUDA_INVALID_VALUE : context_status();
}

cuda_result emulated_capture_begin(cuda_stream stream, UNUSED unsigned mode) {
  if (!is_created(stream) || stream->capture)
    return CUDA_INVALID_VALUE;
  return outcome(stream->capture = create(sizeof *stream->capture));
}

cuda_result emulated_capture_end(cuda_stream stream, cuda_graph *graph) {
  if (!captures(stream))
    return CUDA_INVALID_VALUE;
  *graph = stream->capture;
  stream->capture = NULL;
  return CUDA_OK;
}

cuda_result emulated_graph_destroy(cuda_graph graph) {
  if (!graph)
    return CUDA_INVALID_VALUE;
  arena_release(&graph->arena);
  free(graph);
  return CUDA_OK;
}

cuda_result emulated_replay_create(cuda_replay *replay, cuda_graph graph,
                                   UNUSED unsigned long long flags) {
  cuda_replay made = create(sizeof *made);
  if (!made)
    return outcome(made);
  cuda_result result = graph ? emulated_capture_begin(&made->recorder, 0) : CUDA_INVALID_VALUE;
  if (result == CUDA_OK)
    result = submit_all(&made->recorder, graph);
  if (result == CUDA_OK)
    *replay = made;
  else
    emulated_replay_destroy(made);
  return result;
}

cuda_result emulated_replay_destroy(cuda_replay replay) {
  if (!replay)
    return CUDA_INVALID_VALUE;
  emulated_graph_destroy(replay->recorder.capture);
  free(replay);
  return CUDA_OK;
}

cuda_result emulated_replay_launch(cuda_replay replay, cuda_stream stream) {
  return replay ? submit_all(stream, replay->recorder.capture) : CUDA_INVALID_VALUE;
}

cuda_result emulated_event_create(cuda_event *event, UNUSED unsigned flags) {
  return outcome(*event = create(sizeof **event));
}

cuda_result emulated_event_destroy(cuda_event event) {
  free(event);
  return event ? CUDA_OK : CUDA_INVALID_VALUE;
}

/* One that is captured cannot be timed. */
cuda_result emulated_event_record(cuda_event event, cuda_stream stream) {
  *event = (struct CUevent_st){clock_seconds(), !captures(stream)};
  return context_status();
}

cuda_result emulated_event_elapsed(float *milliseconds, cuda_event start, cuda_event end) {
  if (!start->is_recorded || !end->is_recorded)
    return CUDA_INVALID_VALUE;
  *milliseconds = (float)(1e3 * (end->seconds - start->seconds));
  return context_status();
}
