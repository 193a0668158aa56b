/* Fills the library's descriptors from Python dictionaries, by a table of their fields. */
#include "fields.h"

#include "dlpack.h"

/* clang-format off */
#define FIELD(name, path)                                                                          \
  {#name, offsetof(gs_arguments, path),                                                            \
   _Generic(((gs_arguments *)0)->path, int32_t: GS_INT32, uint32_t: GS_INT32, int64_t: GS_INT64,   \
            double: GS_NUMBER, const void *: GS_ARRAY, const int64_t *: GS_ARRAY,                  \
            void *: GS_ARRAY, int32_t *: GS_ARRAY, const int32_t *: GS_ARRAY)}
#define PATH(path) FIELD(path, path)

#define F(name) FIELD(name, problem.name)
#define GIVEN(name) PATH(backward.given.name)
#define WANTED(name) PATH(backward.wanted.name)
const gs_field gs_problem_fields[] = {
    F(source), F(source_type), F(out_type), F(vectors), F(dim), F(source_stride),
    F(indices), F(index_type), F(index_base), F(batches), F(length), F(offsets), F(entries),
    F(pad), F(custom_pad), F(form), F(weights),
    F(centering), F(center_type), F(centers), F(center_stride),
    F(divisor), F(packed), F(base), F(ridge), F(ridges), F(ridge_trace), F(rhs), F(rhs_value),
    F(response), F(responses), F(prior),
    PATH(gram.gram), PATH(gram.rhs), PATH(mean.mean), PATH(mean.count),
    PATH(solve.solution), PATH(solve.info), PATH(solve.logdet), PATH(solve.inverse),
    PATH(eigh.values), PATH(eigh.info), PATH(eigh.vectors), PATH(eigh.first_vector),
    PATH(eigh.vector_count), PATH(eigh.power), PATH(eigh.exponent), PATH(eigh.apply),
    PATH(eigh.apply_rows), PATH(eigh.solution),
    GIVEN(gram), GIVEN(gram_type), GIVEN(gram_strides[0]), GIVEN(gram_strides[1]),
    GIVEN(gram_strides[2]), GIVEN(left), GIVEN(right), GIVEN(rank), GIVEN(t), GIVEN(b), GIVEN(mean),
    GIVEN(skip), WANTED(source), WANTED(source_stride), WANTED(response), WANTED(weights),
    WANTED(rhs), WANTED(centers), WANTED(trace), PATH(backward.deterministic), {0}};
#undef F

#define F(name) FIELD(name, product.name)
const gs_field gs_product_fields[] = {
    F(type), F(out_type), F(order), F(trans_a), F(trans_b), F(scaled), F(alpha), F(beta),
    F(m), F(n), F(k), F(batches),
    F(a), F(lda), F(stride_a), F(b), F(ldb), F(stride_b), F(c), F(ldc), F(stride_c), F(c_type),
    F(index_type), F(a_indices), F(b_indices), F(a_pages), F(b_pages), F(index_base),
    F(count_overflows), PATH(gemm.out), {0}};
#undef F
/* clang-format on */

gs_arguments gs_no_arguments(void) {
  return (gs_arguments){.problem.size = sizeof(gsyrk_problem),
                        .product.size = sizeof(gsyrk_product),
                        .solve.size = sizeof(gsyrk_solve_results),
                        .eigh.size = sizeof(gsyrk_eigh_results)};
}

const gs_field *gs_field_named(const gs_field *fields, const char *name, size_t length) {
  for (; length && fields->name; fields++)
    if (*fields->name == *name && strncmp(fields->name, name, length) == 0 && !fields->name[length])
      return fields;
  return NULL;
}

static const gs_field *find(const gs_field *fields, PyObject *key) {
  Py_ssize_t length;
  const char *name = PyUnicode_AsUTF8AndSize(key, &length);
  const gs_field *found = name ? gs_field_named(fields, name, length) : NULL;
  if (name && !found) PyErr_SetObject(PyExc_KeyError, key);
  return found;
}

static bool store(gs_field_kind kind, PyObject *value, void *slot) {
  switch (kind) {
  case GS_INT32: *(int32_t *)slot = (int32_t)PyLong_AsLong(value); break;
  case GS_INT64: *(int64_t *)slot = PyLong_AsLongLong(value); break;
  case GS_NUMBER: *(double *)slot = PyFloat_AsDouble(value); break;
  case GS_ARRAY: return gs_dlpack_address(value, slot);
  }
  return !PyErr_Occurred();
}

bool gs_fill(const gs_field *fields, PyObject *values, gs_arguments *arguments) {
  *arguments = gs_no_arguments();
  PyObject *key, *value;
  for (Py_ssize_t at = 0; PyDict_Next(values, &at, &key, &value);) {
    const gs_field *found = find(fields, key);
    if (!found || !store(found->kind, value, (char *)arguments + found->offset)) return false;
  }
  return true;
}
