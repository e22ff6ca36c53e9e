/* Runs a whole module on the caller's inputs. */
#pragma once

#include "runner/gpu/station.h"

/* Receives the DATA frame with a module of that size, which may be for another machine. */
const ts_module *receive_module(arena *a, size_t size);

/* Answers EXECUTE. A null station means the CPU. */
void answer_execute(reader *request, const station *s);
