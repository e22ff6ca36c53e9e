/* Describes a target by its name, asking hwloc about this machine. */
#include "target/target.h"

#include <hwloc.h>
#include <stdio.h>
#include <string.h>

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)

enum {
  LEVEL_2 = FEATURE_SSE4_2,
  LEVEL_3 = LEVEL_2 | FEATURE_AVX | FEATURE_AVX2 | FEATURE_FMA | FEATURE_F16C | FEATURE_BMI2,
  LEVEL_4 = LEVEL_3 | FEATURE_AVX512,
};

/* In rising order, with cores and caches that are typical of the CPUs of each level. */
static const target levels[] = {
    {"x86-64", ARCHITECTURE_X86_64, 0, .cores = 2, {32 * KIB, 256 * KIB, 4 * MIB}},
    {"x86-64-v2", ARCHITECTURE_X86_64, LEVEL_2, .cores = 4, {32 * KIB, 256 * KIB, 8 * MIB}},
    {"x86-64-v3", ARCHITECTURE_X86_64, LEVEL_3, .cores = 8, {32 * KIB, 512 * KIB, 16 * MIB}},
    {"x86-64-v4", ARCHITECTURE_X86_64, LEVEL_4, .cores = 16, {32 * KIB, 1 * MIB, 32 * MIB}},
};
static const char choices[] = "host, x86-64, x86-64-v2, x86-64-v3 or x86-64-v4";
static const char *const unsupported[] = {"aarch64-sve", "cuda-sm80", "cuda-sm90"};

static ts_status find_level(const char *name, target *found, ts_error *error) {
  for (int i = 0; i < COUNT_OF(levels); i++)
    if (!strcmp(name, levels[i].name)) {
      *found = levels[i];
      return TS_OK;
    }
  for (int i = 0; i < COUNT_OF(unsupported); i++)
    if (!strcmp(name, unsupported[i]))
      return error_set(error, TS_ERROR_UNSUPPORTED,
                       "this version does not have the target \"%s\"; choose %s", name, choices);
  return error_set(error, TS_ERROR_INVALID, "there is no target \"%s\"; choose %s", name, choices);
}

/* Its level's caches stand in for any that hwloc cannot see, as in some virtual machines. */
static target typical_host(void) {
  uint64_t features = target_host_features();
  int level = COUNT_OF(levels) - 1;
  while (levels[level].features & ~features)
    level--;
  target t = levels[level];
  (void)snprintf(t.name, sizeof t.name, "host");
  t.features = features;
  return t;
}

static void read_caches(hwloc_topology_t topology, target *t) {
  static const hwloc_obj_type_t types[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE};
  for (int level = 0; level < COUNT_OF(types); level++) {
    hwloc_obj_t cache = hwloc_get_obj_by_type(topology, types[level], 0);
    if (cache && cache->attr->cache.size)
      t->cache_bytes[level] = (int64_t)cache->attr->cache.size;
  }
}

static int count_cores(hwloc_topology_t topology) {
  int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  return (int)hwloc_get_nbobjs_by_depth(topology, depth);
}

static ts_status find_host(target *t, ts_error *error) {
  *t = typical_host();
  hwloc_topology_t topology;
  if (hwloc_topology_init(&topology))
    return error_set(error, TS_ERROR_MEMORY, "hwloc cannot start: %m");
  ts_status status = TS_OK;
  if (hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                             HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
                                             HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) ||
      hwloc_topology_load(topology)) {
    status = error_set(error, TS_ERROR_IO, "hwloc cannot describe this machine: %m");
  } else {
    t->cores = count_cores(topology);
    read_caches(topology, t);
  }
  hwloc_topology_destroy(topology);
  return status;
}

ts_status target_find(const char *name, target *found, ts_error *error) {
  ts_status status =
      !strcmp(name, "host") ? find_host(found, error) : find_level(name, found, error);
  if (status != TS_OK)
    return status;
  bool has_avx512 = found->features & FEATURE_AVX512;
  found->vector_bytes = has_avx512 ? 64 : found->features & FEATURE_AVX ? 32 : 16;
  found->vector_registers = has_avx512 ? 32 : 16;
  return TS_OK;
}
