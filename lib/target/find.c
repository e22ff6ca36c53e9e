/* Describes a target by its name. */
#include "base/file.h"
#include "target/description.h"
#include "target/device.h"

#include <string.h>

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define X86 ARCHITECTURE_X86_64
#define ARM ARCHITECTURE_AARCH64
#define GPU ARCHITECTURE_CUDA

enum {
  LEVEL_2 = FEATURE_SSE4_2,
  LEVEL_3 = LEVEL_2 | FEATURE_AVX | FEATURE_AVX2 | FEATURE_FMA | FEATURE_F16C | FEATURE_BMI2,
  LEVEL_4 = LEVEL_3 | FEATURE_AVX512,
  ICE_LAKE = LEVEL_4 | FEATURE_AVX512_VNNI,
  ZEN_4 = ICE_LAKE | FEATURE_AVX512_BF16,
  NEOVERSE_V = FEATURE_SVE | FEATURE_DOTPROD | FEATURE_I8MM | FEATURE_BF16,
};

/* Families of CPUs in rising order, with cores and caches that are typical of each. */
static const target families[] = {
    {"x86-64", X86, 0, .cores = 2, {32 * KIB, 256 * KIB, 4 * MIB}},
    {"x86-64-v2", X86, LEVEL_2, .cores = 4, {32 * KIB, 256 * KIB, 8 * MIB}},
    {"x86-64-v3", X86, LEVEL_3, .cores = 8, {32 * KIB, 512 * KIB, 16 * MIB}},
    {"x86-64-v4", X86, LEVEL_4, .cores = 16, {32 * KIB, 1 * MIB, 32 * MIB}},
    {"aarch64", ARM, 0, .cores = 8, {64 * KIB, 512 * KIB, 8 * MIB}},
    {"aarch64-sve", ARM, FEATURE_SVE, .cores = 16, {64 * KIB, 1 * MIB, 32 * MIB}},
    {"aarch64-sve128", ARM, FEATURE_SVE | FEATURE_SVE_128, .cores = 16, {64 * KIB, MIB, 32 * MIB}},
    {"aarch64-sve256", ARM, FEATURE_SVE | FEATURE_SVE_256, .cores = 16, {64 * KIB, MIB, 32 * MIB}},
    {"aarch64-sve512", ARM, FEATURE_SVE | FEATURE_SVE_512, .cores = 16, {64 * KIB, MIB, 8 * MIB}},
    /* An A100 gives a block more shared memory, but the other GPUs that run its code do not. */
    {"cuda-sm80", GPU, FEATURE_SM80, .cores = 108, {99 * KIB, 164 * KIB, 40 * MIB}},
    {"cuda-sm90", GPU, FEATURE_SM80 | FEATURE_SM90, .cores = 132, {227 * KIB, 228 * KIB, 50 * MIB}},
};

/* A Zen's last cache is that of one die. Twelve of an A64FX's cores share their second. */
static const target products[] = {
    {"icelake", X86, ICE_LAKE, .cores = 32, {48 * KIB, 1280 * KIB, 48 * MIB}},
    {"sapphirerapids", X86, ZEN_4 | FEATURE_AVX_VNNI, .cores = 48, {48 * KIB, 2 * MIB, 105 * MIB}},
    {"zen3", X86, LEVEL_3, .cores = 8, {32 * KIB, 512 * KIB, 32 * MIB}},
    {"zen4", X86, ZEN_4, .cores = 8, {32 * KIB, 1 * MIB, 32 * MIB}},
    {"zen5", X86, ZEN_4 | FEATURE_AVX_VNNI, .cores = 8, {48 * KIB, 1 * MIB, 32 * MIB}},
    {"a64fx", ARM, FEATURE_SVE | FEATURE_SVE_512, .cores = 48, {64 * KIB, 8 * MIB / 12, 8 * MIB}},
    {"graviton2", ARM, FEATURE_DOTPROD, .cores = 64, {64 * KIB, 1 * MIB, 32 * MIB}},
    {"graviton3", ARM, NEOVERSE_V | FEATURE_SVE_256, .cores = 64, {64 * KIB, 1 * MIB, 32 * MIB}},
    {"graviton4",
     ARM,
     NEOVERSE_V | FEATURE_SVE2 | FEATURE_SVE_128,
     .cores = 96,
     {64 * KIB, 2 * MIB, 36 * MIB}},
    {"cuda-sm90a",
     GPU,
     FEATURE_SM80 | FEATURE_SM90 | FEATURE_SM90A,
     .cores = 132,
     {227 * KIB, 228 * KIB, 50 * MIB}},
};

static const target *named(int i) {
  int product = i - COUNT_OF(families);
  return product < 0 ? &families[i] : product < COUNT_OF(products) ? &products[product] : NULL;
}

static target with_vectors(target t) {
  t.vector_bytes = features_vector_bytes(t.features);
  t.vector_registers = target_is_gpu(&t)                                      ? 255
                       : t.architecture == ARM || t.features & FEATURE_AVX512 ? 32
                                                                              : 16;
  return t;
}

/* Its family's caches stand in for any that it cannot see, as in some virtual machines. Code with
 * wgmma has never run on hardware, so it is made only for a target that is named. */
target target_of_device(const device *d) {
  const target *family = families + COUNT_OF(families) - 1;
  while (family > families && device_check(d, family, NULL) != TS_OK)
    family--;
  target t = {"host", d->architecture, d->features & ~(uint64_t)FEATURE_SM90A, .cores = d->cores};
  for (int level = 0; level < COUNT_OF(t.cache_bytes); level++)
    t.cache_bytes[level] =
        d->cache_bytes[level] ? d->cache_bytes[level] : family->cache_bytes[level];
  return with_vectors(t);
}

static target find_named(arena *a, const char *name) {
  if (!strcmp(name, "host")) {
    device here = device_here(a);
    return target_of_device(&here);
  }
  writer choices = {.arena = a};
  for (int i = 0; named(i); i++) {
    if (!strcmp(name, named(i)->name))
      return *named(i);
    write_format(&choices, ", %s", named(i)->name);
  }
  arena_fail(a, TS_ERROR_INVALID, "there is no target \"%s\"; choose host%s or a .json file", name,
             choices.data);
}

target target_of_text(arena *a, const char *text, size_t size) {
  return with_vectors(description_read(a, text, size, find_named));
}

typedef struct search {
  const char *name, *text;
  size_t size;
  target *found;
} search;

bool target_is_file(const char *name) {
  const char *suffix = strrchr(name, '.');
  return suffix && !strcasecmp(suffix, ".json");
}

static void describe(arena *a, void *data) {
  const search *s = data;
  *s->found = target_of_text(a, s->text, s->size);
}

static void find(arena *a, void *data) {
  search *s = data;
  if (!target_is_file(s->name)) {
    *s->found = with_vectors(find_named(a, s->name));
    return;
  }
  s->text = file_read(a, s->name, &s->size);
  ts_error error = {0};
  if (arena_try(a, describe, s, &error) != TS_OK) {
    error_prefix(&error, "%s", s->name);
    arena_raise(a, &error);
  }
}

ts_status target_find(const char *name, target *found, ts_error *error) {
  return arena_try_apart(find, &(search){name, .found = found}, error);
}

target target_named(arena *a, const char *name) {
  target found;
  ts_error error = {0};
  if (target_find(name, &found, &error) != TS_OK)
    arena_raise(a, &error);
  return found;
}
