/* Reads a .npy file as an input of its own shape, in each type until one fits. */
#include "../../tools/command/npy.h"
#include "base/type.h"
#include "fuzz/harness.h"
#include "fuzz/mutate.h"

#include <string.h>

typedef struct reading {
  npy_file file;
  ts_tensor_info input;
} reading;

static void read_as_input(arena *a, void *data) {
  const reading *r = data;
  /* If the file is too short for the input, nothing may be written at all. */
  size_t room = r->input.bytes <= r->file.size ? r->input.bytes : 0;
  npy_read(a, &r->file, &r->input, arena_alloc(a, room, 1));
}

static void parse(reader *input) {
  arena *a = input->arena;
  reading r = {npy_parse(a, "x.npy", input->data, input->size)};
  shape s = {0};
  for (; s.rank < MAX_RANK && s.rank < (int)r.file.rank; s.rank++)
    s.extents[s.rank] = r.file.shape[s.rank];
  if (shape_elements(&s) < 0)
    s.rank = 0;
  ts_error error = {0};
  for (ts_type type = TS_F32; ts_type_size(type); type++) {
    r.input = (ts_tensor_info){.type = type, .name = "x", .shape = s.extents};
    r.input.rank = (uint32_t)s.rank;
    r.input.bytes = (uint64_t)shape_elements(&s) * ts_type_size(type);
    if (arena_try(a, read_as_input, &r, &error) == TS_OK)
      return;
  }
  arena_raise(a, &error);
}

static void seed(arena *a, corpus *seeds) {
  static const char *const headers[] = {
      "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n",
      "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 1, 4, 3), }\n",
      "{\"shape\": (), \"descr\": \"|b1\", \"fortran_order\": False}\n",
  };
  for (int version = 1; version <= COUNT_OF(headers); version++) {
    const char *header = headers[version - 1];
    writer w = {a};
    write_format(&w, "\x93NUMPY%c%c", version, 0);
    write_bytes(&w, &(size_t){strlen(header)}, version == 1 ? 2 : 4);
    write_format(&w, "%s%64s", header, "elements");
    PUSH(a, seeds->items, seeds->count, w);
  }
}

const harness npy_harness = {"npy", parse, seed, mutate_text};
