/* Two programs that take and give the same tensors. */
#pragma once

#include "ir/program.h"

/* For each side, the numbers of the tensors that stand for each other. */
typedef struct ports {
  int *tensors[2];
  int count;
} ports;

typedef struct pairing {
  const program *sides[2];
  ports inputs, outputs; /* in the first's order */
} pairing;

/* Pairs by name where the names are the same, and otherwise by position. Fails with
 * TS_ERROR_INVALID if numbers, types or shapes differ. */
pairing pair_programs(arena *a, const program *first, const program *second);

static inline const tensor *port_tensor(const pairing *both, const ports *list, int index) {
  return &both->sides[0]->tensors[list->tensors[0][index]];
}
