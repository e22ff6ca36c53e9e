/* A kernel's space, for a strategy in Python. Points travel as bytes, with a uint32 for each
 * decision, and Python has checked their lengths. */
#include "native.h"

static int to_space(PyObject *object, void *result) {
  return (*(void **)result = PyCapsule_GetPointer(object, SPACE)) != NULL;
}

static Py_ssize_t point_bytes(const ts_space *space) {
  return (Py_ssize_t)(ts_space_decision_count(space) * sizeof(uint32_t));
}

PyObject *point_object(const ts_space *space, const uint32_t *point) {
  return PyBytes_FromStringAndSize((const char *)point, point_bytes(space));
}

/* Bytes for `count` points, to be filled in before anyone else sees them. */
static PyObject *new_points(const ts_space *space, uint32_t count, uint32_t **points) {
  PyObject *bytes = PyBytes_FromStringAndSize(NULL, count * point_bytes(space));
  *points = bytes ? (uint32_t *)PyBytes_AsString(bytes) : NULL;
  return bytes;
}

static PyObject *unless_failed(PyObject *result, const ts_error *error) {
  if (!error->status)
    return result;
  Py_XDECREF(result);
  return raise_error(error);
}

static PyObject *decision_object(const ts_space *space, uint32_t d) {
  PyObject *choices = PyList_New(0);
  for (uint32_t c = 0; choices && c < ts_space_choice_count(space, d); c++)
    append(&choices, PyLong_FromLongLong(ts_space_choice_value(space, d, c)));
  return Py_BuildValue("O&NI", text_object, ts_space_decision_name(space, d), choices,
                       ts_space_decision_stage(space, d));
}

static PyObject *space_describe(PyObject *self UNUSED, PyObject *handle) {
  const ts_space *space;
  if (!to_space(handle, &space))
    return NULL;
  PyObject *decisions = PyList_New(0), *hints = PyList_New(0);
  for (uint32_t d = 0; decisions && d < ts_space_decision_count(space); d++)
    append(&decisions, decision_object(space, d));
  for (uint32_t i = 0; hints && ts_space_hint(space, i); i++)
    append(&hints, point_object(space, ts_space_hint(space, i)));
  return Py_BuildValue("NNNI", decisions, point_object(space, ts_space_start(space)), hints,
                       ts_space_template_count(space));
}

static PyObject *space_exploration(PyObject *self UNUSED, PyObject *handle) {
  const ts_space *space;
  return to_space(handle, &space) ? PyLong_FromUnsignedLongLong(ts_space_exploration(space)) : NULL;
}

static PyObject *space_neighbours(PyObject *self UNUSED, PyObject *arguments) {
  const ts_space *space;
  const uint32_t *point;
  Py_ssize_t size;
  if (!PyArg_ParseTuple(arguments, "O&y#", to_space, &space, &point, &size))
    return NULL;
  uint32_t count = ts_space_neighbours(space, point, NULL, 0), *points;
  PyObject *result = new_points(space, count, &points);
  if (result)
    ts_space_neighbours(space, point, points, count);
  return result;
}

static PyObject *space_mutate(PyObject *self UNUSED, PyObject *arguments) {
  const ts_space *space;
  const char *point;
  Py_ssize_t size;
  unsigned long long seed;
  uint32_t *mutant;
  ts_error error = {0};
  PyObject *result = PyArg_ParseTuple(arguments, "O&y#K", to_space, &space, &point, &size, &seed)
                         ? new_points(space, 1, &mutant)
                         : NULL;
  if (result)
    ts_space_mutate(space, memcpy(mutant, point, (size_t)size), seed, &error);
  return unless_failed(result, &error);
}

static PyObject *space_template(PyObject *self UNUSED, PyObject *arguments) {
  const ts_space *space;
  uint32_t index, *point;
  ts_error error = {0};
  PyObject *result = PyArg_ParseTuple(arguments, "O&I", to_space, &space, &index)
                         ? new_points(space, 1, &point)
                         : NULL;
  if (result)
    WITHOUT_GIL(error.status = ts_space_template(space, index, point, &error));
  return unless_failed(result, &error);
}

static PyObject *space_predict(PyObject *self UNUSED, PyObject *arguments) {
  const ts_space *space;
  const uint32_t *points;
  Py_ssize_t size;
  Py_buffer seconds;
  ts_error error = {0};
  if (!PyArg_ParseTuple(arguments, "O&y#w*", to_space, &space, &points, &size, &seconds))
    return NULL;
  uint32_t count = (uint32_t)((size_t)seconds.len / sizeof(double));
  WITHOUT_GIL(error.status = ts_space_predict(space, points, count, seconds.buf, &error));
  PyBuffer_Release(&seconds);
  return error.status ? raise_error(&error) : Py_NewRef(Py_None);
}

PyMethodDef space_functions[] = {
    FUNCTION(space_describe, METH_O),
    FUNCTION(space_exploration, METH_O),
    FUNCTION(space_neighbours, METH_VARARGS),
    FUNCTION(space_mutate, METH_VARARGS),
    FUNCTION(space_template, METH_VARARGS),
    FUNCTION(space_predict, METH_VARARGS),
    {0},
};
