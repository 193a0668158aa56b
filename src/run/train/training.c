/* The steps of a training job: lock the output, read the ratings, open the trainer, continue a
 * checkpoint, and train, with checkpoints in between. */
#include "run/train/training.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "als/figures.h"
#include "io/array/threads.h"
#include "run/ranks/clock.h"
#include "run/ranks/messages.h"
#include "run/ranks/signals.h"
#include "run/resume/file_blocks.h"
#include "run/train/checkpoint.h"
#include "run/train/memory.h"

/* By default a checkpoint comes after 20 times as long as the last one took, so that they cost a
 * twentieth of the time. Before the first, the disk is taken to be this fast. */
#define TRAINING_PER_CHECKPOINT 20
#define LEAST_CHECKPOINT_SECONDS 2.0
#define ASSUMED_BYTES_PER_SECOND 1e9

typedef struct training {
  gs_resources *resources;
  gs_training_inputs *inputs;
  const gs_training_options *options;
  gs_training_report *report;
  gs_checkpoints files;
  json_t *recorded_options;
  gs_all_gather all_gather;
  gs_als_trainer *trainer;
  gs_model_file continued;
  int64_t saved_epochs; /* in a file that the same command would continue */
  double checkpoint_due, step_began;
} training;

/* Adds the time since the previous step ended to this one's, and returns it. */
static double end_step(training *run, gs_training_step step) {
  double seconds = gs_now() - run->step_began;
  run->report->steps[step] += seconds;
  run->step_began += seconds;
  return seconds;
}

static gsyrk_status check_names(const training *run, gs_error *error) {
  const gs_names *names = &run->files.output.names;
  if (names->matlab)
    return GS_FAIL(error, GSYRK_INVALID,
                   "-o %s: a model is not a MATLAB file; name it .h5, which h5read reads",
                   gs_shown(run->options->output).text);
  const char *const paths[] = {names->finished, names->partial, names->draft, names->lock};
  for (size_t p = 0; p < sizeof paths / sizeof *paths && gs_world.rank == 0; p++)
    GS_TRY(gs_training_inputs_check_output(run->inputs, paths[p], error));
  return GSYRK_OK;
}

/* Compares the files with all that is known of the job so far, so that another job's is refused
 * early. */
static gsyrk_status compare_with_files(training *run, const gs_als_settings *settings,
                                       gs_error *error) {
  gs_options_set_numbers(run->recorded_options, settings);
  return gs_checkpoints_compare(&run->files, run->recorded_options, run->inputs->record,
                                run->options->epochs, error);
}

static gsyrk_status read_inputs(training *run, gs_error *error) {
  const gs_als_settings *settings = &run->options->settings;
  gs_placement *placement = &run->resources->placement;
  GS_TRY(compare_with_files(run, settings, error));
  GS_TRY(gs_check_memory_early(placement, settings, run->inputs->ratings.counts, error));
  end_step(run, GS_TRAINING_START);
  gs_set_read_threads(placement->config.threads - (placement->config.threads > 4));
  GS_TRY(gs_training_inputs_read(run->inputs, settings, error));
  end_step(run, GS_TRAINING_READ);
  return compare_with_files(run, settings, error);
}

/* The state of the file that gs_checkpoints_choose gave, on every rank. */
static gs_training_state state_in(const training *run, gs_model_file file) {
  gs_training_state state = {0};
  if (gs_world.rank == 0 && file != GS_MODEL_FILES)
    state = gs_state_of(&run->files.files[file].model);
  gs_broadcast(&state, sizeof state, MPI_COMM_WORLD);
  return state;
}

/* When should_stop abandons an epoch. It is infinite during a run's first, so that every run
 * advances. The callback's own state is the all-gather's. */
static double deadline;

static bool should_stop(void *state) {
  (void)state;
  return gs_stop_was_requested() || gs_now() >= deadline;
}

static gs_als_ratings share_of(const training *run, gs_als_side side) {
  const gs_rating_rows *rows = &run->inputs->shares.rows[side];
  return (gs_als_ratings){
      {rows->first, rows->first + rows->count}, rows->offsets, rows->columns, rows->values};
}

static gsyrk_status open_trainer(training *run, gs_error *error) {
  gs_placement *placement = &run->resources->placement;
  gs_als_job job = {.settings = run->options->settings};
  for (gs_als_side side = 0; side < GS_SIDES; side++) {
    job.rows[side] = run->inputs->ratings.counts[side];
    job.share[side] = share_of(run, side);
  }
  GS_TRY(gs_check_memory(placement, &job.settings, job.rows, &job.memory, error));
  GS_TRY(gs_all_gather_open(run->resources, &run->all_gather, &job.team, error));
  end_step(run, GS_TRAINING_PLACE);
  job.config = placement->config;
  job.team.should_stop = should_stop;
  job.settings.block =
      state_in(run, gs_checkpoints_choose(&run->files, run->options->epochs, false)).block;
  deadline = INFINITY;
  gsyrk_status status = gs_agree(gs_als_open(&job, &run->trainer, error), error);
  GS_TRY(status == GSYRK_NO_MEMORY && placement->device ? GSYRK_INVALID : status); /* too small */
  run->report->setup = *gs_als_setup_of(run->trainer);
  if (gs_allreduce_max(run->report->setup.streams))
    gs_say(GS_NOTE, "the GPU's memory cannot hold the ratings beside the factors, so they are "
                    "streamed from the host in each half step");
  end_step(run, GS_TRAINING_UPLOAD);
  return compare_with_files(run, &run->report->setup.settings, error);
}

static gsyrk_status allocate_figures(training *run, gs_error *error) {
  gs_training_report *report = run->report;
  const gs_als_settings *settings = &report->setup.settings;
  bool has_biases = settings->loss == GSYRK_LOSS_EXPLICIT, holds_out = settings->holdout > 0;
  report->model.mean = has_biases ? report->setup.facts.mean : NAN;
  for (gs_figure f = 0; f < GS_FIGURES; f++) {
    if (f != GS_LOSS && !(holds_out && (f == GS_RMSE) == has_biases)) continue;
    report->model.figures[f] = gs_allocate_all(run->options->epochs, sizeof(double), error);
    if (!report->model.figures[f]) return GSYRK_NO_MEMORY;
  }
  report->epoch_seconds = gs_allocate_all(run->options->epochs, sizeof(double), error);
  return report->epoch_seconds ? GSYRK_OK : GSYRK_NO_MEMORY;
}

static gsyrk_status find_popularity(training *run, gs_error *error) {
  const int64_t *rows = run->inputs->ratings.counts;
  double *shares = gs_allocate_all(rows[GS_ITEMS], sizeof *shares, error);
  run->report->model.popularity = shares;
  if (!shares) return GSYRK_NO_MEMORY;
  gs_als_ratings own = share_of(run, GS_ITEMS);
  gs_find_popularity(&own, run->options->settings.loss, rows[GS_USERS], shares + own.rows.begin);
  gs_allreduce(shares, rows[GS_ITEMS], MPI_DOUBLE, MPI_SUM);
  return GSYRK_OK;
}

static void set_progress(gs_training_report *report, const gs_als_progress *progress) {
  report->state.progress = *progress;
  report->model.epochs = progress->epochs;
  report->model.epoch = report->setup.settings.patience ? progress->best_epoch : progress->epochs;
}

/* Takes over the epochs of a file, apart from its factors. */
static void adopt(training *run, gs_model_file file) {
  gs_training_report *report = run->report;
  run->continued = file;
  report->state = state_in(run, file);
  report->state.wanted = run->options->epochs;
  report->state.block = report->setup.settings.block;
  set_progress(report, &report->state.progress);
  run->saved_epochs = report->model.epochs;
  for (gs_figure f = 0; f < GS_FIGURES && file != GS_MODEL_FILES; f++) {
    const double *stored = run->files.files[file].model.figures[f];
    if (stored && report->model.figures[f])
      memcpy(report->model.figures[f], stored, (size_t)report->model.epochs * sizeof *stored);
  }
}

static gsyrk_status restore(training *run, gs_model_file file, gs_error *error) {
  if (file == GS_MODEL_FILES) return gs_training_inputs_start(run->inputs, run->trainer, error);
  gs_say(GS_NOTE, "continuing %s, which has %" PRId64 " of %" PRId64 " epochs",
         gs_shown(gs_model_path(&run->files.output.names, file)).text, run->saved_epochs,
         run->options->epochs);
  gs_als_resume(run->trainer, &run->report->state.progress);
  return gs_checkpoints_restore(&run->files, file, run->trainer, error);
}

static void schedule_checkpoint(training *run, double cost) {
  double pause = run->options->checkpoint_seconds;
  if (isnan(pause)) pause = fmax(TRAINING_PER_CHECKPOINT * cost, LEAST_CHECKPOINT_SECONDS);
  run->checkpoint_due = gs_now() + pause;
}

/* Without `factors`, the file records only the job, as one that has no epochs. */
static gsyrk_status save(training *run, gs_model_file file, bool factors, gs_error *error) {
  gs_model model = run->report->model;
  gs_training_state state = run->report->state;
  if (!factors) {
    model.epochs = model.epoch = 0;
    state = (gs_training_state){.wanted = state.wanted, .block = state.block};
  }
  char *texts[] = {json_dumps(run->recorded_options, 0), json_dumps(run->inputs->record, 0),
                   gs_state_text(&state)};
  model.record = run->options->record;
  model.record.options = texts[0];
  model.record.inputs = texts[1];
  model.state = texts[2];
  bool complete = gs_world.rank > 0 || (texts[0] && texts[1] && texts[2]);
  gsyrk_status status =
      gs_agree(complete ? GSYRK_OK : GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory"), error);
  if (status == GSYRK_OK)
    status = gs_checkpoint_write(&run->files, file, &model, run->inputs->ids,
                                 factors ? run->trainer : NULL, error);
  for (size_t t = 0; t < sizeof texts / sizeof *texts; t++) free(texts[t]);
  double seconds = end_step(run, GS_TRAINING_WRITE);
  if (status != GSYRK_OK || !factors) return status;
  run->saved_epochs = model.epochs;
  run->report->checkpoints++;
  schedule_checkpoint(run, seconds);
  return GSYRK_OK;
}

static gsyrk_status save_new_epochs(training *run, gs_error *error) {
  if (run->report->model.epochs == run->saved_epochs) return GSYRK_OK;
  return save(run, GS_PARTIAL_MODEL, true, error);
}

static void record_epoch(training *run, const gs_als_report *epoch, double seconds) {
  gs_training_report *report = run->report;
  const double figures[GS_FIGURES] = {epoch->loss, epoch->recall, epoch->ndcg, epoch->rmse};
  for (gs_figure f = 0; f < GS_FIGURES; f++)
    if (report->model.figures[f]) report->model.figures[f][report->model.epochs] = figures[f];
  set_progress(report, gs_als_progress_of(run->trainer));
  report->epoch_seconds[report->computed++] = seconds;
  gs_state_add_device(&report->state, gs_device_tag_of(&run->resources->placement).text);
  if (gs_world.rank == 0) run->options->show_epoch(report);
}

/* `error` has the trainer's message and remedy. */
static gsyrk_status keep_last_good_epoch(training *run, gs_error *error) {
  int64_t good = run->report->model.epochs;
  gs_error cause;
  if (save_new_epochs(run, &cause) != GSYRK_OK)
    return GS_FAIL(error, GSYRK_FAILED, "%s. Also, %s", error->text, cause.text);
  const gs_names *names = &run->files.output.names;
  if (good == 0) {
    /* The file holds no work, and would stand in the way of a job that follows the remedy. */
    if (gs_world.rank == 0) gs_remove(names->partial, &cause);
    return GSYRK_FAILED;
  }
  bool is_in_partial = run->report->checkpoints > 0 || run->continued == GS_PARTIAL_MODEL;
  return GS_FAIL(error, GSYRK_FAILED,
                 "%s. %s keeps the model after epoch %" PRId64
                 ", and with another output, --init starts from it",
                 error->text, gs_shown(is_in_partial ? names->partial : names->finished).text,
                 good);
}

static gsyrk_status train_epochs(training *run, gs_error *error) {
  const gs_training_options *options = run->options;
  while (run->report->model.epochs < options->epochs && !gs_als_is_out_of_patience(run->trainer)) {
    if (run->report->computed > 0 || options->time_limit == 0) deadline = options->time_limit;
    if (gs_allreduce_max(should_stop(NULL))) return GS_STOPPED;
    if (gs_allreduce_max(gs_world.rank == 0 && gs_now() >= run->checkpoint_due))
      GS_TRY(save_new_epochs(run, error));
    gs_als_report epoch = {0};
    GS_TRY(gs_agree(gs_als_epoch(run->trainer, &epoch, error), error));
    double seconds = end_step(run, GS_TRAINING_EPOCHS);
    if (epoch.outcome == GS_EPOCH_STOPPED) return GS_STOPPED;
    if (epoch.outcome == GS_EPOCH_UNSOLVED) return keep_last_good_epoch(run, error);
    record_epoch(run, &epoch, seconds);
  }
  return GSYRK_OK;
}

static gsyrk_status train_and_save(training *run, gs_error *error) {
  int64_t bytes = gs_model_bytes(&run->report->setup.settings, run->inputs->ratings.counts);
  bool has_partial = false;
  GS_TRY(gs_checkpoints_begin(&run->files, bytes, &has_partial, error));
  /* From now on, status can say how to continue the job. */
  if (!has_partial) GS_TRY(save(run, GS_PARTIAL_MODEL, false, error));
  schedule_checkpoint(run, (double)bytes / ASSUMED_BYTES_PER_SECOND);
  gsyrk_status status = train_epochs(run, error);
  if (status == GSYRK_OK) return save(run, GS_FINISHED_MODEL, true, error);
  if (status == GS_STOPPED) GS_TRY(save_new_epochs(run, error));
  return status;
}

/* Whether the finished model needs no more epochs. Collective. */
static bool is_finished(training *run) {
  if (!gs_allreduce_max(gs_finished_is_trained(&run->files, run->options->epochs))) return false;
  const gs_model_reader *files = run->files.files;
  gs_say(GS_NOTE, "the factors in %s were not read again; `gsyrk verify` checks them for damage",
         gs_shown(run->files.output.names.finished).text);
  if (gs_partial_adds_nothing(&files[GS_FINISHED_MODEL].model, &files[GS_PARTIAL_MODEL].model))
    gs_remove(run->files.output.names.partial, &(gs_error){0});
  return true;
}

static gsyrk_status run_steps(training *run, gs_error *error) {
  GS_TRY(gs_job_output_name(&run->files.output, run->options->output, error));
  GS_TRY(gs_agree(check_names(run, error), error));
  GS_TRY(gs_checkpoints_open(&run->files, error));
  GS_TRY(read_inputs(run, error));
  GS_TRY(open_trainer(run, error));
  GS_TRY(allocate_figures(run, error));
  GS_TRY(find_popularity(run, error));
  gs_model_file file = gs_checkpoints_choose(&run->files, run->options->epochs, true);
  adopt(run, file);
  if (is_finished(run)) return GSYRK_OK;
  GS_TRY(restore(run, file, error));
  end_step(run, GS_TRAINING_RESTORE);
  gsyrk_status status = train_and_save(run, error);
  /* GSYRK_INVALID would promise that nothing was written, so every failure becomes GSYRK_FAILED. */
  return status == GSYRK_OK || status == GS_STOPPED ? status : GSYRK_FAILED;
}

static void gather_reports(const training *run, gs_training_report *report) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  const gs_traffic *traffic = &run->all_gather.traffic;
  gs_rank_report mine = {.device_bytes = report->setup.device_bytes,
                         .host_bytes = usage.ru_maxrss * 1024,
                         .streamed = report->setup.streams,
                         .compute_seconds = report->steps[GS_TRAINING_EPOCHS] -
                                            traffic->waiting_seconds - traffic->gathering_seconds,
                         .traffic = *traffic};
  for (gs_als_side side = 0; side < GS_SIDES; side++) {
    const gs_rating_rows *rows = &run->inputs->shares.rows[side];
    mine.rows[side] = rows->count;
    mine.ratings[side] = rows->offsets ? gs_rating_count(rows) : 0;
  }
  report->all_gather = gs_all_gather_name(&run->all_gather);
  report->ranks = gs_allocate_all(gs_world.ranks, sizeof mine, &(gs_error){0});
  if (report->ranks)
    MPI_Gather(&mine, sizeof mine, MPI_BYTE, report->ranks, sizeof mine, MPI_BYTE, 0,
               MPI_COMM_WORLD);
}

gsyrk_status gs_train(gs_resources *resources, gs_training_inputs *inputs,
                      const gs_training_options *options, gs_training_report *report,
                      gs_error *error) {
  *report = (gs_training_report){.state.wanted = options->epochs};
  training run = {.resources = resources,
                  .inputs = inputs,
                  .options = options,
                  .report = report,
                  .files.force = options->force,
                  .recorded_options = json_loads(options->record.options, 0, NULL)};
  gsyrk_status status = run_steps(&run, error);
  gs_checkpoints_close(&run.files);
  gather_reports(&run, report);
  gs_all_gather_close(&run.all_gather);
  gs_als_close(run.trainer);
  json_decref(run.recorded_options);
  return status;
}

void gs_training_report_free(gs_training_report *report) {
  for (gs_figure f = 0; f < GS_FIGURES; f++) free(report->model.figures[f]);
  free(report->model.popularity);
  free(report->epoch_seconds);
  free(report->ranks);
}
