/* Reads and writes NumPy's .npy files: a magic, a version, a Python dictionary and the elements. */
#include "npy.h"

#include "base/extents.h"
#include "base/file.h"
#include "base/integer.h"
#include "base/layout.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum {
  MAGIC_BYTES = sizeof magic - 1,
  NEWEST_VERSION = 3,
  MAX_NUMPY_RANK = 64,
  DATA_ALIGNMENT = 64
};

/* NumPy has no bf16, so its bits travel as uint16, or as two raw bytes. The first row of a type is
 * the one that is written. */
static const struct {
  ts_type type;
  const char *code, *name;
} dtypes[] = {
    {TS_F32, "f4", "float32"}, {TS_F64, "f8", "float64"}, {TS_F16, "f2", "float16"},
    {TS_I8, "i1", "int8"},     {TS_I16, "i2", "int16"},   {TS_I32, "i4", "int32"},
    {TS_I64, "i8", "int64"},   {TS_U8, "u1", "uint8"},    {TS_U16, "u2", "uint16"},
    {TS_U32, "u4", "uint32"},  {TS_U64, "u8", "uint64"},  {TS_BOOL, "b1", "bool"},
    {TS_BF16, "u2", "uint16"}, {TS_BF16, "V2", "void16"},
};

static int dtype_of(ts_type type) {
  int row = 0;
  while (dtypes[row].type != type)
    row++;
  return row;
}

/* ---- The header ---- */

typedef struct header {
  const char *code; /* the dtype, less its byte order */
  bool big_endian, column_major;
  uint32_t rank;
  int64_t extents[MAX_NUMPY_RANK];
} header;

typedef struct parser {
  arena *arena;
  const char *next;
} parser;

static _Noreturn void malformed(const parser *p, const char *expected) {
  arena_fail(p->arena, TS_ERROR_FORMAT, "its header is malformed: expected %s", expected);
}

static bool accept_word(parser *p, const char *word) {
  while (isspace((unsigned char)*p->next))
    p->next++;
  bool found = !strncmp(p->next, word, strlen(word));
  p->next += found ? strlen(word) : 0;
  return found;
}

static void expect_word(parser *p, const char *word) {
  if (!accept_word(p, word))
    malformed(p, word);
}

/* After an item of a list: takes the comma, the end, or both, and says whether the list goes on. */
static bool list_continues(parser *p, const char *end) {
  if (accept_word(p, ","))
    return !accept_word(p, end);
  expect_word(p, end);
  return false;
}

static const char *parse_string(parser *p) {
  if (!accept_word(p, "'") && !accept_word(p, "\""))
    malformed(p, "a string");
  const char *start = p->next, *end = strchr(start, start[-1]);
  if (!end)
    malformed(p, "the end of a string");
  p->next = end + 1;
  return arena_format(p->arena, "%.*s", (int)(end - start), start);
}

static void parse_dtype(parser *p, header *h) {
  if (accept_word(p, "["))
    arena_fail(p->arena, TS_ERROR_INVALID, "it holds records; save an array of plain numbers");
  const char *text = parse_string(p);
  h->big_endian = *text == '>';
  h->code = text + strspn(text, "<>|=");
}

static void parse_order(parser *p, header *h) {
  h->column_major = accept_word(p, "True");
  if (!h->column_major && !accept_word(p, "False"))
    malformed(p, "True or False");
}

static void parse_shape(parser *p, header *h) {
  expect_word(p, "(");
  h->rank = 0;
  for (bool more = !accept_word(p, ")"); more; more = list_continues(p, ")")) {
    if (!isdigit((unsigned char)*p->next) || h->rank == MAX_NUMPY_RANK)
      malformed(p, "a shape");
    char *end;
    h->extents[h->rank++] = strtoll(p->next, &end, 10);
    p->next = end + (*end == 'L'); /* as Python 2 wrote its long integers */
  }
}

static header parse_header(arena *a, const char *text) {
  static const struct {
    const char *key;
    void (*parse)(parser *p, header *h);
  } fields[] = {{"descr", parse_dtype}, {"fortran_order", parse_order}, {"shape", parse_shape}};
  parser p = {a, text};
  header h = {.code = ""};
  unsigned seen = 0;
  expect_word(&p, "{");
  do {
    const char *key = parse_string(&p);
    int i = 0;
    while (i < COUNT_OF(fields) && strcmp(key, fields[i].key) != 0)
      i++;
    if (i == COUNT_OF(fields))
      malformed(&p, "descr, fortran_order or shape");
    expect_word(&p, ":");
    fields[i].parse(&p, &h);
    seen |= 1U << i;
  } while (list_continues(&p, "}"));
  if (seen != (1U << COUNT_OF(fields)) - 1)
    malformed(&p, "descr, fortran_order and shape");
  return h;
}

static header read_header(reader *r) {
  if (r->size < MAGIC_BYTES || memcmp(read_bytes(r, MAGIC_BYTES), magic, MAGIC_BYTES) != 0)
    arena_fail(r->arena, TS_ERROR_FORMAT, "this is not a .npy file; numpy.save makes one");
  const uint8_t *version = read_bytes(r, 2);
  if (version[0] < 1 || version[0] > NEWEST_VERSION)
    arena_fail(r->arena, TS_ERROR_FORMAT, "it has .npy version %d.%d, and only 1 to %d are known",
               version[0], version[1], NEWEST_VERSION);
  uint32_t length = 0;
  size_t length_bytes = version[0] == 1 ? 2 : 4;
  memcpy(&length, read_bytes(r, length_bytes), length_bytes);
  writer text = {.arena = r->arena};
  write_bytes(&text, read_bytes(r, length), length);
  return parse_header(r->arena, text.data);
}

/* ---- Reading ---- */

static void check_type(arena *a, const header *h, const ts_tensor_info *input) {
  const char *found = arena_format(a, "the dtype '%s'", h->code);
  for (int row = 0; row < COUNT_OF(dtypes); row++) {
    if (strcmp(h->code, dtypes[row].code) != 0)
      continue;
    if (dtypes[row].type == input->type)
      return;
    found = dtypes[row].name;
  }
  arena_fail(a, TS_ERROR_INVALID,
             "input \"%s\" has the type %s, and the file holds %s; save it as %s", input->name,
             ts_type_name(input->type), found, dtypes[dtype_of(input->type)].name);
}

static void check_shape(arena *a, const header *h, const ts_tensor_info *input) {
  if (h->rank != input->rank || memcmp(h->extents, input->shape, h->rank * sizeof(int64_t)) != 0)
    arena_fail(a, TS_ERROR_INVALID,
               "input \"%s\" has the shape %s, and the file holds %s; a module runs only the "
               "shapes that it was tuned for",
               input->name, extents_text(a, input->rank, input->shape),
               extents_text(a, h->rank, h->extents));
}

/* A column-major array is a row-major one with its dimensions reversed. */
static void copy_elements(const header *h, size_t element_size, const void *from, void *to) {
  shape stored = {.rank = (int)h->rank};
  digit digits[MAX_RANK];
  for (int d = 0; d < stored.rank; d++) {
    int place = h->column_major ? stored.rank - 1 - d : d;
    stored.extents[place] = h->extents[d];
    digits[d] = (digit){place, 1, h->extents[d]};
  }
  layout_pack(&(layout){h->column_major ? stored.rank : 0, digits}, &stored, element_size, from,
              to);
}

static void swap_bytes(uint8_t *data, size_t size, size_t element_size) {
  for (uint8_t *element = data; element < data + size; element += element_size)
    for (uint8_t *low = element, *high = element + element_size - 1; low < high; low++, high--) {
      uint8_t byte = *low;
      *low = *high;
      *high = byte;
    }
}

typedef struct reading {
  reader file;
  header header;
  const ts_tensor_info *input; /* null to read only the header */
  void *to;
} reading;

static void read_array(arena *a, void *data) {
  reading *r = data;
  const header *h = &r->header;
  r->header = read_header(&r->file);
  if (!r->input)
    return;
  check_type(a, h, r->input);
  check_shape(a, h, r->input);
  size_t element_size = ts_type_size(r->input->type);
  copy_elements(h, element_size, read_bytes(&r->file, r->input->bytes), r->to);
  if (h->big_endian)
    swap_bytes(r->to, r->input->bytes, element_size);
}

static void parse_file(arena *a, const npy_file *file, reading *r) {
  r->file = (reader){a, ".npy file", file->bytes, file->size};
  ts_error error = {0};
  if (arena_try(a, read_array, r, &error) != TS_OK)
    arena_fail(a, error.status, "%s: %s", file->path, error.message);
}

npy_file npy_parse(arena *a, const char *path, const void *bytes, size_t size) {
  npy_file file = {path, bytes, size};
  reading r = {0};
  parse_file(a, &file, &r);
  file.rank = r.header.rank;
  file.shape = COPY_ARRAY(a, int64_t, r.header.extents, r.header.rank);
  return file;
}

npy_file npy_open(arena *a, const char *path) {
  size_t size;
  const void *bytes = file_read(a, path, &size);
  return npy_parse(a, path, bytes, size);
}

void npy_read(arena *a, const npy_file *file, const ts_tensor_info *input, void *to) {
  parse_file(a, file, &(reading){.input = input, to});
}

/* ---- Writing ---- */

void npy_write(arena *a, const char *path, const ts_tensor_info *tensor, const void *from) {
  writer text = {.arena = a};
  write_format(&text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
               ts_type_size(tensor->type) == 1 ? '|' : '<', dtypes[dtype_of(tensor->type)].code);
  for (uint32_t d = 0; d < tensor->rank; d++)
    write_format(&text, "%" PRId64 ",", tensor->shape[d]);
  write_format(&text, ")}");

  writer head = {.arena = a};
  write_bytes(&head, magic, MAGIC_BYTES);
  write_bytes(&head, (uint8_t[]){1, 0}, 2);
  int64_t start = (int64_t)(head.size + sizeof(uint16_t));
  uint16_t length = (uint16_t)(round_up(start + (int64_t)text.size + 1, DATA_ALIGNMENT) - start);
  write_bytes(&head, &length, sizeof length);
  write_format(&head, "%-*s\n", length - 1, text.data);

  file_piece pieces[] = {{head.data, head.size}, {from, tensor->bytes}};
  ts_error error = {0};
  if (file_replace(path, pieces, COUNT_OF(pieces), &error) != TS_OK)
    arena_raise(a, &error);
}
