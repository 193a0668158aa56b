/* Filling the library's descriptors from dictionaries, whose keys are the names in gsyrk.h. */
#pragma once

#include <Python.h>
#include <stdbool.h>

#include "gsyrk.h"

/* Arrays are DLPack capsules. These return false with an exception set. */
bool gs_fill_problem(PyObject *values, gsyrk_problem *problem);
bool gs_fill_product(PyObject *values, gsyrk_product *product);
