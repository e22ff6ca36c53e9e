/* Gives the calling thread, and the threads that it then starts, other lengths of SVE vector. */
#include "runner/lengths.h"

#ifdef __aarch64__
#include <sys/prctl.h>

static void restore(void *setting) {
  prctl(PR_SVE_SET_VL, (unsigned long)*(int *)setting, 0UL, 0UL, 0UL);
}

bool length_borrow(arena *a, int vector_bytes) {
  int *own = NEW(a, int);
  *own = prctl(PR_SVE_GET_VL, 0UL, 0UL, 0UL, 0UL);
  if (*own < 0 || (*own & PR_SVE_VL_LEN_MASK) == vector_bytes)
    return false;
  arena_defer(a, restore, own);
  /* The system rounds down to a length that the CPU has. */
  int granted = prctl(PR_SVE_SET_VL, (unsigned long)vector_bytes, 0UL, 0UL, 0UL);
  return granted >= 0 && (granted & PR_SVE_VL_LEN_MASK) == vector_bytes;
}
#else
bool length_borrow(arena *a, int vector_bytes) {
  (void)a, (void)vector_bytes;
  return false;
}
#endif
