/* Reads a target's JSON file. docs/vendors.md has the format. */
#include "target/description.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

enum { DESCRIPTION_VERSION = 1, MAX_DESCRIPTION_BYTES = 1 << 16, LEAST_CACHE_BYTES = 1 << 10 };

static int64_t read_integer(arena *a, const json_t *value, const char *key, int64_t least,
                            int64_t most) {
  double number = json_number_value(value);
  if (!(number >= (double)least && number <= (double)most) || number != (double)(int64_t)number)
    arena_fail(a, TS_ERROR_INVALID, "\"%s\" takes a whole number from %" PRId64 " to %" PRId64, key,
               least, most);
  return (int64_t)number;
}

static void read_name(arena *a, const json_t *value, target *t) {
  static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  size_t length = json_string_length(value);
  if (!length || length >= sizeof t->name || strspn(json_string_value(value), allowed) != length)
    arena_fail(a, TS_ERROR_INVALID,
               "\"name\" takes 1 to %zu letters, digits, hyphens, underscores and dots",
               sizeof t->name - 1);
  strncpy(t->name, json_string_value(value), sizeof t->name - 1);
}

static const char *feature_choices(arena *a, architecture arch) {
  writer w = {.arena = a};
  for (uint64_t bit = 1; bit; bit <<= 1)
    if (feature_of_bit(bit) && feature_of_bit(bit)->architecture == arch)
      write_format(&w, "%s%s", w.size ? ", " : "", feature_of_bit(bit)->name);
  return w.data;
}

static void read_features(arena *a, const json_t *list, target *t) {
  if (!json_is_array(list))
    arena_fail(a, TS_ERROR_INVALID, "\"features\" takes a list of names");
  for (size_t i = 0; i < json_array_size(list); i++) {
    const char *name = json_string_value(json_array_get(list, i));
    if (!name)
      arena_fail(a, TS_ERROR_INVALID, "\"features\" takes a list of names");
    const feature *f = feature_named(name);
    if (!f || f->architecture != t->architecture)
      arena_fail(a, TS_ERROR_INVALID, "the base's architecture has no feature \"%s\"; it has %s",
                 name, feature_choices(a, t->architecture));
    t->features |= f->bit | f->implies;
  }
  if (__builtin_popcountll(t->features & FEATURES_SVE_LENGTH) > 1)
    arena_fail(a, TS_ERROR_INVALID, "the base and \"features\" give SVE more than one length");
}

static void read_cores(arena *a, const json_t *value, target *t) {
  t->cores = (int)read_integer(a, value, "cores", 1, MAX_CORES);
}

static void read_caches(arena *a, const json_t *list, target *t) {
  if (json_array_size(list) != COUNT_OF(t->cache_bytes))
    arena_fail(a, TS_ERROR_INVALID, "\"cache_bytes\" takes a list of the sizes of three levels");
  for (size_t level = 0; level < COUNT_OF(t->cache_bytes); level++)
    t->cache_bytes[level] = read_integer(a, json_array_get(list, level), "cache_bytes",
                                         LEAST_CACHE_BYTES, MAX_CACHE_BYTES);
}

/* Those with no function are read before the rest. */
static const struct {
  const char *key;
  void (*read)(arena *a, const json_t *value, target *t);
} fields[] = {
    {"version"},           {"base"},
    {"name", read_name},   {"features", read_features},
    {"cores", read_cores}, {"cache_bytes", read_caches},
};

static void read_field(arena *a, const char *key, const json_t *value, target *t) {
  int i = 0;
  while (i < COUNT_OF(fields) && strcmp(key, fields[i].key) != 0)
    i++;
  if (i == COUNT_OF(fields))
    arena_fail(a, TS_ERROR_INVALID,
               "there is no key \"%s\"; a target has version, name, base, features, cores and "
               "cache_bytes",
               key);
  if (fields[i].read)
    fields[i].read(a, value, t);
}

static void release_json(void *value) { json_decref(value); }

static json_t *parse(arena *a, const char *text, size_t size) {
  if (size > MAX_DESCRIPTION_BYTES)
    arena_fail(a, TS_ERROR_LIMIT, "a target's file has at most %d bytes", MAX_DESCRIPTION_BYTES);
  size_t mark = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
  json_error_t fault;
  json_t *root = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &fault);
  if (!root)
    arena_fail(a, TS_ERROR_FORMAT, "line %d is not JSON in UTF-8: %s", fault.line, fault.text);
  arena_defer(a, release_json, root);
  return root;
}

target description_read(arena *a, const char *text, size_t size,
                        target (*find_base)(arena *a, const char *name)) {
  json_t *root = parse(a, text, size), *value = json_object_get(root, "version");
  if (value && read_integer(a, value, "version", 1, INT32_MAX) > DESCRIPTION_VERSION)
    arena_fail(a, TS_ERROR_FORMAT, "its \"version\" is newer than %d; upgrade tensorsched",
               DESCRIPTION_VERSION);
  const char *key, *base = json_string_value(json_object_get(root, "base"));
  if (!base || !json_object_get(root, "name"))
    arena_fail(a, TS_ERROR_INVALID,
               "a target is an object with a \"name\" and a \"base\", such as \"aarch64-sve\"");
  target t = find_base(a, base);
  json_object_foreach(root, key, value) read_field(a, key, value, &t);
  return t;
}
