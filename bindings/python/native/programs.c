/* Imports, describes, stores and interprets programs. */
#include "tensors.h"

static void destroy_program(PyObject *capsule) {
  ts_program_destroy(PyCapsule_GetPointer(capsule, PROGRAM));
}

PyObject *program_object(ts_program *program) {
  PyObject *capsule = PyCapsule_New(program, PROGRAM, destroy_program);
  if (!capsule)
    ts_program_destroy(program);
  return capsule;
}

int to_program(PyObject *object, void *result) {
  return (*(void **)result = PyCapsule_GetPointer(object, PROGRAM)) != NULL;
}

/* ---- ONNX ---- */

/* The names are a list of bytes, and the sizes are bytes that hold an int64 for each. */
static int to_dims(PyObject *object, void *result) {
  ts_onnx_options *options = result;
  PyObject *names;
  Py_ssize_t size;
  *options = (ts_onnx_options){TS_ONNX_OPTIONS_SIZE};
  if (!PyArg_ParseTuple(object, "O!y#y#", &PyList_Type, &names, &options->dim_least, &size,
                        &options->dim_sizes, &size))
    return 0;
  options->dim_count = (uint32_t)PyList_Size(names);
  return (options->dim_names = strings_of(names)) != NULL;
}

static PyObject *onnx_import(PyObject *self UNUSED, PyObject *arguments) {
  const char *path;
  ts_onnx_options options;
  ts_program *program;
  ts_error error = {0};
  if (!PyArg_ParseTuple(arguments, "yO&", &path, to_dims, &options))
    return NULL;
  WITHOUT_GIL(error.status = ts_onnx_import(path, &options, &program, &error));
  PyMem_Free((void *)options.dim_names);
  return error.status ? raise_error(&error) : program_object(program);
}

/* The dictionary keeps the array, and so its memory, for the length of the import. */
static const void *find_data(void *files, const char *location, uint64_t offset, uint64_t size) {
  PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *file = PyDict_GetItemString(files, location);
  Py_buffer whole;
  const char *found = NULL;
  if (file && PyObject_GetBuffer(file, &whole, PyBUF_SIMPLE) == 0) {
    if (offset <= (uint64_t)whole.len && size <= (uint64_t)whole.len - offset)
      found = (const char *)whole.buf + offset;
    PyBuffer_Release(&whole);
  }
  PyErr_Clear();
  PyGILState_Release(gil);
  return found;
}

static PyObject *onnx_import_memory(PyObject *self UNUSED, PyObject *arguments) {
  ts_onnx_source source = {TS_ONNX_SOURCE_SIZE, .find_data = find_data};
  Py_ssize_t size;
  ts_onnx_options options;
  ts_program *program;
  ts_error error = {0};
  if (!PyArg_ParseTuple(arguments, "y#O!O&", &source.bytes, &size, &PyDict_Type, &source.user,
                        to_dims, &options))
    return NULL;
  source.size = (size_t)size;
  WITHOUT_GIL(error.status = ts_onnx_import_memory(&source, &options, &program, &error));
  PyMem_Free((void *)options.dim_names);
  return error.status ? raise_error(&error) : program_object(program);
}

/* ---- Any program ---- */

static PyObject *ports(const ts_program *program, uint32_t count,
                       const ts_tensor_info *(*port)(const ts_program *, uint32_t)) {
  PyObject *list = PyList_New(0);
  for (uint32_t i = 0; list && i < count; i++)
    append(&list, port_object((void *)port(program, i)));
  return list;
}

static PyObject *program_describe(PyObject *self UNUSED, PyObject *handle) {
  const ts_program *p;
  if (!to_program(handle, &p))
    return NULL;
  return Py_BuildValue("NN", ports(p, ts_program_input_count(p), ts_program_input),
                       ports(p, ts_program_output_count(p), ts_program_output));
}

static PyObject *program_print(PyObject *self UNUSED, PyObject *handle) {
  const ts_program *program;
  char *text;
  ts_error error = {0};
  if (!to_program(handle, &program))
    return NULL;
  if (ts_program_print(program, &text, &error) != TS_OK)
    return raise_error(&error);
  PyObject *result = text_object(text);
  ts_free(text);
  return result;
}

static PyObject *program_bytes(PyObject *self UNUSED, PyObject *handle) {
  const ts_program *program;
  void *bytes;
  size_t size;
  ts_error error = {0};
  if (!to_program(handle, &program))
    return NULL;
  WITHOUT_GIL(error.status = ts_program_serialize(program, &bytes, &size, &error));
  if (error.status)
    return raise_error(&error);
  PyObject *result = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
  ts_free(bytes);
  return result;
}

static PyObject *program_from_bytes(PyObject *self UNUSED, PyObject *arguments) {
  Py_buffer bytes;
  ts_program *program;
  ts_error error = {0};
  if (!PyArg_ParseTuple(arguments, "y*", &bytes))
    return NULL;
  WITHOUT_GIL(error.status =
                  ts_program_deserialize(bytes.buf, (size_t)bytes.len, &program, &error));
  PyBuffer_Release(&bytes);
  return error.status ? raise_error(&error) : program_object(program);
}

static const ts_tensor_info *port_of(const signature *s, uint32_t index) {
  return index < s->input_count ? ts_program_input(s->owner, index)
                                : ts_program_output(s->owner, index - s->input_count);
}

static PyObject *program_interpret(PyObject *self UNUSED, PyObject *arguments) {
  const ts_program *p;
  PyObject *tensors;
  if (!PyArg_ParseTuple(arguments, "O&O", to_program, &p, &tensors))
    return NULL;
  signature s = {p, ts_program_input_count(p), ts_program_output_count(p), port_of};
  loans taken;
  ts_error error = {0};
  bool fits = borrow_all(&s, tensors, &taken);
  if (fits)
    WITHOUT_GIL(error.status = ts_program_interpret(p, (const void *const *)taken.data,
                                                    taken.data + s.input_count, &error));
  return_all(&taken);
  return error.status ? raise_error(&error) : fits ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef program_functions[] = {
    FUNCTION(onnx_import, METH_VARARGS),       FUNCTION(onnx_import_memory, METH_VARARGS),
    FUNCTION(program_describe, METH_O),        FUNCTION(program_print, METH_O),
    FUNCTION(program_bytes, METH_O),           FUNCTION(program_from_bytes, METH_VARARGS),
    FUNCTION(program_interpret, METH_VARARGS), {0},
};
