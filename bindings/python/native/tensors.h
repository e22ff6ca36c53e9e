/* Borrows the memory of Python's tensors through DLPack, once they are found to fit. */
#pragma once

#include "native.h"

/* The inputs and outputs of a module or a program. */
typedef struct signature {
  const void *owner;
  uint32_t input_count, output_count;
  /* The outputs are numbered on from the inputs. */
  const ts_tensor_info *(*port)(const struct signature *s, uint32_t index);
} signature;

typedef struct loans {
  void **data; /* of the inputs, and then of the outputs */
  struct loan *items;
  uint32_t count;
} loans;

/* `tensors` is a list of the inputs and then the outputs. On failure an exception is set. The
 * loans must be returned in either case. */
bool borrow_all(const signature *s, PyObject *tensors, loans *taken);
void return_all(loans *taken);
