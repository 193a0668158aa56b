/* gsyrk._native: the library's functions, called without the GIL. gsyrk/_native.pyi lists them. */
#include "als.h"
#include "als_arguments.h"
#include "dlpack.h"
#include "functions.h"
#include "rules.h"
#include "signature.h"
#include "xla_handler.h"

static const char CONTEXT[] = "gsyrk_context";

static PyObject *raise_error(gsyrk_status status) {
  return gs_none_or_raise(status, gsyrk_last_error());
}

/* The context is never destroyed, since a CUDA graph may refer to it at any later time. */
static PyObject *create(PyObject *Py_UNUSED(module), PyObject *arguments) {
  gsyrk_config config = {.size = sizeof config};
  if (!PyArg_ParseTuple(arguments, "piiiL", &config.device, &config.ordinal, &config.threads,
                        &config.kernel, &config.solve_scratch))
    return NULL;
  gsyrk_context *context;
  PyThreadState *thread = PyEval_SaveThread();
  gsyrk_status status = gsyrk_create(&config, &context);
  PyEval_RestoreThread(thread);
  return status == GSYRK_OK ? PyCapsule_New(context, CONTEXT, NULL) : raise_error(status);
}

/* Runs a function and returns its counts. */
static PyObject *perform(PyObject *given, const gs_function *function) {
  PyObject *capsule, *fields;
  unsigned long long stream;
  int check;
  if (!PyArg_ParseTuple(given, "OKpO!", &capsule, &stream, &check, &PyDict_Type, &fields))
    return NULL;
  gsyrk_context *context = PyCapsule_GetPointer(capsule, CONTEXT);
  gs_arguments arguments;
  if (!context || !gs_fill(function->fields, fields, &arguments)) return NULL;

  gsyrk_counts counts = {.size = sizeof counts};
  gsyrk_set_stream(context, (void *)stream); /* NOLINT(performance-no-int-to-ptr) */
  gsyrk_status status;
  GS_WITHOUT_GIL(status, gs_function_run(function, context, &arguments, check ? &counts : NULL));
  if (status != GSYRK_OK) return raise_error(status);
  return Py_BuildValue("LLLL", (long long)counts.overflows, (long long)counts.undefined_means,
                       (long long)counts.failed_solves, (long long)counts.nonfinite_solves);
}

static PyObject *gram(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return perform(arguments, &gs_functions[GS_CALL_GRAM]);
}

static PyObject *solve(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return perform(arguments, &gs_functions[GS_CALL_SOLVE]);
}

static PyObject *eigh(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return perform(arguments, &gs_functions[GS_CALL_EIGH]);
}

static PyObject *backward(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return perform(arguments, &gs_functions[GS_CALL_BACKWARD]);
}

static PyObject *gemm(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return perform(arguments, &gs_functions[GS_CALL_GEMM]);
}

static PyMethodDef functions[] = {{"layout", gs_dlpack_layout, METH_O, NULL},
                                  {"signature", gs_call_signature, METH_VARARGS, NULL},
                                  {"is_outer_only", gs_python_is_outer_only, METH_VARARGS, NULL},
                                  {"find_asymmetry", gs_python_find_asymmetry, METH_VARARGS, NULL},
                                  {"xla_handlers", gs_xla_handlers, METH_NOARGS, NULL},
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
