/* A set of keys of one size, numbered in the order of their arrival. */
#pragma once

#include "base/arena.h"

/* Starts as {.arena = a, .key_bytes = n}. Keys are compared whole, so two never collide. */
typedef struct key_set {
  arena *arena;
  size_t key_bytes;
  const void **keys;
  int count;
  int *slots; /* a key's number plus one, or 0; at most half are taken */
  size_t slot_count;
} key_set;

/* The key's number, or -1. */
int key_set_find(const key_set *set, const void *key);
/* The key's number, which for a new key is the count before the call. The key is copied. */
int key_set_add(key_set *set, const void *key);
