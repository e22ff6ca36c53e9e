/* The kernels whose buffers the runner keeps from trial to trial, within a bounded memory. */
#pragma once

#include "measure/protocol.h"

/* A search keeps coming back to its best schedule's layout, between tries of another. */
enum { KEPT_PACKINGS = 2 };

typedef struct packing {
  fence *buffer; /* null until it is used */
  int digit_count;
  digit digits[MAX_DIGITS];
} packing;

typedef struct parameter {
  fence *buffer;                   /* row-major, and sealed unless it is an output */
  packing packings[KEPT_PACKINGS]; /* of a constant, the last used first */
} parameter;

typedef struct stored_kernel stored_kernel;
struct stored_kernel {
  stored_kernel *next; /* in the order of use, latest first */
  arena memory;
  kernel_data data;
  parameter *parameters;
  size_t bytes; /* all that it may come to hold */
};

/* Starts as {0}. */
typedef struct store {
  stored_kernel *first;
} store;

/* Answers LOAD, and forgets the kernels used longest ago to make room. */
void store_load(store *s, reader *request);
/* Makes the kernel the first, or gives null. */
stored_kernel *store_find(store *s, uint64_t id);
void store_forget_first(store *s);

/* Fills the buffer of an output with what no right run leaves there. */
void store_poison(const kernel_data *k, int index, const fence *buffer);

/* The buffer of a parameter, in the layout. `a` is only for failing in. */
const fence *store_buffer(arena *a, stored_kernel *k, int index, const layout *l);
