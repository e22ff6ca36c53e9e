/* Borrows the memory of Python's tensors through DLPack, once they are found to fit. */
#include "tensors.h"

#include "dlpack.h"

typedef struct loan {
  const ts_tensor_info *port;
  bool is_output;
  dlpack_tensor tensor;
  uint64_t flags;
  /* One of these keeps the memory. A capsule that we leave unconsumed releases it itself. */
  PyObject *capsule;
  dlpack_versioned *lent;
} loan;

static const uint8_t kinds[] = {
    [TS_F32] = DLPACK_FLOAT,   [TS_F64] = DLPACK_FLOAT, [TS_F16] = DLPACK_FLOAT,
    [TS_BF16] = DLPACK_BFLOAT, [TS_I8] = DLPACK_INT,    [TS_I16] = DLPACK_INT,
    [TS_I32] = DLPACK_INT,     [TS_I64] = DLPACK_INT,   [TS_U8] = DLPACK_UINT,
    [TS_U16] = DLPACK_UINT,    [TS_U32] = DLPACK_UINT,  [TS_U64] = DLPACK_UINT,
    [TS_BOOL] = DLPACK_BOOL,
};

/* Calls a function of tensorsched._tensors with the port, its role, and what `format` describes. */
#define ASK(l, name, format, ...)                                                                  \
  ask(name, Py_BuildValue("O&s" format, port_object, (l)->port,                                    \
                          (l)->is_output ? "output" : "input", __VA_ARGS__))

static PyObject *ask(const char *name, PyObject *arguments) {
  PyObject *module = arguments ? PyImport_ImportModule("tensorsched._tensors") : NULL;
  PyObject *answer = module ? PyObject_CallMethod(module, name, "O", arguments) : NULL;
  Py_XDECREF(module);
  Py_XDECREF(arguments);
  return answer;
}

/* ---- Getting at a tensor ---- */

static const dlpack_exchange *exchange_of(PyObject *object) {
  PyObject *capsule =
      PyObject_GetAttrString((PyObject *)Py_TYPE(object), "__dlpack_c_exchange_api__");
  const dlpack_exchange *table =
      capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  Py_XDECREF(capsule);
  PyErr_Clear();
  return table && table->major == DLPACK_MAJOR ? table : NULL;
}

static PyObject *capsule_of(PyObject *object) {
  PyObject *method = PyObject_GetAttrString(object, "__dlpack__");
  PyObject *none = method ? PyTuple_New(0) : NULL;
  PyObject *keywords = none ? Py_BuildValue("{s(ii)}", "max_version", DLPACK_MAJOR, 0) : NULL;
  PyObject *capsule = keywords ? PyObject_Call(method, none, keywords) : NULL;
  Py_XDECREF(method);
  Py_XDECREF(none);
  Py_XDECREF(keywords);
  return capsule;
}

static void take_versioned(loan *l, const dlpack_versioned *v) {
  l->tensor = v->tensor;
  l->flags = v->flags;
}

static bool take_capsule(loan *l) {
  if (PyCapsule_IsValid(l->capsule, "dltensor_versioned")) {
    take_versioned(l, PyCapsule_GetPointer(l->capsule, "dltensor_versioned"));
    return true;
  }
  const dlpack_legacy *legacy = PyCapsule_GetPointer(l->capsule, "dltensor");
  if (legacy)
    l->tensor = legacy->tensor;
  return legacy;
}

/* Python either names the fault, or finds a way: an older protocol, or bfloat16 as its bits. */
static bool take_awkward(loan *l, PyObject *object) {
  if (!PyErr_ExceptionMatches(PyExc_Exception))
    return false;
  PyErr_Clear();
  int is_bits = 0;
  PyObject *answer = ASK(l, "export_awkward", "O", object), *capsule;
  if (answer && PyArg_ParseTuple(answer, "Op", &capsule, &is_bits))
    l->capsule = Py_NewRef(capsule);
  Py_XDECREF(answer);
  if (!l->capsule || !take_capsule(l))
    return false;
  l->tensor.kind = is_bits ? DLPACK_BFLOAT : l->tensor.kind;
  return true;
}

static bool take(loan *l, PyObject *object) {
  const dlpack_exchange *table = exchange_of(object);
  if (table && table->lend(object, &l->lent) == 0) {
    take_versioned(l, l->lent);
    return true;
  }
  l->capsule = table ? NULL : capsule_of(object);
  return l->capsule ? take_capsule(l) : take_awkward(l, object);
}

/* ---- Checking it ---- */

static bool is_dense(const dlpack_tensor *t) {
  int64_t stride = 1;
  for (int d = t->rank - 1; t->strides && d >= 0; stride *= t->shape[d--])
    if (t->shape[d] != 1 && t->strides[d] != stride)
      return false;
  return true;
}

static bool has_shape(const dlpack_tensor *t, const ts_tensor_info *port) {
  bool same = (uint32_t)t->rank == port->rank;
  for (int d = 0; same && d < t->rank; d++)
    same = t->shape[d] == port->shape[d];
  return same;
}

static char *data_of(const loan *l) { return (char *)l->tensor.data + l->tensor.byte_offset; }

/* The name of the first fault, for tensorsched._tensors to word; or null. */
static const char *fault_of(const loan *l) {
  const dlpack_tensor *t = &l->tensor;
  size_t size = ts_type_size(l->port->type);
  if (t->device != DLPACK_CPU && t->device != DLPACK_PINNED)
    return "device";
  if (t->kind != kinds[l->port->type] || t->bits != 8 * size || t->lanes != 1)
    return "dtype";
  if (!has_shape(t, l->port))
    return "shape";
  if (!l->port->bytes)
    return NULL;
  if (!is_dense(t))
    return "strides";
  if (!t->data)
    return "memory";
  if ((uintptr_t)data_of(l) % size)
    return "alignment";
  return l->is_output && l->flags & (DLPACK_READ_ONLY | DLPACK_COPIED) ? "read-only" : NULL;
}

static bool check(const loan *l, PyObject *object) {
  const dlpack_tensor *t = &l->tensor;
  const char *fault = fault_of(l);
  if (fault)
    Py_XDECREF(ASK(
        l, "refuse", "OsNN(ii)", object, fault, shape_object(t->shape, (uint32_t)t->rank),
        shape_object(t->strides, t->strides ? (uint32_t)t->rank : 0), t->device, t->device_number));
  return !fault;
}

static bool check_apart(const loan *first, const loan *output) {
  for (const loan *l = first; l < output; l++) {
    uintptr_t start = (uintptr_t)data_of(l), own = (uintptr_t)data_of(output);
    if (l->port->bytes && output->port->bytes && start < own + output->port->bytes &&
        own < start + l->port->bytes) {
      Py_XDECREF(ASK(output, "refuse_overlap", "O&", text_object, l->port->name));
      return false;
    }
  }
  return true;
}

/* ---- All of a call's tensors ---- */

bool borrow_all(const signature *s, PyObject *tensors, loans *taken) {
  uint32_t count = s->input_count + s->output_count;
  *taken = (loans){PyMem_Calloc(count, sizeof(void *)), PyMem_Calloc(count, sizeof(loan))};
  if (!taken->data || !taken->items)
    return PyErr_NoMemory();
  for (uint32_t i = 0; i < count; i++) {
    loan *l = &taken->items[taken->count++];
    *l = (loan){s->port(s, i), i >= s->input_count};
    PyObject *object = PyList_GetItem(tensors, i);
    if (!object || !take(l, object) || !check(l, object) ||
        (l->is_output && !check_apart(taken->items, l)))
      return false;
    taken->data[i] = data_of(l);
  }
  return true;
}

void return_all(loans *taken) {
  /* To release a tensor may run Python code, which must not meet our exception. */
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  for (uint32_t i = 0; i < taken->count; i++) {
    loan *l = &taken->items[i];
    Py_XDECREF(l->capsule);
    if (l->lent && l->lent->release)
      l->lent->release(l->lent);
  }
  PyErr_Restore(type, value, traceback);
  PyMem_Free(taken->data);
  PyMem_Free(taken->items);
}
