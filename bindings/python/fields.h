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

typedef enum gs_field_kind { GS_INT32, GS_INT64, GS_NUMBER, GS_ARRAY } gs_field_kind;

typedef struct gs_field {
  const char *name; /* null at the end of a table */
  size_t offset;
  gs_field_kind kind;
} gs_field;

extern const gs_field gs_problem_fields[], gs_product_fields[];

/* With every field at its default. */
gs_arguments gs_no_arguments(void);

/* Null if the table has no such field. The name need not end in a null. */
const gs_field *gs_field_named(const gs_field *fields, const char *name, size_t length);

/* Arrays are DLPack capsules. Returns false with an exception set. */
bool gs_fill(const gs_field *fields, PyObject *values, gs_arguments *arguments);
