/* Loads, describes and runs modules. */
#include "tensors.h"

#include <unistd.h>

/* ---- Executors ---- */

/* A forked child has none of the threads, and would wait for them for ever. */
static void destroy_executor(PyObject *capsule) {
  if ((intptr_t)PyCapsule_GetContext(capsule) == getpid())
    ts_executor_destroy(PyCapsule_GetPointer(capsule, EXECUTOR));
}

static PyObject *executor_create(PyObject *self UNUSED, PyObject *arguments) {
  uint32_t threads;
  ts_executor *executor;
  ts_error error = {0};
  if (!PyArg_ParseTuple(arguments, "I", &threads))
    return NULL;
  if (ts_executor_create(threads, &executor, &error) != TS_OK)
    return raise_error(&error);
  PyObject *capsule = PyCapsule_New(executor, EXECUTOR, destroy_executor);
  if (capsule)
    PyCapsule_SetContext(capsule, (void *)(intptr_t)getpid());
  else
    ts_executor_destroy(executor);
  return capsule;
}

static int to_executor(PyObject *object, void *result) {
  *(void **)result = object == Py_None ? NULL : PyCapsule_GetPointer(object, EXECUTOR);
  return object == Py_None || *(void **)result;
}

/* ---- Loading and saving ---- */

static void destroy_module(PyObject *capsule) {
  ts_module_destroy(PyCapsule_GetPointer(capsule, MODULE));
}

PyObject *module_object(ts_module *module) {
  PyObject *capsule = PyCapsule_New(module, MODULE, destroy_module);
  if (!capsule)
    ts_module_destroy(module);
  return capsule;
}

static int to_module(PyObject *object, void *result) {
  return (*(void **)result = PyCapsule_GetPointer(object, MODULE)) != NULL;
}

static PyObject *module_load(PyObject *self UNUSED, PyObject *arguments) {
  const char *path;
  ts_module *module;
  ts_error error = {0};
  if (!PyArg_ParseTuple(arguments, "y", &path))
    return NULL;
  WITHOUT_GIL(error.status = ts_module_load(path, &module, &error));
  return error.status ? raise_error(&error) : module_object(module);
}

static PyObject *module_from_bytes(PyObject *self UNUSED, PyObject *arguments) {
  Py_buffer bytes;
  ts_module *module;
  ts_error error = {0};
  if (!PyArg_ParseTuple(arguments, "y*", &bytes))
    return NULL;
  WITHOUT_GIL(error.status = ts_module_load_memory(bytes.buf, (size_t)bytes.len, &module, &error));
  PyBuffer_Release(&bytes);
  return error.status ? raise_error(&error) : module_object(module);
}

static PyObject *module_save(PyObject *self UNUSED, PyObject *arguments) {
  const ts_module *module;
  const char *path;
  ts_error error = {0};
  if (!PyArg_ParseTuple(arguments, "O&y", to_module, &module, &path))
    return NULL;
  WITHOUT_GIL(error.status = ts_module_save(module, path, &error));
  return error.status ? raise_error(&error) : Py_NewRef(Py_None);
}

static PyObject *module_bytes(PyObject *self UNUSED, PyObject *handle) {
  const ts_module *module;
  size_t size;
  if (!to_module(handle, &module))
    return NULL;
  const char *bytes = ts_module_bytes(module, &size);
  return PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
}

/* The handle owns nothing, so the caller keeps the whole module for as long. */
static PyObject *module_for_sizes(PyObject *self UNUSED, PyObject *arguments) {
  const ts_module *module, *sized;
  Py_buffer sizes;
  ts_error error = {0};
  if (!PyArg_ParseTuple(arguments, "O&y*", to_module, &module, &sizes))
    return NULL;
  ts_module_for_sizes(module, sizes.buf, &sized, &error);
  PyBuffer_Release(&sizes);
  return error.status ? raise_error(&error) : PyCapsule_New((void *)sized, MODULE, NULL);
}

/* ---- Describing ---- */

static PyObject *module_ports(const ts_module *module,
                              const ts_tensor_info *(*port)(const ts_module *, uint32_t)) {
  PyObject *list = PyList_New(0);
  for (uint32_t i = 0; list && port(module, i); i++)
    append(&list, port_object((void *)port(module, i)));
  return list;
}

static PyObject *module_describe(PyObject *self UNUSED, PyObject *handle) {
  const ts_module *module;
  if (!to_module(handle, &module))
    return NULL;
  PyObject *dims = PyList_New(0);
  const ts_dim_info *d;
  for (uint32_t i = 0; dims && (d = ts_module_dim(module, i)); i++)
    append(&dims, Py_BuildValue("O&LL", text_object, d->name, d->least, d->most));
  return Py_BuildValue("NNNIN", module_ports(module, ts_module_input),
                       module_ports(module, ts_module_output), dims, ts_module_threads(module),
                       PyBool_FromLong(ts_module_is_cuda(module)));
}

static PyObject *kernel_object(const ts_kernel_info *k) {
  PyObject *sources = PyList_New(0);
  for (uint32_t i = 0; sources && i < k->source_count; i++)
    append(&sources, text_object((void *)k->sources[i]));
  return Py_BuildValue("O&NKKKddNO&", text_object, k->name, sources, k->operations, k->bytes,
                       k->trials, k->start_seconds, k->seconds, PyBool_FromLong(k->checked),
                       text_object, k->trace);
}

static PyObject *module_kernels(PyObject *self UNUSED, PyObject *handle) {
  const ts_module *module;
  PyObject *list = to_module(handle, &module) ? PyList_New(0) : NULL;
  for (uint32_t i = 0; list && i < ts_module_kernel_count(module); i++)
    append(&list, kernel_object(ts_module_kernel(module, i)));
  return list;
}

/* ---- Running ---- */

static PyObject *module_workspace_size(PyObject *self UNUSED, PyObject *arguments) {
  const ts_module *module;
  const ts_executor *executor;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_module, &module, to_executor, &executor))
    return NULL;
  return PyLong_FromSize_t(ts_module_workspace_size(module, executor));
}

static const ts_tensor_info *port_of(const signature *s, uint32_t index) {
  return index < s->input_count ? ts_module_input(s->owner, index)
                                : ts_module_output(s->owner, index - s->input_count);
}

static PyObject *module_run(PyObject *self UNUSED, PyObject *arguments) {
  const ts_module *module;
  const ts_executor *executor;
  PyObject *tensors;
  Py_buffer workspace;
  if (!PyArg_ParseTuple(arguments, "O&O&Ow*", to_module, &module, to_executor, &executor, &tensors,
                        &workspace))
    return NULL;
  signature s = {module, ts_module_input_count(module), ts_module_output_count(module), port_of};
  loans taken;
  ts_error error = {0};
  bool fits = borrow_all(&s, tensors, &taken);
  if (fits)
    WITHOUT_GIL(error.status =
                    ts_module_run(module, (const void *const *)taken.data,
                                  taken.data + s.input_count, workspace.buf, executor, &error));
  return_all(&taken);
  PyBuffer_Release(&workspace);
  return error.status ? raise_error(&error) : fits ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef module_functions[] = {
    FUNCTION(executor_create, METH_VARARGS),
    FUNCTION(module_load, METH_VARARGS),
    FUNCTION(module_from_bytes, METH_VARARGS),
    FUNCTION(module_save, METH_VARARGS),
    FUNCTION(module_bytes, METH_O),
    FUNCTION(module_for_sizes, METH_VARARGS),
    FUNCTION(module_describe, METH_O),
    FUNCTION(module_kernels, METH_O),
    FUNCTION(module_workspace_size, METH_VARARGS),
    FUNCTION(module_run, METH_VARARGS),
    {0},
};
