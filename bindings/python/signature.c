/* Sums up a call's options and the layout of its arrays in a string of bytes. Python uses that as a
 * cache key, to skip its checks when a call is repeated. */
#include "signature.h"

#include "dlpack.h"

typedef struct key_builder {
  PyObject *exporters, *capsules;
  Py_ssize_t size;
  char key[2048];
} key_builder;

static bool append(key_builder *s, const void *data, Py_ssize_t size) {
  if (size > (Py_ssize_t)sizeof s->key - s->size) return false;
  memcpy(s->key + s->size, data, size);
  s->size += size;
  return true;
}

static bool append_text(key_builder *s, PyObject *text) {
  Py_ssize_t size;
  const char *bytes = PyUnicode_AsUTF8AndSize(text, &size);
  return bytes && append(s, &size, sizeof size) && append(s, bytes, size);
}

static bool append_array(key_builder *s, PyObject *name, PyObject *array) {
  PyObject *exporter = PyDict_GetItem(s->exporters, (PyObject *)Py_TYPE(array));
  PyObject *capsule = exporter ? PyObject_CallFunctionObjArgs(exporter, array, NULL) : NULL;
  int64_t words[GS_SIGNATURE_WORDS];
  Py_ssize_t count = capsule ? gs_dlpack_signature(capsule, words) : 0;
  bool done = count && append(s, words, count * (Py_ssize_t)sizeof *words) &&
              PyDict_SetItem(s->capsules, name, capsule) == 0;
  Py_XDECREF(capsule);
  return done;
}

static bool append_name_and_type(key_builder *s, PyObject *name, PyObject *value) {
  intptr_t type = (intptr_t)Py_TYPE(value);
  return append_text(s, name) && append(s, &type, sizeof type);
}

static bool append_argument(key_builder *s, PyObject *name, PyObject *value) {
  if (!append_name_and_type(s, name, value)) return false;
  if (value == Py_None) return true;
  if (PyUnicode_CheckExact(value)) return append_text(s, value);
  if (PyFloat_CheckExact(value))
    return append(s, &(double){PyFloat_AsDouble(value)}, sizeof(double));
  if (!PyLong_CheckExact(value) && !PyBool_Check(value)) return append_array(s, name, value);
  long long integer = PyLong_AsLongLong(value);
  return !PyErr_Occurred() && append(s, &integer, sizeof integer);
}

/* The members of a dict are named as "given['b']". */
static bool append_dict(key_builder *s, PyObject *name, PyObject *dict) {
  PyObject *key, *member;
  bool done = true;
  for (Py_ssize_t at = 0; done && PyDict_Next(dict, &at, &key, &member);) {
    PyObject *label = PyUnicode_FromFormat("%U[%R]", name, key);
    done = label && append_argument(s, label, member);
    Py_XDECREF(label);
  }
  return done;
}

/* `out` and `also` may be sequences, whose members are named as "out[1]". */
static bool append_keyword(key_builder *s, PyObject *name, PyObject *value) {
  if (PyDict_CheckExact(value))
    return append_name_and_type(s, name, value) && append_dict(s, name, value);
  if (!PyTuple_CheckExact(value) && !PyList_CheckExact(value))
    return append_argument(s, name, value);
  Py_ssize_t size = PySequence_Size(value);
  bool done = append_name_and_type(s, name, value);
  for (Py_ssize_t at = 0; done && at < size; at++) {
    PyObject *label = PyUnicode_FromFormat("%U[%zd]", name, at);
    PyObject *member = label ? PySequence_GetItem(value, at) : NULL;
    done = member && append_argument(s, label, member);
    Py_XDECREF(label);
    Py_XDECREF(member);
  }
  return done;
}

PyObject *gs_call_signature(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *names, *values, *keywords, *name, *value;
  key_builder s = {0};
  if (!PyArg_ParseTuple(arguments, "O!O!O!O!", &PyTuple_Type, &names, &PyTuple_Type, &values,
                        &PyDict_Type, &keywords, &PyDict_Type, &s.exporters))
    return NULL;
  s.capsules = PyDict_New();
  bool done = s.capsules && PyTuple_Size(values) <= PyTuple_Size(names);
  for (Py_ssize_t at = 0; done && at < PyTuple_Size(values); at++)
    done = append_argument(&s, PyTuple_GetItem(names, at), PyTuple_GetItem(values, at));
  for (Py_ssize_t at = 0; done && PyDict_Next(keywords, &at, &name, &value);)
    done = append_keyword(&s, name, value);
  if (done) return Py_BuildValue("NN", PyBytes_FromStringAndSize(s.key, s.size), s.capsules);

  Py_XDECREF(s.capsules);
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
  PyErr_Clear(); /* the uncached code in Python will convert such an argument, or refuse it */
  Py_RETURN_NONE;
}
