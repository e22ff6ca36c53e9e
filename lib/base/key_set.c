/* A set of keys of one size, as a hash table with linear probing. */
#include "base/key_set.h"

#include <string.h>
#include <xxhash.h>

enum { FIRST_SLOTS = 16 };

/* The slot that holds the key, or the empty one where it belongs. */
static int *slot_of(const key_set *set, const void *key) {
  size_t mask = set->slot_count - 1;
  size_t at = XXH3_64bits(key, set->key_bytes) & mask;
  while (set->slots[at] && memcmp(set->keys[set->slots[at] - 1], key, set->key_bytes) != 0)
    at = (at + 1) & mask;
  return &set->slots[at];
}

static void double_slots(key_set *set) {
  size_t slot_count = set->slot_count ? 2 * set->slot_count : FIRST_SLOTS;
  set->slots = NEW_ARRAY(set->arena, int, slot_count);
  set->slot_count = slot_count;
  for (int i = 0; i < set->count; i++)
    *slot_of(set, set->keys[i]) = i + 1;
}

int key_set_find(const key_set *set, const void *key) {
  return set->count ? *slot_of(set, key) - 1 : -1;
}

int key_set_add(key_set *set, const void *key) {
  if (2 * (size_t)set->count >= set->slot_count)
    double_slots(set);
  int *slot = slot_of(set, key);
  if (!*slot) {
    PUSH(set->arena, set->keys, set->count, arena_copy(set->arena, key, 1, set->key_bytes));
    *slot = set->count;
  }
  return *slot - 1;
}
