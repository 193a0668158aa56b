/* A sparse matrix in any file format. The format describes it, and opens its members as ordinary
 * arrays. gs_sparse_lists_open then gives its rows or its columns as lists, however it is
 * stored. */
#pragma once

#include "io/array/name.h"
#include "io/array/origin.h"

typedef enum gs_sparse_layout {
  GS_NOT_SPARSE,
  GS_CSR,
  GS_CSC,
  GS_COO,
  GS_BSR, /* this one and the next are refused */
  GS_DIA
} gs_sparse_layout;

/* The layout and the shape are those of the matrix as its own tool shows it, so MATLAB's is CSC. */
typedef struct gs_sparse_matrix {
  gs_sparse_layout layout;
  gs_origin origin;
  gs_array_name name;
  /* Its members. In COO, `offsets` has each entry's row, and `indices` its column. */
  gs_array_name offsets, indices, values;
  long double shape[2]; /* rows and columns; NaN where the file does not say */
  bool shape_is_damaged;
  bool layout_is_assumed; /* nothing in the file tells CSR from CSC */
} gs_sparse_matrix;

/* The axis that numbers the lists: 0 if each row is one, and 1 if each column is. Tools that store
 * arrays by columns keep a list to a column, and .T turns either round. */
static inline int gs_sparse_list_axis(const gs_sparse_matrix *matrix) {
  return (matrix->origin != GS_PLAIN) != matrix->name.transposed;
}

/* Whether the entries are stored list by list. Otherwise they must be regrouped. */
static inline bool gs_sparse_is_stored_by_lists(const gs_sparse_matrix *matrix) {
  return matrix->layout == (gs_sparse_list_axis(matrix) ? GS_CSC : GS_CSR);
}

/* "CSR", "CSC" and so on. */
static inline const char *gs_sparse_layout_name(gs_sparse_layout layout) {
  static const char *const names[] = {"dense", "CSR", "CSC", "COO", "BSR", "DIA"};
  return names[layout];
}
