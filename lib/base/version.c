/* The library's version, which the build supplies. */
#include <tensorsched/runtime.h>

const char *ts_version(void) { return TS_VERSION; }
