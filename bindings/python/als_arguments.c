#include "als_arguments.h"

int gs_to_address(PyObject *value, void *address) {
  void *pointer = PyLong_AsVoidPtr(value);
  memcpy(address, &pointer, sizeof pointer);
  return !PyErr_Occurred();
}

int gs_to_config(PyObject *value, void *config) {
  gsyrk_config *c = config;
  *c = (gsyrk_config){.size = sizeof *c};
  return PyArg_ParseTuple(value, "pii", &c->device, &c->ordinal, &c->threads);
}

int gs_to_settings(PyObject *value, void *settings) {
  gs_als_settings *s = settings;
  return PyArg_ParseTuple(value, "iiLLddddLK", &s->loss, &s->solver, &s->dim, &s->block, &s->alpha,
                          &s->ridge, &s->bias_ridge, &s->holdout, &s->patience, &s->seed);
}

int gs_to_ratings(PyObject *value, void *ratings) {
  gs_als_ratings *r = ratings;
  r->rows.begin = 0;
  return PyArg_ParseTuple(value, "LO&O&O&", &r->rows.end, gs_to_address, &r->offsets, gs_to_address,
                          &r->indices, gs_to_address, &r->values);
}

PyObject *gs_none_or_raise(gsyrk_status status, const char *message) {
  if (PyErr_Occurred()) return NULL;
  if (status == GSYRK_OK) Py_RETURN_NONE;
  PyErr_SetString(status == GSYRK_INVALID     ? PyExc_ValueError
                  : status == GSYRK_BAD_INDEX ? PyExc_IndexError
                  : status == GSYRK_NO_MEMORY ? PyExc_MemoryError
                                              : PyExc_RuntimeError,
                  message);
  return NULL;
}
