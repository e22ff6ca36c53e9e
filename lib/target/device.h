/* A machine as it describes itself, be it this one or a runner's. */
#pragma once

#include "target/target.h"

typedef struct device {
  architecture architecture;
  uint64_t features;
  int cores;              /* that the process may use */
  int64_t cache_bytes[3]; /* 0 if unknown */
  char model[96];
  bool emulated; /* so that its times say nothing of any CPU */
} device;

device device_here(arena *a);

void device_write(writer *w, const device *d);
/* Fails with TS_ERROR_FORMAT on what no machine could have. */
device device_read(reader *r);

/* Whether times on the one hold for the other. */
bool devices_alike(const device *x, const device *y);
/* Fails, naming what is missing, unless it can run the target's code. */
ts_status device_check(const device *d, const target *t, ts_error *error);

/* What "host" means on it. Like target_find, this is no part of the runner. */
target target_of_device(const device *d);
