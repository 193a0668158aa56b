/* Reading the arguments that the functions of als.h share, and reporting their outcome. */
#pragma once

#include <Python.h>

#include "als/ratings.h"
#include "gil.h"

/* Converters for PyArg_ParseTuple's O&: to a pointer, a gsyrk_config, a gs_als_settings and a
   gs_als_ratings. gsyrk/_native.pyi has the tuples that they take. */
int gs_to_address(PyObject *value, void *address);
int gs_to_config(PyObject *value, void *config);
int gs_to_settings(PyObject *value, void *settings);
int gs_to_ratings(PyObject *value, void *ratings);

/* Returns None, or for a failure raises the exception that suits the status and returns null. An
   exception from a signal handler comes first. */
PyObject *gs_none_or_raise(gsyrk_status status, const char *message);
