/* Sends the description of a device, and compares it with others and with targets. */
#include "target/device.h"

#include <string.h>

void device_write(writer *w, const device *d) {
  write_u32(w, d->architecture);
  write_u64(w, d->features);
  write_u32(w, (uint32_t)d->cores);
  for (int level = 0; level < COUNT_OF(d->cache_bytes); level++)
    write_u64(w, (uint64_t)d->cache_bytes[level]);
  write_string(w, d->model);
  write_u32(w, d->emulated);
}

device device_read(reader *r) {
  device d = {.architecture = (architecture)read_u32(r)};
  d.features = read_u64(r);
  d.cores = (int)read_u32(r);
  bool sound = d.architecture >= ARCHITECTURE_X86_64 && d.architecture <= ARCHITECTURE_CUDA &&
               d.cores >= 1 && d.cores <= MAX_CORES;
  for (int level = 0; level < COUNT_OF(d.cache_bytes); level++) {
    d.cache_bytes[level] = (int64_t)read_u64(r);
    sound &= d.cache_bytes[level] >= 0 && d.cache_bytes[level] <= MAX_CACHE_BYTES;
  }
  const char *model = read_string(r);
  size_t length = strlen(model);
  if (!sound || length >= sizeof d.model)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s describes no possible device", r->what);
  memcpy(d.model, model, length + 1);
  d.emulated = read_u32(r);
  return d;
}

bool devices_alike(const device *x, const device *y) {
  return x->architecture == y->architecture && x->features == y->features && x->cores == y->cores &&
         !memcmp(x->cache_bytes, y->cache_bytes, sizeof x->cache_bytes) &&
         !strcmp(x->model, y->model) && x->emulated == y->emulated;
}

ts_status device_check(const device *d, const target *t, ts_error *error) {
  return features_check((instruction_set){t->architecture, t->features},
                        (instruction_set){d->architecture, d->features}, error);
}
