/* Work on ratings that stays on the host: transposing them, and judging top lists by them. */
#include "als.h"

#include <omp.h>

#include "als/figures.h"
#include "als_arguments.h"
#include "kernels/problem.h"

typedef struct transposition {
  gs_als_ratings from;
  int64_t columns, *offsets;
  int32_t *indices;
  float *values;
} transposition;

/* A counting sort, in which each thread takes consecutive rows. So a column's rows ascend. */
static gsyrk_status transpose_on(const transposition *t, int threads) {
  const gs_als_ratings *from = &t->from;
  int64_t parts = gs_max(gs_min(threads, gs_als_rating_count(from) / (4 * t->columns + 65536)), 1);
  int64_t *places = calloc(parts * t->columns + 1, sizeof *places); /* [parts, columns] */
  gs_als_range *rows = calloc(parts, sizeof *rows);
  gsyrk_status status = places && rows ? GSYRK_OK : GSYRK_NO_MEMORY;
  if (status == GSYRK_OK) {
    gs_als_partition(&(gs_als_settings){.dim = 1}, from->offsets, from->rows.end, parts, rows);
#pragma omp parallel for num_threads((int)parts)
    for (int64_t part = 0; part < parts; part++)
      for (int64_t at = from->offsets[rows[part].begin]; at < from->offsets[rows[part].end]; at++)
        places[part * t->columns + from->indices[at]]++;
    int64_t total = t->offsets[0] = 0;
    for (int64_t column = 0; column < t->columns; t->offsets[++column] = total)
      for (int64_t part = 0; part < parts; part++) {
        int64_t count = places[part * t->columns + column];
        places[part * t->columns + column] = total;
        total += count;
      }
#pragma omp parallel for num_threads((int)parts)
    for (int64_t part = 0; part < parts; part++)
      for (int64_t row = rows[part].begin; row < rows[part].end; row++)
        for (int64_t at = from->offsets[row]; at < from->offsets[row + 1]; at++) {
          int64_t place = places[part * t->columns + from->indices[at]]++;
          t->indices[place] = (int32_t)row;
          t->values[place] = from->values[at];
        }
  }
  free(places);
  free(rows);
  return status;
}

static PyObject *transpose(PyObject *Py_UNUSED(module), PyObject *arguments) {
  transposition t;
  int threads;
  if (!PyArg_ParseTuple(arguments, "O&(LO&O&O&)i", gs_to_ratings, &t.from, &t.columns,
                        gs_to_address, &t.offsets, gs_to_address, &t.indices, gs_to_address,
                        &t.values, &threads))
    return NULL;
  gsyrk_status status;
  GS_WITHOUT_GIL(status, transpose_on(&t, threads ? threads : omp_get_max_threads()));
  return gs_none_or_raise(status, "no memory to transpose the ratings");
}

static PyObject *judge(PyObject *Py_UNUSED(module), PyObject *arguments) {
  gs_als_ratings wanted;
  gsyrk_loss loss;
  const int64_t *lists;
  long long top;
  if (!PyArg_ParseTuple(arguments, "O&iO&L", gs_to_ratings, &wanted, &loss, gs_to_address, &lists,
                        &top))
    return NULL;
  gs_list_figures figures = {0};
  gs_judge_lists(&wanted, NULL, loss, lists, top, &figures);
  return Py_BuildValue("dd", gs_exact_value(&figures.recall) / (double)figures.users,
                       gs_exact_value(&figures.ndcg) / (double)figures.users);
}

PyMethodDef gs_ratings_functions[] = {
    {"transpose", transpose, METH_VARARGS, NULL}, {"judge", judge, METH_VARARGS, NULL}, {0}};
