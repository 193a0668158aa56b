/* The trainer, on one rank. Python holds it as an address, and closes it. */
#include "als.h"
#include "als/trainer.h"
#include "als_arguments.h"

static PyObject *check(PyObject *Py_UNUSED(module), PyObject *tuple) {
  gs_als_settings settings;
  gs_error error;
  if (!gs_to_settings(tuple, &settings)) return NULL;
  return gs_none_or_raise(gs_als_settings_check(&settings, &error), error.text);
}

/* Another thread sets the flag. */
static bool should_stop(void *flag) { return __atomic_load_n((bool *)flag, __ATOMIC_RELAXED); }

static PyObject *open_trainer(PyObject *Py_UNUSED(module), PyObject *arguments) {
  gs_als_job job = {.team = {.ranks = 1, .should_stop = should_stop}};
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&LO&", gs_to_settings, &job.settings, gs_to_config,
                        &job.config, gs_to_ratings, &job.share[GS_USERS], gs_to_ratings,
                        &job.share[GS_ITEMS], &job.memory, gs_to_address, &job.team.state))
    return NULL;
  for (int side = 0; side < GS_SIDES; side++) job.rows[side] = job.share[side].rows.end;
  gs_als_trainer *trainer;
  gs_error error;
  gsyrk_status status;
  GS_WITHOUT_GIL(status, gs_als_open(&job, &trainer, &error));
  if (status != GSYRK_OK) return gs_none_or_raise(status, error.text);
  const gs_als_setup *setup = gs_als_setup_of(trainer);
  const gs_als_settings *s = &setup->settings;
  return Py_BuildValue("Ndddd", PyLong_FromVoidPtr(trainer), s->alpha, s->ridge, s->bias_ridge,
                       setup->facts.mean);
}

static PyObject *close_trainer(PyObject *Py_UNUSED(module), PyObject *address) {
  gs_als_trainer *trainer;
  if (!gs_to_address(address, &trainer)) return NULL;
  gs_als_close(trainer);
  Py_RETURN_NONE;
}

static PyObject *epoch(PyObject *Py_UNUSED(module), PyObject *address) {
  gs_als_trainer *trainer;
  if (!gs_to_address(address, &trainer)) return NULL;
  gs_als_report report;
  gs_error error;
  gsyrk_status status;
  GS_WITHOUT_GIL(status, gs_als_epoch(trainer, &report, &error));
  if (status != GSYRK_OK) return gs_none_or_raise(status, error.text);
  if (report.outcome == GS_EPOCH_STOPPED) Py_RETURN_NONE;
  if (report.outcome == GS_EPOCH_UNSOLVED)
    return PyErr_Format(PyExc_ArithmeticError, "%s", error.text);
  return Py_BuildValue("ddddLN", report.loss, report.recall, report.ndcg, report.rmse,
                       (long long)gs_als_progress_of(trainer)->best_epoch,
                       PyBool_FromLong(gs_als_is_out_of_patience(trainer)));
}

static PyObject *transfer(PyObject *Py_UNUSED(module), PyObject *arguments) {
  gs_als_trainer *trainer;
  int writes, best, side, biases;
  float *values;
  if (!PyArg_ParseTuple(arguments, "O&ppipO&", gs_to_address, &trainer, &writes, &best, &side,
                        &biases, gs_to_address, &values))
    return NULL;
  gs_als_array array = {best ? GS_BEST : GS_LATEST, side, biases};
  gs_als_range rows = {0, gs_als_setup_of(trainer)->facts.rows[side]};
  gs_error error;
  gsyrk_status status;
  GS_WITHOUT_GIL(status, writes ? gs_als_write(trainer, array, rows, values, &error)
                                : gs_als_read(trainer, array, rows, values, &error));
  return gs_none_or_raise(status, error.text);
}

PyMethodDef gs_trainer_functions[] = {{"check_settings", check, METH_O, NULL},
                                      {"open_trainer", open_trainer, METH_VARARGS, NULL},
                                      {"close_trainer", close_trainer, METH_O, NULL},
                                      {"epoch", epoch, METH_O, NULL},
                                      {"transfer", transfer, METH_VARARGS, NULL},
                                      {0}};
