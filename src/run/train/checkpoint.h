/* A training job's files: which of them it continues, and the checkpoints that replace them. Each
 * is a whole model, which rank 0 reads or writes. */
#pragma once

#include "io/model/ids.h"
#include "io/model/reader.h"
#include "run/resume/job_output.h"
#include "run/train/state.h"

typedef enum gs_model_file { GS_FINISHED_MODEL, GS_PARTIAL_MODEL, GS_MODEL_FILES } gs_model_file;

typedef struct gs_checkpoints {
  gs_job_output output; /* its names and its lock */
  bool force;
  /* On rank 0, until training begins: the files that are this job's as far as is known, and which
   * others --force is to replace. */
  gs_model_reader files[GS_MODEL_FILES];
  bool replaced[GS_MODEL_FILES];
} gs_checkpoints;

/* Takes the output lock, once the names are set, and opens the files that are there. */
gsyrk_status gs_checkpoints_open(gs_checkpoints *checkpoints, gs_error *error);

/* Refuses a file of another job, or with --force sets it aside. A model with more than `wanted`
 * epochs is another job's. The other arguments are as for gs_model_compare, and only rank 0's are
 * used. */
gsyrk_status gs_checkpoints_compare(gs_checkpoints *checkpoints, json_t *options, json_t *inputs,
                                    int64_t wanted, gs_error *error);

/* Whether the finished model is whole, and needs no more epochs. False except on rank 0. */
bool gs_finished_is_trained(const gs_checkpoints *checkpoints, int64_t wanted);

/* The file to continue, or GS_MODEL_FILES for none: a finished model that is trained, or else the
 * one with the most epochs. Collective. With `check`, a file that needs more epochs must match its
 * checksums. */
gs_model_file gs_checkpoints_choose(gs_checkpoints *checkpoints, int64_t wanted, bool check);

/* Writes the factors of a file into the trainer. */
gsyrk_status gs_checkpoints_restore(gs_checkpoints *checkpoints, gs_model_file file,
                                    gs_als_trainer *trainer, gs_error *error);

/* Removes what --force replaces, once `bytes` are known to fit the disk twice, and closes the
 * files. Sets `has_partial` to whether OUTPUT.partial is still there. */
gsyrk_status gs_checkpoints_begin(gs_checkpoints *checkpoints, int64_t bytes, bool *has_partial,
                                  gs_error *error);

/* Writes a model with the trainer's factors, which is null if the model has no epochs. The finished
 * model also removes the partial one. Only rank 0's `model` and `ids` are used. */
gsyrk_status gs_checkpoint_write(gs_checkpoints *checkpoints, gs_model_file file,
                                 const gs_model *model, const gs_ids ids[GS_SIDES],
                                 gs_als_trainer *trainer, gs_error *error);

/* Closes the files and releases the lock. Call it even after a failure. */
void gs_checkpoints_close(gs_checkpoints *checkpoints);

/* The path of one of the files. */
static inline const char *gs_model_path(const gs_names *names, gs_model_file file) {
  return file == GS_FINISHED_MODEL ? names->finished : names->partial;
}

/* Whether a partial model is of the same job as a finished one, and has no more epochs. */
bool gs_partial_adds_nothing(const gs_model *finished, const gs_model *partial);
