/* The handlers of gsyrk.jax's custom call. They run on XLA's threads, and never take the GIL. */
#pragma once

#include <Python.h>

/* xla_handlers(): a capsule for each of XLA's platforms, by its name. */
PyObject *gs_xla_handlers(PyObject *module, PyObject *unused);
