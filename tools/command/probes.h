/* Loops that do nothing but multiply and add, or read, whose times give a machine's limits. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Both return the work that they did: floating-point operations, and bytes. */
uint64_t multiply_add(uint64_t steps);
uint64_t read_memory(const void *memory, size_t size);
