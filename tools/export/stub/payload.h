/* The sections of a stub that `tensorsched export` fills in, as payload.S reserves them. */
#pragma once

#define SETTINGS_SECTION ".rodata.exported"
#define CODE_SECTION ".text.exported"
/* On x86-64, linkers put such a section after all others, so that it may pass 2 GiB. */
#define MODULE_SECTION ".lrodata.exported"
#define ROOM_SECTION ".bss.exported"

#ifndef __ASSEMBLER__
#include <stdint.h>

typedef struct export_settings {
  uint64_t module_bytes, room_bytes, threads;
} export_settings;

typedef struct payload_places {
  const export_settings *settings;
  const uint8_t *code;
  const void *module;
  char *room; /* for what loading the module would otherwise allocate */
} payload_places;

extern const payload_places payload;
#endif
