/* Fails to compile if the driver's table disagrees with the toolkit's cuda.h. */
#include "runtime/cuda/driver.h"
#include "runtime/image.h"

#include <cuda.h>

#define SAME_VALUE(name, value, original)                                                          \
  _Static_assert((int)(name) == (int)(original), #name " is not " #original);
CUDA_CONSTANTS(SAME_VALUE)

#define SAME_TYPE(name, symbol, ...)                                                               \
  _Static_assert(                                                                                  \
      __builtin_types_compatible_p(__typeof__(&(symbol)), __typeof__(((cuda_driver *)0)->name)),   \
      #name " has another type than " #symbol);
CUDA_CALLS(SAME_TYPE)
CUDA_OPTIONAL_CALLS(SAME_TYPE)

_Static_assert(sizeof(CUtensorMap) == MAP_BYTES && CUDA_MAP_ALIGNMENT % _Alignof(CUtensorMap) == 0,
               "a tensor map needs other room");

/* cuda.h renames a call whose old symbol has another meaning. The table must have the new one,
 * except that this one's old symbol does all that we need, and the new one is only in CUDA 12.8. */
#undef cuEventElapsedTime
#define TEXT(symbol) #symbol
#define CURRENT_SYMBOL(name, symbol, ...)                                                          \
  _Static_assert(sizeof #symbol == sizeof TEXT(symbol), #symbol " is now " TEXT(symbol));
CUDA_CALLS(CURRENT_SYMBOL)
CUDA_OPTIONAL_CALLS(CURRENT_SYMBOL)
