/* The payload of MESSAGE_COMPILE. It is apart from the rest, since the runner has no IR. */
#pragma once

#include "lower/lower.h"

typedef struct compile_request {
  target target; /* with its intrinsics */
  const program *program;
  const char *trace;        /* or null */
  const trimming *trimming; /* or null */
} compile_request;

/* Constants lose their data on the way. */
void compile_request_write(writer *w, const compile_request *request);
compile_request compile_request_read(reader *r);
