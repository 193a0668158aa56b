/* Runs a training job into a model file: it starts one, or continues the one that is there. */
#pragma once

#include "run/train/all_gather.h"
#include "run/train/inputs.h"
#include "run/train/state.h"

/* The steps of a run. All but the last two follow one another. */
typedef enum gs_training_step {
  GS_TRAINING_START, /* of the process and of MPI, and opening the inputs */
  GS_TRAINING_READ,  /* with regrouping and exchanging the ratings */
  GS_TRAINING_PLACE, /* mostly the wait for the GPU's driver, and NCCL's start */
  GS_TRAINING_UPLOAD,
  GS_TRAINING_RESTORE, /* from a checkpoint or from --init */
  GS_TRAINING_EPOCHS,
  GS_TRAINING_WRITE,
  GS_TRAINING_STEPS
} gs_training_step;

/* One rank's part in a run. */
typedef struct gs_rank_report {
  int64_t rows[GS_SIDES], ratings[GS_SIDES];
  int64_t device_bytes, host_bytes; /* the most that it has used */
  bool streamed;
  double compute_seconds;
  gs_traffic traffic;
} gs_rank_report;

/* What a run has done so far. The model's figures and `ranks` are set only on rank 0. */
typedef struct gs_training_report {
  gs_als_setup setup; /* all zero if the run was stopped before it had one */
  gs_model model;     /* its epochs and figures */
  gs_training_state state;
  int64_t computed;       /* epochs, by this run */
  double *epoch_seconds;  /* [computed] */
  int64_t checkpoints;    /* the models with factors that this run wrote */
  const char *all_gather; /* as gs_all_gather_name gives it */
  double steps[GS_TRAINING_STEPS];
  gs_rank_report *ranks;
} gs_training_report;

typedef struct gs_training_options {
  const char *output;
  gs_record record; /* without its inputs, and the defaults that follow from them */
  gs_als_settings settings;
  int64_t epochs;
  double checkpoint_seconds; /* between checkpoints; NaN paces them by their cost */
  double time_limit;         /* INFINITY for none */
  bool force;                /* replace an output that belongs to another job */
  void (*show_epoch)(const gs_training_report *report); /* called on rank 0 after each */
} gs_training_options;

/* Trains the epochs that the output lacks, and gives it its final name. Returns GS_STOPPED if the
 * same command has more to do. GSYRK_INVALID and GSYRK_NO_DEVICE mean that nothing was written.
 * Free the report even after a failure. */
gsyrk_status gs_train(gs_resources *resources, gs_training_inputs *inputs,
                      const gs_training_options *options, gs_training_report *report,
                      gs_error *error);

void gs_training_report_free(gs_training_report *report);
