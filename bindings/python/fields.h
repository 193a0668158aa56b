/* Filling the library's descriptors from dictionaries, whose keys are the names in gsyrk.h. */
#pragma once

#include <Python.h>
#include <stdbool.h>

#include "core/backward.h"

/* The arguments of all the library's functions. A field of `problem` or `product` goes by its own
   name, and any other by its path, as "eigh.values". */
typedef struct gs_arguments {
  gsyrk_problem problem;
  gsyrk_product product;
  gsyrk_solve_results solve;
  gsyrk_eigh_results eigh;
  gs_backward backward;
  struct {
    void *gram, *rhs;
  } gram;
  struct {
    void *mean, *count;
  } mean;
  struct {
    void *out;
  } gemm;
} gs_arguments;

/* Arrays are DLPack capsules. These return false with an exception set. */
bool gs_fill_problem(PyObject *values, gs_arguments *arguments);
bool gs_fill_product(PyObject *values, gs_arguments *arguments);
