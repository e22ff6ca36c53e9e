/* Calls ts_tune without the GIL, and passes its callbacks on to Python objects.
 *
 * The first exception is kept, and raised when ts_tune has returned. After it, Python gets only the
 * calls that give something back: a search's end, and a trial's cancellation. */
#include "native.h"

typedef struct tuning {
  PyObject *strategy, *measurer, *monitor;
  PyObject *type, *value, *traceback; /* of the first exception */
} tuning;

/* Ends a callback's hold on the GIL, and takes over what Python answered. */
static ts_status leave(tuning *t, PyGILState_STATE gil, PyObject *answer) {
  if (PyErr_Occurred() && !t->type)
    PyErr_Fetch(&t->type, &t->value, &t->traceback);
  PyErr_Clear();
  Py_XDECREF(answer);
  PyGILState_Release(gil);
  return t->type ? TS_ERROR_CALLBACK : TS_OK;
}

#define CALL_UNLESS_FAILED(t, ...) ((t)->type ? NULL : PyObject_CallMethod(__VA_ARGS__))

static PyObject *measurement_object(void *measurement) {
  const ts_measurement *m = measurement;
  if (!m)
    Py_RETURN_NONE;
  PyObject *samples = PyList_New(0);
  for (uint32_t i = 0; samples && i < m->sample_count; i++)
    append(&samples, PyFloat_FromDouble(m->samples[i]));
  return Py_BuildValue("iNO&", m->outcome, samples, text_object, m->message);
}

/* ---- The strategy ---- */

typedef struct search {
  tuning *tuning;
  const ts_space *space;
  PyObject *object;
} search;

static ts_status begin(void *user, const ts_space *space, uint64_t seed, void **result,
                       ts_error *error UNUSED) {
  tuning *t = user;
  PyGILState_STATE gil = PyGILState_Ensure();
  search *s = PyMem_Malloc(sizeof *s);
  PyObject *object = s ? CALL_UNLESS_FAILED(t, t->strategy, "__call__", "NK",
                                            PyCapsule_New((void *)space, SPACE, NULL), seed)
                       : PyErr_NoMemory();
  if (s && object) {
    *s = (search){t, space, object};
    *result = s;
  } else {
    PyMem_Free(s);
  }
  return leave(t, gil, NULL);
}

static ts_status propose(void *data, uint32_t *points, uint32_t capacity, uint32_t *count,
                         ts_error *error UNUSED) {
  const search *s = data;
  PyGILState_STATE gil = PyGILState_Ensure();
  const char *bytes;
  Py_ssize_t size;
  PyObject *answer = CALL_UNLESS_FAILED(s->tuning, s->object, "propose", "I", capacity);
  if (answer && PyArg_ParseTuple(answer, "Iy#", count, &bytes, &size))
    memcpy(points, bytes, (size_t)size);
  return leave(s->tuning, gil, answer);
}

static ts_status observe(void *data, const uint32_t *point, const ts_measurement *measurement,
                         ts_error *error UNUSED) {
  const search *s = data;
  PyGILState_STATE gil = PyGILState_Ensure();
  return leave(s->tuning, gil,
               CALL_UNLESS_FAILED(s->tuning, s->object, "observe", "NO&",
                                  point_object(s->space, point), measurement_object, measurement));
}

static void end(void *data) {
  search s = *(search *)data;
  PyGILState_STATE gil = PyGILState_Ensure();
  PyMem_Free(data);
  Py_XDECREF(PyObject_CallMethod(s.object, "end", NULL));
  leave(s.tuning, gil, s.object);
}

/* ---- The measurer ---- */

/* Python gets copies, since it may keep a trial for longer than the library does. */
static PyObject *copies(const ts_module *module,
                        const ts_tensor_info *(*port)(const ts_module *, uint32_t),
                        const void *const *buffers) {
  PyObject *list = PyList_New(0);
  const ts_tensor_info *info;
  for (uint32_t i = 0; list && (info = port(module, i)); i++)
    append(&list,
           Py_BuildValue("O&N", port_object, info,
                         PyByteArray_FromStringAndSize(buffers[i], (Py_ssize_t)info->bytes)));
  return list;
}

static ts_status submit(void *user, const ts_trial *trial, ts_error *error UNUSED) {
  tuning *t = user;
  size_t size;
  const char *code = ts_module_bytes(trial->module, &size);
  PyGILState_STATE gil = PyGILState_Ensure();
  return leave(t, gil,
               CALL_UNLESS_FAILED(
                   t, t->measurer, "submit", "NNy#NNIdd", PyLong_FromVoidPtr((void *)trial),
                   PyCapsule_New((void *)trial, TRIAL, NULL), code, (Py_ssize_t)size,
                   copies(trial->module, ts_module_input, trial->inputs),
                   copies(trial->module, ts_module_output, (const void *const *)trial->outputs),
                   trial->threads, trial->timeout_seconds, trial->best_seconds));
}

static ts_status await_trials(void *user, double seconds, ts_error *error UNUSED) {
  tuning *t = user;
  PyGILState_STATE gil = PyGILState_Ensure();
  return leave(t, gil, CALL_UNLESS_FAILED(t, t->measurer, "poll", "d", seconds));
}

static void cancel(void *user, const ts_trial *trial) {
  tuning *t = user;
  PyGILState_STATE gil = PyGILState_Ensure();
  leave(t, gil, PyObject_CallMethod(t->measurer, "cancel", "N", PyLong_FromVoidPtr((void *)trial)));
}

/* Whether a list's bytearray has that tensor's size. If so, this gives its contents. */
static const char *contents(PyObject *list, uint32_t index, const ts_tensor_info *info) {
  PyObject *item = PyList_GetItem(list, index);
  return item && (uint64_t)PyByteArray_Size(item) == info->bytes ? PyByteArray_AsString(item)
                                                                 : NULL;
}

static PyObject *trial_finish(PyObject *self UNUSED, PyObject *arguments) {
  PyObject *handle, *inputs, *outputs;
  ts_measurement m = {TS_MEASUREMENT_SIZE};
  Py_ssize_t size;
  if (!PyArg_ParseTuple(arguments, "OOOiy#y", &handle, &inputs, &outputs, &m.outcome, &m.samples,
                        &size, &m.message))
    return NULL;
  m.sample_count = (uint32_t)((size_t)size / sizeof *m.samples);
  const ts_trial *trial = PyCapsule_GetPointer(handle, TRIAL);
  const ts_tensor_info *info;
  const char *bytes;
  for (uint32_t i = 0; trial && (info = ts_module_input(trial->module, i)); i++)
    if (m.outcome == TS_MEASURED && info->bytes &&
        (!(bytes = contents(inputs, i, info)) || memcmp(bytes, trial->inputs[i], info->bytes) != 0))
      m = (ts_measurement){TS_MEASUREMENT_SIZE, TS_WRONG_RESULT, .message = "an input was changed"};
  for (uint32_t i = 0; trial && (info = ts_module_output(trial->module, i)); i++)
    if ((bytes = contents(outputs, i, info)))
      memcpy(trial->outputs[i], bytes, info->bytes);
  if (PyErr_Occurred())
    return NULL;
  ts_trial_finish(trial, &m);
  Py_RETURN_NONE;
}

/* ---- The monitor ---- */

/* To run Python code here also runs the handlers of any signals that have come. */
static int32_t update(void *user, const ts_progress *p) {
  tuning *t = user;
  PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *answer =
      CALL_UNLESS_FAILED(t, t->monitor, "__call__", "IKddO&O&dO&", p->kernel_count, p->trials,
                         p->seconds, p->best_seconds, measurement_object, p->measurement,
                         text_object, p->kernel_name, p->trial_seconds, text_object, p->notice);
  bool stops = answer == Py_True;
  return leave(t, gil, answer) != TS_OK || stops;
}

/* ---- The call ---- */

static int to_path(PyObject *object, void *result) {
  return object == Py_None || PyArg_Parse(object, "y", result);
}

static int to_runners(PyObject *list, void *result) {
  ts_tune_options *options = result;
  options->runner_count = (uint32_t)PyList_Size(list);
  return (options->runners = strings_of(list)) != NULL;
}

static PyObject *tune_with(tuning *t, const ts_program *program, ts_tune_options options,
                           const char *strategy_name, uint32_t capacity) {
  ts_strategy strategy = {TS_STRATEGY_SIZE, t, begin, propose, observe, end};
  ts_measurer measurer = {TS_MEASURER_SIZE, capacity, t, submit, await_trials, cancel};
  ts_monitor monitor = {TS_MONITOR_SIZE, t, update};
  options.strategy = t->strategy == Py_None ? ts_strategy_find(strategy_name) : &strategy;
  options.measurer = t->measurer == Py_None ? NULL : &measurer;
  options.monitor = &monitor;
  ts_module *module = NULL;
  ts_error error = {0};
  WITHOUT_GIL(error.status = ts_tune(program, &options, &module, &error));
  if (!t->type)
    return error.status ? raise_error(&error) : module_object(module);
  ts_module_destroy(module);
  PyErr_Restore(t->type, t->value, t->traceback);
  return NULL;
}

static PyObject *tune(PyObject *self UNUSED, PyObject *arguments, PyObject *keywords) {
  static char *names[] = {
      "program",       "threads",   "target",   "seconds",    "trials",    "seed",     "strategy",
      "strategy_name", "measurer",  "capacity", "monitor",    "helpers",   "database", "explore",
      "fusion",        "forbidden", "allowed",  "concurrent", "compilers", "runners",  NULL};
  const ts_program *program;
  ts_tune_options o = {TS_TUNE_OPTIONS_SIZE};
  tuning t = {0};
  const char *strategy_name;
  uint32_t capacity;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&IO&dLKOsOIOO&O&KiIIIIO&", names,
                                   to_program, &program, &o.threads, to_path, &o.target, &o.seconds,
                                   &o.trials, &o.seed, &t.strategy, &strategy_name, &t.measurer,
                                   &capacity, &t.monitor, to_path, &o.helper_directory, to_path,
                                   &o.database, &o.exploration, &o.fusion, &o.forbidden, &o.allowed,
                                   &o.concurrent, &o.compilers, to_runners, &o))
    return NULL;
  PyObject *module = tune_with(&t, program, o, strategy_name, capacity);
  PyMem_Free((void *)o.runners);
  return module;
}

PyMethodDef tuning_functions[] = {
    {"tune", (PyCFunction)(void (*)(void))tune, METH_VARARGS | METH_KEYWORDS},
    FUNCTION(trial_finish, METH_VARARGS),
    {0},
};
