/* Hands schedules to a pool of compiler processes, and collects their images. */
#include "measure/compiler.h"

#include "base/integer.h"
#include "measure/compile_request.h"
#include "measure/process.h"

enum { DEFAULT_TIMEOUT_SECONDS = 60 };

struct compiler_pool {
  process **processes;
  int count;
};

compiler_pool *compiler_pool_create(arena *a, const helper_options *options, int processes) {
  compiler_pool *pool = NEW(a, compiler_pool);
  pool->count = (int)max64(processes, 1);
  pool->processes = NEW_ARRAY(a, process *, pool->count);
  for (int i = 0; i < pool->count; i++)
    pool->processes[i] = process_create(a, options, COMPILER_NAME);
  return pool;
}

static void submit(arena *a, process *compiler, const compilation *job) {
  writer w = {.arena = a};
  compile_request_write(&w,
                        &(compile_request){*job->target, job->program, job->trace, job->trimming});
  process_begin(a, compiler,
                job->timeout_seconds > 0 ? job->timeout_seconds : DEFAULT_TIMEOUT_SECONDS);
  process_send(compiler, MESSAGE_COMPILE, w.data, w.size);
}

static void parse_image(reader *r, message kind, void *data) {
  compilation *job = data;
  if (kind == MESSAGE_REFUSAL) {
    job->outcome = TS_REFUSED;
    job->message = read_string(r);
  } else if (kind == MESSAGE_IMAGE) {
    job->seconds = read_f64(r);
    job->image = image_read(r);
    job->outcome = TS_MEASURED;
  } else {
    frame_refuse(r, kind);
  }
}

/* Gives false if the job has been submitted again. */
static bool collect(arena *a, process *compiler, compilation *job) {
  process_receive(a, compiler, parse_image, job);
  ts_measurement end = process_end(a, compiler);
  if (process_should_repeat(compiler)) {
    submit(a, compiler, job);
    return false;
  }
  if (end.outcome == TS_MEASURED)
    return true;
  job->outcome = end.outcome == TS_CRASHED ? TS_REFUSED : end.outcome;
  job->message = end.message;
  job->seconds = end.outcome == TS_TIMED_OUT ? compiler->allowed_seconds : 0;
  return true;
}

void compile_all(arena *a, compiler_pool *pool, compilation *jobs, int count) {
  for (compilation *job = jobs; job < jobs + count; job++)
    *job = (compilation){job->program,         job->trace,    job->target,
                         job->timeout_seconds, job->trimming, TS_CANCELLED};
  int width = (int)min64(pool->count, count), next = 0, busy = 0;
  compilation **assigned = NEW_ARRAY(a, compilation *, width);
  for (int i = 0; i < width; i++)
    process_launch(a, pool->processes[i]);
  for (bool cancelled = false; busy || (next < count && !cancelled);) {
    for (int i = 0; i < width && next < count && !cancelled; i++) {
      if (assigned[i])
        continue;
      assigned[i] = &jobs[next++];
      submit(a, pool->processes[i], assigned[i]);
      cancelled = pool->processes[i]->fault == TS_CANCELLED;
      busy++;
    }
    int ready = process_await_any(a, pool->processes, width);
    if (!collect(a, pool->processes[ready], assigned[ready]))
      continue;
    cancelled |= assigned[ready]->outcome == TS_CANCELLED;
    assigned[ready] = NULL;
    busy--;
    for (int i = 0; i < width && cancelled; i++)
      process_cancel(pool->processes[i]);
  }
}

typedef struct inquiry {
  const char *purpose, *answer;
} inquiry;

static void parse_text(reader *r, message kind, void *data) {
  inquiry *q = data;
  if (kind == MESSAGE_REFUSAL)
    arena_fail(r->arena, TS_ERROR_HELPER, "cannot %s: %s", q->purpose, read_string(r));
  if (kind != MESSAGE_TEXT)
    frame_refuse(r, kind);
  q->answer = read_string(r);
}

static const char *ask(process *compiler, message kind, const writer *request,
                       const char *purpose) {
  arena *a = request->arena;
  inquiry q = {purpose};
  process_begin(a, compiler, DEFAULT_TIMEOUT_SECONDS);
  process_send(compiler, kind, request->data, request->size);
  process_receive(a, compiler, parse_text, &q);
  ts_measurement end = process_end(a, compiler);
  if (process_should_repeat(compiler))
    return ask(compiler, kind, request, purpose);
  if (end.outcome != TS_MEASURED)
    arena_fail(a, TS_ERROR_HELPER, "cannot %s: %s", purpose, end.message);
  return q.answer;
}

const char *compiler_version(arena *a, compiler_pool *pool) {
  return ask(pool->processes[0], MESSAGE_VERSION, &(writer){.arena = a},
             "learn the compiler's version");
}

const char *compiler_disassemble(arena *a, compiler_pool *pool, const image *i, const target *t) {
  writer w = {.arena = a};
  target_write(&w, t);
  image_write(&w, i);
  return ask(pool->processes[0], MESSAGE_DISASSEMBLE, &w, "disassemble");
}
