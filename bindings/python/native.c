/* gsyrk._native: the library's functions, called without the GIL. gsyrk/_native.pyi lists them. */
#include "als.h"
#include "als_arguments.h"
#include "dlpack.h"
#include "fields.h"
#include "rules.h"
#include "signature.h"

static const char CONTEXT[] = "gsyrk_context";

static PyObject *raise_error(gsyrk_status status) {
  return gs_none_or_raise(status, gsyrk_last_error());
}

/* The context is never destroyed, since a CUDA graph may refer to it at any later time. */
static PyObject *create(PyObject *Py_UNUSED(module), PyObject *arguments) {
  gsyrk_config config = {.size = sizeof config};
  if (!PyArg_ParseTuple(arguments, "piii", &config.device, &config.ordinal, &config.threads,
                        &config.kernel))
    return NULL;
  gsyrk_context *context;
  PyThreadState *thread = PyEval_SaveThread();
  gsyrk_status status = gsyrk_create(&config, &context);
  PyEval_RestoreThread(thread);
  return status == GSYRK_OK ? PyCapsule_New(context, CONTEXT, NULL) : raise_error(status);
}

typedef bool filler(PyObject *fields, gs_arguments *);
typedef gsyrk_status operation(gsyrk_context *, const gs_arguments *);

/* A bad index spoils only its own batch, so the means of the others are still wanted. */
static gsyrk_status add_means(gsyrk_context *context, const gs_arguments *a, gsyrk_status so_far) {
  if (!a->mean.mean && !a->mean.count) return so_far;
  if (so_far != GSYRK_OK && so_far != GSYRK_BAD_INDEX) return so_far;
  gsyrk_status status = gsyrk_mean(context, &a->problem, a->mean.mean, a->mean.count);
  return status == GSYRK_OK ? so_far : status;
}

/* Runs the operation and returns its counts. A checked call synchronizes even if it failed, so that
   nothing is left for the next call to report. */
static PyObject *perform(PyObject *given, filler *fill, operation *call) {
  PyObject *capsule, *fields;
  unsigned long long stream;
  int check;
  if (!PyArg_ParseTuple(given, "OKpO!", &capsule, &stream, &check, &PyDict_Type, &fields))
    return NULL;
  gsyrk_context *context = PyCapsule_GetPointer(capsule, CONTEXT);
  gs_arguments arguments;
  if (!context || !fill(fields, &arguments)) return NULL;

  gsyrk_counts counts = {.size = sizeof counts};
  PyThreadState *thread = PyEval_SaveThread();
  gsyrk_set_stream(context, (void *)stream); /* NOLINT(performance-no-int-to-ptr) */
  gsyrk_status status = add_means(context, &arguments, call(context, &arguments));
  gsyrk_status found = check ? gsyrk_synchronize(context, &counts) : GSYRK_OK;
  PyEval_RestoreThread(thread);
  if (found != GSYRK_OK) status = found;
  if (status != GSYRK_OK && (check || status != GSYRK_BAD_INDEX)) return raise_error(status);
  return Py_BuildValue("LLLL", (long long)counts.overflows, (long long)counts.undefined_means,
                       (long long)counts.failed_solves, (long long)counts.nonfinite_solves);
}

static gsyrk_status call_gram(gsyrk_context *context, const gs_arguments *a) {
  return gsyrk_gram(context, &a->problem, a->gram.gram, a->gram.rhs);
}

static gsyrk_status call_solve(gsyrk_context *context, const gs_arguments *a) {
  return gsyrk_solve_into(context, &a->problem, &a->solve);
}

static gsyrk_status call_eigh(gsyrk_context *context, const gs_arguments *a) {
  return gsyrk_eigh(context, &a->problem, &a->eigh);
}

static gsyrk_status call_backward(gsyrk_context *context, const gs_arguments *a) {
  return gs_gram_backward(context, &a->problem, &a->backward);
}

static gsyrk_status call_gemm(gsyrk_context *context, const gs_arguments *a) {
  return gsyrk_gemm(context, &a->product, a->gemm.out);
}

static PyObject *gram(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return perform(arguments, gs_fill_problem, call_gram);
}

static PyObject *solve(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return perform(arguments, gs_fill_problem, call_solve);
}

static PyObject *eigh(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return perform(arguments, gs_fill_problem, call_eigh);
}

static PyObject *backward(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return perform(arguments, gs_fill_problem, call_backward);
}

static PyObject *gemm(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return perform(arguments, gs_fill_product, call_gemm);
}

static PyMethodDef functions[] = {{"layout", gs_dlpack_layout, METH_O, NULL},
                                  {"signature", gs_call_signature, METH_VARARGS, NULL},
                                  {"is_outer_only", gs_python_is_outer_only, METH_VARARGS, NULL},
                                  {"find_asymmetry", gs_python_find_asymmetry, METH_VARARGS, NULL},
                                  {"create", create, METH_VARARGS, NULL},
                                  {"gram", gram, METH_VARARGS, NULL},
                                  {"solve", solve, METH_VARARGS, NULL},
                                  {"eigh", eigh, METH_VARARGS, NULL},
                                  {"backward", backward, METH_VARARGS, NULL},
                                  {"gemm", gemm, METH_VARARGS, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gsyrk._native",
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(bugprone-reserved-identifier) */

PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = PyModule_Create(&definition);
  if (module && (PyModule_AddFunctions(module, gs_trainer_functions) < 0 ||
                 PyModule_AddFunctions(module, gs_server_functions) < 0 ||
                 PyModule_AddFunctions(module, gs_ratings_functions) < 0 ||
                 PyModule_AddIntConstant(module, "MAX_TOP", GSYRK_MAX_TOP) < 0 ||
                 PyModule_AddStringConstant(module, "VERSION", gsyrk_version()) < 0 ||
                 PyModule_AddIntConstant(module, "MAX_GRAM_SIDE", GSYRK_MAX_GRAM_SIDE) < 0 ||
                 PyModule_AddIntConstant(module, "MAX_SOLVE_SIDE", GSYRK_MAX_SOLVE_SIDE) < 0 ||
                 PyModule_AddIntConstant(module, "MAX_EIGH_SIDE", GSYRK_MAX_EIGH_SIDE) < 0 ||
                 PyModule_AddIntConstant(module, "MAX_RESPONSES", GSYRK_MAX_RESPONSES) < 0 ||
                 PyModule_AddIntConstant(module, "MAX_PAGE_BYTES", GSYRK_MAX_PAGE_BYTES) < 0))
    Py_CLEAR(module);
  return module;
}
