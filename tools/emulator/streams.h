/* Streams, which do their work at once or record it in a graph, and their events. The functions
 * that have the name of a call of cuda_driver are that call. */
#pragma once

#include "emulator/device.h"

/* As device_status, for a call that needs the thread to have the context. */
cuda_result context_status(void);
cuda_result emulated_context_get(cuda_context *context);
cuda_result emulated_context_set(cuda_context context);
cuda_context primary_context(void);

cuda_result stream_submit(cuda_stream stream, const work *w);

cuda_result emulated_stream_create(cuda_stream *stream, unsigned flags);
cuda_result emulated_stream_destroy(cuda_stream stream);
cuda_result emulated_stream_wait(cuda_stream stream);
cuda_result emulated_capture_begin(cuda_stream stream, unsigned mode);
cuda_result emulated_capture_end(cuda_stream stream, cuda_graph *graph);
cuda_result emulated_graph_destroy(cuda_graph graph);
cuda_result emulated_replay_create(cuda_replay *replay, cuda_graph graph, unsigned long long flags);
cuda_result emulated_replay_destroy(cuda_replay replay);
cuda_result emulated_replay_launch(cuda_replay replay, cuda_stream stream);
cuda_result emulated_event_create(cuda_event *event, unsigned flags);
cuda_result emulated_event_destroy(cuda_event event);
cuda_result emulated_event_record(cuda_event event, cuda_stream stream);
cuda_result emulated_event_elapsed(float *milliseconds, cuda_event start, cuda_event end);
