/* Reading the arguments that the functions of als.h share, and reporting their outcome. */
#pragma once

#include <Python.h>

#include "als/ratings.h"

/* Converters for PyArg_ParseTuple's O&: to a pointer, a gsyrk_config, a gs_als_settings and a
   gs_als_ratings. gsyrk/_native.pyi has the tuples that they take. */
int gs_to_address(PyObject *value, void *address);
int gs_to_config(PyObject *value, void *config);
int gs_to_settings(PyObject *value, void *settings);
int gs_to_ratings(PyObject *value, void *ratings);

/* Sets `status` to that of the call, which is made without the GIL. */
#define GS_WITHOUT_GIL(status, call)                                                               \
  do {                                                                                             \
    PyThreadState *thread = PyEval_SaveThread();                                                   \
    (status) = (call);                                                                             \
    PyEval_RestoreThread(thread);                                                                  \
  } while (0)

/* Returns None, or for a failure raises the exception that suits the status and returns null. */
PyObject *gs_none_or_raise(gsyrk_status status, const char *message);
