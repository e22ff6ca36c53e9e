/* The .tsm format, which docs/formats.md describes. */
#pragma once

#include "runtime/module.h"

/* A module's bytes, aligned to BUFFER_ALIGNMENT, with the constants packed into them. */
const uint8_t *format_write(arena *a, const module_parts *parts, size_t *size);

/* Validates everything but the constants' contents. The parts point into `bytes`. */
module_parts format_read(arena *a, const uint8_t *bytes, size_t size, size_t *constants_offset);

uint64_t checksum_of(const void *bytes, size_t size);
