/* Makes a program from a list of the builder's calls. */
#include "native.h"

/* One call. Its operands are results of earlier ones, which Python gives by their positions. */
typedef struct step {
  const char *call, *name;
  int code; /* a type, an operation, or a convolution's groups */
  const int32_t *operands;
  uint32_t operand_count;
  const int64_t *numbers;
  uint32_t number_count;
  const void *data;
} step;

#define CALL(name, result)                                                                         \
  static int32_t call_##name(ts_builder *b, const step *s) { return result; }
#define FIRST s->operands[0]
#define REST s->operand_count - 1, s->operands + 1

CALL(input, ts_input(b, s->name, s->code, s->number_count, s->numbers))
CALL(constant, ts_constant(b, s->name, s->code, s->number_count, s->numbers, s->data))
CALL(output, (ts_output(b, s->name, FIRST), 0))
CALL(axis, ts_axis(b, s->numbers[0]))
CALL(integer, ts_int(b, s->code, s->numbers[0]))
CALL(real, ts_float(b, s->code, *(const double *)s->data))
CALL(load, ts_load(b, FIRST, REST))
CALL(unary, ts_unary(b, s->code, FIRST))
CALL(binary, ts_binary(b, s->code, FIRST, s->operands[1]))
CALL(select, ts_select(b, FIRST, s->operands[1], s->operands[2]))
CALL(cast, ts_cast(b, s->code, FIRST))
CALL(reinterpret, ts_reinterpret(b, s->code, FIRST))
CALL(reduce, ts_reduce(b, s->code, FIRST, REST))
CALL(compute, ts_compute(b, FIRST, REST))
CALL(matmul, ts_matmul(b, FIRST, s->operands[1]))

/* The numbers are the strides, the dilations, and twice as many pads. */
static int32_t call_conv(ts_builder *b, const step *s) {
  uint32_t spatial = s->number_count / 4;
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE, (uint32_t)s->code, s->numbers,
                             s->numbers + spatial, s->numbers + 2 * spatial};
  return ts_conv(b, FIRST, s->operands[1], &options);
}

#define ROW(name)                                                                                  \
  { #name, call_##name }
static const struct {
  const char *name;
  int32_t (*make)(ts_builder *b, const step *s);
} calls[] = {ROW(input),  ROW(constant), ROW(output), ROW(axis),   ROW(integer), ROW(real),
             ROW(load),   ROW(unary),    ROW(binary), ROW(select), ROW(cast),    ROW(reinterpret),
             ROW(reduce), ROW(compute),  ROW(matmul), ROW(conv)};

static bool make(ts_builder *b, const step *s, int32_t *result) {
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
    if (!strcmp(s->call, calls[i].name)) {
      *result = calls[i].make(b, s);
      return true;
    }
  return PyErr_Format(PyExc_ValueError, "the builder has no call \"%s\"", s->call);
}

static bool take_step(ts_builder *b, PyObject *tuple, int32_t *results, Py_ssize_t position) {
  step s;
  Py_buffer operands;
  Py_ssize_t number_bytes, data_bytes;
  if (!PyArg_ParseTuple(tuple, "syiy#y#w*", &s.call, &s.name, &s.code, &s.numbers, &number_bytes,
                        &s.data, &data_bytes, &operands))
    return false;
  int32_t *ids = operands.buf;
  s.operands = ids;
  s.operand_count = (uint32_t)((size_t)operands.len / sizeof *ids);
  s.number_count = (uint32_t)((size_t)number_bytes / sizeof *s.numbers);
  for (uint32_t i = 0; i < s.operand_count; i++)
    ids[i] = results[ids[i]];
  bool made = make(b, &s, &results[position]);
  PyBuffer_Release(&operands);
  return made;
}

static PyObject *program_build(PyObject *self UNUSED, PyObject *steps) {
  Py_ssize_t count = PyList_Size(steps), done = 0;
  int32_t *results = count < 0 ? NULL : PyMem_Calloc((size_t)count, sizeof *results);
  if (!results)
    return count < 0 ? NULL : PyErr_NoMemory();
  ts_builder *b = ts_builder_create();
  while (done < count && take_step(b, PyList_GetItem(steps, done), results, done))
    done++;
  PyMem_Free(results);
  if (done < count) {
    ts_builder_destroy(b);
    return NULL;
  }
  ts_program *program;
  ts_error error = {0};
  WITHOUT_GIL(error.status = ts_builder_finish(b, &program, &error));
  return error.status ? raise_error(&error) : program_object(program);
}

PyMethodDef builder_functions[] = {FUNCTION(program_build, METH_O), {0}};
