/* The extension's entry point, its constants, and the conversions that all its files use. */
#include "native.h"

PyObject *text_object(void *text) {
  if (!text)
    Py_RETURN_NONE;
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

void append(PyObject **list, PyObject *item) {
  if (*list && (!item || PyList_Append(*list, item) != 0))
    Py_CLEAR(*list);
  Py_XDECREF(item);
}

PyObject *shape_object(const int64_t *extents, uint32_t rank) {
  PyObject *list = PyList_New(0);
  for (uint32_t d = 0; list && d < rank; d++)
    append(&list, PyLong_FromLongLong(extents[d]));
  PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
  Py_XDECREF(list);
  return tuple;
}

PyObject *port_object(void *info) {
  const ts_tensor_info *t = info;
  return Py_BuildValue("O&iN", text_object, t->name, t->type, shape_object(t->shape, t->rank));
}

const char **strings_of(PyObject *list) {
  const char **strings = PyMem_Calloc((size_t)PyList_Size(list), sizeof *strings);
  if (!strings)
    PyErr_NoMemory();
  for (Py_ssize_t i = 0; strings && i < PyList_Size(list); i++)
    if (!PyArg_Parse(PyList_GetItem(list, i), "y", &strings[i])) {
      PyMem_Free(strings);
      return NULL;
    }
  return strings;
}

PyObject *raise_error(const ts_error *error) {
  PyObject *errors = PyImport_ImportModule("tensorsched.errors");
  if (errors)
    Py_XDECREF(PyObject_CallMethod(errors, "_raise_status", "iy", error->status, error->message));
  Py_XDECREF(errors);
  return NULL;
}

#define CONSTANT(name)                                                                             \
  { #name, TS_##name }
static const struct {
  const char *name;
  long value;
} constants[] = {
    CONSTANT(NO_TRIALS),   CONSTANT(FUSION_SOLVED),     CONSTANT(FUSION_GREEDY),
    CONSTANT(FUSION_NONE), CONSTANT(FUSION_DISCOVERED), CONSTANT(WINOGRAD),
    CONSTANT(SUPEROPT),    CONSTANT(BF16_PRODUCTS),     CONSTANT(TF32_PRODUCTS),
};

static int fill(PyObject *module) {
  PyMethodDef *const tables[] = {builder_functions, module_functions, program_functions,
                                 space_functions, tuning_functions};
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
    if (PyModule_AddFunctions(module, tables[i]) != 0)
      return -1;
  for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
    if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) != 0)
      return -1;
  return PyModule_AddStringConstant(module, "VERSION", ts_version());
}

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
  static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)fill}, {0}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tensorsched._native", .m_slots = slots};
  return PyModuleDef_Init(&definition);
}
