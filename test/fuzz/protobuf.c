/* Writes the fields of a protocol buffer, and changes one with the lengths around it kept right. */
#include "fuzz/protobuf.h"

#include <string.h>

enum { VARINT = 0, FIXED_64 = 1, DELIMITED = 2, FIXED_32 = 5, KIND_BITS = 3 };

static void put_varint(writer *w, uint64_t number) {
  for (; number > 127; number >>= 7)
    write_bytes(w, &(uint8_t){(uint8_t)(number | 128)}, 1);
  write_bytes(w, &(uint8_t){(uint8_t)number}, 1);
}

void put_number(writer *w, uint64_t field, uint64_t number) {
  put_varint(w, field << KIND_BITS | VARINT);
  put_varint(w, number);
}

void put_message(writer *w, uint64_t field, const writer *message) {
  put_varint(w, field << KIND_BITS | DELIMITED);
  put_varint(w, message->size);
  write_bytes(w, message->data, message->size);
}

void put_text(writer *w, uint64_t field, const char *text) {
  put_message(w, field, &(writer){.data = (char *)text, .size = strlen(text)});
}

/* ---- Changing ---- */

typedef struct field {
  uint64_t number, kind;
  size_t start, end;
  reader contents;
} field;

static bool take_varint(reader *r, uint64_t *number) {
  *number = 0;
  for (int shift = 0; shift < 64 && r->position < r->size; shift += 7) {
    *number |= (uint64_t)(r->data[r->position] & 127) << shift;
    if (r->data[r->position++] < 128)
      return true;
  }
  return false;
}

static bool take_field(reader *r, field *f) {
  uint64_t key, size;
  f->start = r->position;
  if (!take_varint(r, &key))
    return false;
  f->number = key >> KIND_BITS;
  f->kind = key % (1 << KIND_BITS);
  if (f->kind == FIXED_32 || f->kind == FIXED_64)
    size = f->kind == FIXED_32 ? 4 : 8;
  else if (f->kind > DELIMITED || !take_varint(r, &size))
    return false;
  size = f->kind == VARINT ? 0 : size;
  if (!f->number || size > r->size - r->position)
    return false;
  f->contents = (reader){r->arena, r->what, read_bytes(r, size), size};
  f->end = r->position;
  return true;
}

/* A long field is likelier than a short one. False if the bytes are no message. */
static bool choose_field(reader message, field *chosen, random_state *r) {
  int64_t total = 0;
  for (field f; message.position < message.size;) {
    if (!take_field(&message, &f))
      return false;
    int64_t weight = 8 + (int64_t)f.contents.size;
    total += weight;
    if (random_below(r, total) < weight)
      *chosen = f;
  }
  return total;
}

/* What is no message may be a name, or a tensor's raw elements. */
static void mutate_leaf(writer *out, reader leaf, random_state *r) {
  if (!leaf.size || leaf.size % 4) {
    mutate_binary(out, leaf, r);
    return;
  }
  size_t width = leaf.size % 8 || !random_below(r, 4) ? 4 : 8;
  uint64_t number = edge_number(r);
  write_bytes(out, leaf.data, leaf.size);
  memcpy(out->data + width * (size_t)random_below(r, (int64_t)(leaf.size / width)), &number, width);
}

static void mutate_field(writer *out, const reader *message, const field *f, random_state *r) {
  writer contents = {.arena = message->arena};
  if (!random_below(r, 12)) {
    for (int64_t copies = 2 * random_below(r, 2); copies; copies--)
      write_bytes(out, message->data + f->start, f->end - f->start);
  } else if (f->kind == VARINT) {
    put_number(out, f->number, edge_number(r));
  } else if (f->kind == DELIMITED) {
    mutate_protobuf(&contents, f->contents, r);
    put_message(out, f->number, &contents);
  } else {
    put_varint(out, f->number << KIND_BITS | f->kind);
    write_bytes(out, &(uint64_t){random_bits(r)}, f->contents.size);
  }
}

void mutate_protobuf(writer *out, reader input, random_state *r) {
  field f = {0};
  if (!choose_field(input, &f, r)) {
    mutate_leaf(out, input, r);
    return;
  }
  write_bytes(out, input.data, f.start);
  mutate_field(out, &input, &f, r);
  write_bytes(out, input.data + f.end, input.size - f.end);
}
