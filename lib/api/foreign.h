/* What calls through libffi share, in either direction. */
#pragma once

#include "base/arena.h"

#include <ffi.h>

/* The most that C promises a function may have. They all go on the stack. */
enum { MAX_ARGUMENTS = 127 };

/* `types` must live as long as the result. */
static inline ffi_cif *describe_call(arena *a, ffi_type *result, ffi_type **types, uint32_t count) {
  ffi_cif *cif = NEW(a, ffi_cif);
  if (ffi_prep_cif(cif, FFI_DEFAULT_ABI, count, result, types) != FFI_OK)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "libffi cannot make this call on this machine");
  return cif;
}
