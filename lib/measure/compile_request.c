/* Writes and reads a request to the compiler. */
#include "measure/compile_request.h"

#include "schedule/intrinsic.h"

void compile_request_write(writer *w, const compile_request *request) {
  target_write(w, &request->target);
  intrinsics_write(w, request->target.intrinsics);
  program_write(w, request->program, false);
  write_u32(w, request->trace != NULL);
  if (request->trace)
    write_string(w, request->trace);
  write_u32(w, request->trimming != NULL);
  if (request->trimming)
    write_blob(w, request->trimming->axes, (size_t)request->trimming->count * sizeof(trimmed_axis));
}

static const trimming *read_trimming(reader *r) {
  size_t size;
  const void *bytes = read_blob(r, &size);
  trimming t = {arena_copy(r->arena, bytes, size, 1), (int)(size / sizeof(trimmed_axis))};
  return COPY_ARRAY(r->arena, trimming, &t, 1);
}

compile_request compile_request_read(reader *r) {
  compile_request request = {target_read(r)};
  int bytes = request.target.vector_bytes;
  if (bytes < SHORTEST_VECTOR_BYTES || bytes > LONGEST_VECTOR_BYTES || bytes & (bytes - 1))
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s has a target with vectors of %d bytes", r->what,
               bytes);
  request.target.intrinsics = intrinsics_read(r);
  request.program = program_read(r);
  request.trace = read_u32(r) ? read_string(r) : NULL;
  request.trimming = read_u32(r) ? read_trimming(r) : NULL;
  return request;
}
