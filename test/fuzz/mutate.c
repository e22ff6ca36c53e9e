/* Seeded changes to an input, which favour the numbers at the edges of types and of limits. */
#include "fuzz/mutate.h"

#include "base/integer.h"

#include <ctype.h>
#include <inttypes.h>

uint64_t edge_number(random_state *r) {
  static const int exponents[] = {6, 8, 16, 30, 31, 32, 39, 40, 46, 62, 63};
  if (random_below(r, 3))
    return (uint64_t)(random_below(r, 2) ? random_below(r, 5) - 1 : random_below(r, 36) - 4);
  uint64_t power = (uint64_t)1 << exponents[random_below(r, COUNT_OF(exponents))];
  return (random_below(r, 4) ? power : -power) + (uint64_t)random_below(r, 3) - 1;
}

typedef struct span {
  size_t start, end;
} span;

static span random_span(const reader *input, int64_t length, random_state *r) {
  int64_t start = random_below(r, (int64_t)input->size + 1);
  return (span){(size_t)start, (size_t)min64(start + length, (int64_t)input->size)};
}

static void replace(writer *out, const reader *input, span old, const void *with, size_t size) {
  write_bytes(out, input->data, old.start);
  write_bytes(out, with, size);
  write_bytes(out, input->data + old.end, input->size - old.end);
}

/* Most fields hold small numbers, so a byte after two zeros is likely to start one. */
static span random_field(const reader *input, random_state *r) {
  span s = random_span(input, 1 << random_below(r, 4), r);
  const uint8_t *bytes = input->data;
  if (random_below(r, 3))
    while (s.end < input->size &&
           (s.start < 2 || !bytes[s.start] || bytes[s.start - 1] || bytes[s.start - 2]))
      s = (span){s.start + 1, s.end + 1};
  return s;
}

void mutate_binary(writer *out, reader input, random_state *r) {
  uint64_t number = random_below(r, 8) ? edge_number(r) : random_bits(r);
  span old = random_field(&input, r);
  span other = random_span(&input, random_below(r, 64), r);
  if (random_below(r, 8))
    replace(out, &input, old, &number, old.end - old.start);
  else
    replace(out, &input, old, input.data + other.start, other.end - other.start);
}

static int in_line(int c) { return c != '\n'; }

/* The first run of such characters from a random place on. */
static span random_run(const reader *input, int (*belongs)(int c), random_state *r) {
  span s = random_span(input, 0, r);
  while (s.start < input->size && !belongs(input->data[s.start]))
    s.end = ++s.start;
  while (s.start && belongs(input->data[s.start - 1]))
    s.start--;
  while (s.end < input->size && belongs(input->data[s.end]))
    s.end++;
  return s;
}

void mutate_text(writer *out, reader input, random_state *r) {
  int64_t choice = random_below(r, 8);
  if (choice < 4) {
    writer number = {.arena = input.arena};
    write_format(&number, "%" PRId64, (int64_t)edge_number(r));
    replace(out, &input, random_run(&input, isdigit, r), number.data, number.size);
  } else if (choice < 7) {
    int (*belongs)(int c) = choice == 4 ? isalpha : in_line;
    span old = random_run(&input, belongs, r), other = random_run(&input, belongs, r);
    if (choice == 6) { /* the line is inserted, with its end */
      old.end = old.start;
      other.end += other.end < input.size;
    }
    replace(out, &input, old, input.data + other.start, other.end - other.start);
  } else {
    mutate_binary(out, input, r);
  }
}
