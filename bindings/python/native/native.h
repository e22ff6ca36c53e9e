/* What the files of tensorsched._native share. It uses only the public headers, and of Python only
 * the stable ABI. _native.pyi lists its functions. */
#pragma once

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <stdbool.h>
#include <string.h>
#include <tensorsched/tensorsched.h>

/* Each table ends with an empty row. */
extern PyMethodDef builder_functions[], module_functions[], program_functions[], space_functions[],
    tuning_functions[];

/* A handle is a capsule with one of these names. */
#define EXECUTOR "tensorsched.executor"
#define MODULE "tensorsched.module"
#define PROGRAM "tensorsched.program"
#define SPACE "tensorsched.space"
#define TRIAL "tensorsched.trial"

#define FUNCTION(name, flags)                                                                      \
  { #name, name, flags }
#define UNUSED __attribute__((unused))

/* Lets other threads run during a statement, which must not touch a Python object. */
#define WITHOUT_GIL(statement)                                                                     \
  do {                                                                                             \
    PyThreadState *saved = PyEval_SaveThread();                                                    \
    statement;                                                                                     \
    PyEval_RestoreThread(saved);                                                                   \
  } while (0)

/* Raises the exception of tensorsched.errors that stands for the error, and gives null. */
PyObject *raise_error(const ts_error *error);

/* A tuple of the extents. */
PyObject *shape_object(const int64_t *extents, uint32_t rank);
/* For the "O&" of Py_BuildValue. A null text gives None, and bytes that are not UTF-8 survive as in
 * file names. */
PyObject *text_object(void *text);
/* Likewise: a tuple of a ts_tensor_info's name, type and shape. */
PyObject *port_object(void *info);

/* Appends an item that may be null, and takes it over. On failure it clears the list. */
void append(PyObject **list, PyObject *item);

/* The capsule takes the module over, even if it cannot be made. */
PyObject *module_object(ts_module *module);
/* Likewise. */
PyObject *program_object(ts_program *program);
/* For the "O&" of PyArg_ParseTuple. */
int to_program(PyObject *object, void *result);

/* The strings of a list of bytes, which must outlive them. Free the array with PyMem_Free. */
const char **strings_of(PyObject *list);

/* A point as bytes. */
PyObject *point_object(const ts_space *space, const uint32_t *point);
