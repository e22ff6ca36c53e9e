/* Describes the machine that this process runs on. */
#include "target/device.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- The CPU's name. Each gives whether that is one of qemu's. ---- */

#ifdef __x86_64__
#include <cpuid.h>

static bool name_cpu(device *d) {
  uint32_t words[13] = {0};
  for (uint32_t leaf = 0, *w = words; leaf < 3; leaf++, w += 4)
    __get_cpuid(0x80000002 + leaf, &w[0], &w[1], &w[2], &w[3]);
  const char *brand = (const char *)words;
  (void)snprintf(d->model, sizeof d->model, "%s", brand + strspn(brand, " "));
  __cpuid(0x40000000, words[0], words[1], words[2], words[3]);
  return !memcmp(&words[1], "TCGTCGTCGTCG", 3 * sizeof *words);
}
#else
#include <asm/hwcap.h>
#include <sys/auxv.h>

/* Linux answers for the register. The implementer 0 is set aside for software. */
static bool name_cpu(device *d) {
  if (!(getauxval(AT_HWCAP) & HWCAP_CPUID))
    return false;
  uint64_t identity;
  __asm__("mrs %0, midr_el1" : "=r"(identity));
  unsigned implementer = identity >> 24 & 0xff, part = identity >> 4 & 0xfff;
  (void)snprintf(d->model, sizeof d->model, "implementer %#x part %#x", implementer, part);
  return !implementer;
}
#endif

/* qemu-user makes the first link lead to the program that it runs, and leaves the second alone. */
static bool is_run_by_another_program(void) {
  char claimed[4096];
  ssize_t length = readlink("/proc/self/exe", claimed, sizeof claimed - 1);
  claimed[length > 0 ? length : 0] = '\0';
  struct stat own, actual;
  return !stat(claimed, &own) && !stat("/proc/thread-self/exe", &actual) &&
         (own.st_dev != actual.st_dev || own.st_ino != actual.st_ino);
}

/* ---- Cores and caches ---- */

#ifdef HAVE_HWLOC
#include <hwloc.h>

static void destroy_topology(void *topology) { hwloc_topology_destroy(topology); }

static void read_topology(arena *a, device *d) {
  static const hwloc_obj_type_t types[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE};
  hwloc_topology_t topology;
  if (hwloc_topology_init(&topology))
    arena_fail(a, TS_ERROR_MEMORY, "hwloc cannot start: %m");
  arena_defer(a, destroy_topology, topology);
  if (hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                             HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
                                             HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) ||
      hwloc_topology_load(topology))
    arena_fail(a, TS_ERROR_IO, "hwloc cannot describe this machine: %m");
  int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  d->cores = (int)hwloc_get_nbobjs_by_depth(topology, depth);
  for (int level = 0; level < COUNT_OF(types); level++) {
    hwloc_obj_t cache = hwloc_get_obj_by_type(topology, types[level], 0);
    d->cache_bytes[level] = cache ? (int64_t)cache->attr->cache.size : 0;
  }
}
#else
#include <sched.h>

static void read_topology(arena *a, device *d) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed))
    arena_fail(a, TS_ERROR_IO, "cannot count this machine's cores: %m");
  d->cores = CPU_COUNT(&allowed);
}
#endif

device device_here(arena *a) {
  device d = {HOST_ARCHITECTURE, target_host_features()};
  d.emulated = name_cpu(&d) || is_run_by_another_program();
  read_topology(a, &d);
  return d;
}
