/* gsyrk als: opens the inputs, trains, and reports. */
#include "ops/als.h"

#include <inttypes.h>
#include <math.h>

#include "cli/als_dry_run.h"
#include "cli/console.h"
#include "cli/handlers.h"
#include "cli/model_report.h"
#include "cli/parse.h"
#include "cli/record.h"
#include "run/ranks/clock.h"
#include "run/train/training.h"

static json_t *numbers_of(const gs_als_settings *settings) {
  json_t *numbers =
      json_pack("{sI sI}", "dim", (json_int_t)settings->dim, "block", (json_int_t)settings->block);
  gs_options_set_numbers(numbers, settings);
  return numbers;
}

static void show_settings(const gs_als_setup *setup) {
  const gs_als_settings *s = &setup->settings;
  bool has_biases = s->loss == GSYRK_LOSS_EXPLICIT;
  gs_print_summary("trained on %" PRId64 " ratings, with %" PRId64 " held out: --dim %" PRId64
                   " --ridge %g --%s %g",
                   setup->facts.ratings, setup->facts.held_out, s->dim, s->ridge,
                   has_biases ? "bias-ridge" : "alpha", has_biases ? s->bias_ridge : s->alpha);
}

static void show_epoch(const gs_training_report *report) {
  int64_t epoch = report->model.epochs;
  gs_print_summary("epoch %" PRId64 " of %" PRId64 ": %s, %.3g s", epoch, report->state.wanted,
                   gs_figures_text(&report->model, epoch).text,
                   report->epoch_seconds[report->computed - 1]);
}

static json_t *report_ranks(const gs_rank_report *ranks) {
  json_t *shares = json_array();
  for (const gs_rank_report *r = ranks; ranks && r < ranks + gs_world.ranks; r++)
    json_array_append_new(
        shares,
        json_pack("{sI sI sI sI sb sI sI sf sf sf sI sI}", "users", (json_int_t)r->rows[GS_USERS],
                  "items", (json_int_t)r->rows[GS_ITEMS], "user_ratings",
                  (json_int_t)r->ratings[GS_USERS], "item_ratings",
                  (json_int_t)r->ratings[GS_ITEMS], "streamed", r->streamed, "device_bytes",
                  (json_int_t)r->device_bytes, "host_bytes", (json_int_t)r->host_bytes, "compute",
                  r->compute_seconds, "wait", r->traffic.waiting_seconds, "gather",
                  r->traffic.gathering_seconds, "bytes_sent", (json_int_t)r->traffic.bytes_sent,
                  "bytes_received", (json_int_t)r->traffic.bytes_received));
  return shares;
}

static void report_as_json(const gs_training_report *report, bool on_gpu, bool finished) {
  static const char *const step_names[GS_TRAINING_STEPS] = {"start",   "read",  "place", "upload",
                                                            "restore", "train", "write"};
  const gs_als_facts *facts = &report->setup.facts;
  gs_report_model(&report->model, &report->state, finished);
  if (report->setup.settings.dim)
    gs_report_fields(json_pack("{sI sI sI sI so}", "users", (json_int_t)facts->rows[GS_USERS],
                               "items", (json_int_t)facts->rows[GS_ITEMS], "ratings",
                               (json_int_t)facts->ratings, "held_out", (json_int_t)facts->held_out,
                               "settings", numbers_of(&report->setup.settings)));
  json_t *steps = json_object();
  for (gs_training_step s = 0; s < GS_TRAINING_STEPS; s++)
    json_object_set_new(steps, step_names[s], json_real(report->steps[s]));
  gs_report_fields(json_pack(
      "{sI sI si si ss ss so s{sf so} so}", "computed", (json_int_t)report->computed, "checkpoints",
      (json_int_t)report->checkpoints, "ranks", gs_world.ranks, "nodes", gs_world.nodes, "device",
      on_gpu ? "cuda" : "cpu", "broadcast", report->all_gather, "steps", steps, "seconds", "total",
      gs_now(), "epochs", gs_json_numbers(report->epoch_seconds, report->computed), "shares",
      report_ranks(report->ranks)));
}

static void print_summary(const gs_training_report *report, const char *output, bool finished) {
  const gs_model *model = &report->model;
  const double *steps = report->steps;
  if (report->computed > 0) {
    show_settings(&report->setup);
    gs_print_summary("%" PRId64 " epoch%s in %.2f s on %d rank%s: read %.2f s, train %.2f s, write "
                     "%.2f s; all-gather: %s",
                     report->computed, report->computed == 1 ? "" : "s", gs_now(), gs_world.ranks,
                     gs_world.ranks == 1 ? "" : "s", steps[GS_TRAINING_READ],
                     steps[GS_TRAINING_EPOCHS], steps[GS_TRAINING_WRITE], report->all_gather);
  }
  if (finished && model->epoch < model->epochs)
    gs_print_summary("--patience keeps epoch %" PRId64 " of %" PRId64 ": %s", model->epoch,
                     model->epochs, gs_figures_text(model, model->epoch).text);
  if (finished)
    gs_print_summary("%s is finished%s: %s", gs_shown(output).text,
                     report->computed ? "" : ", with nothing to compute",
                     gs_factors_text(report->setup.facts.rows, report->setup.settings.dim).text);
  else if (model->epochs > 0)
    gs_print_summary("stopped with %" PRId64 " of %" PRId64
                     " epochs done; the same command continues",
                     model->epochs, report->state.wanted);
  else
    gs_print_summary("stopped before any epoch was trained; the same command continues");
}

static gsyrk_status train_and_report(gs_resources *resources, gs_training_inputs *inputs,
                                     const gs_training_options *options, gs_error *error) {
  gs_training_report report;
  gsyrk_status status = gs_train(resources, inputs, options, &report, error);
  if (status == GSYRK_OK || status == GS_STOPPED) {
    report_as_json(&report, resources->placement.config.device == GSYRK_CUDA, status == GSYRK_OK);
    print_summary(&report, options->output, status == GSYRK_OK);
  }
  gs_training_report_free(&report);
  return status;
}

static double number_or(const gs_settings *settings, const char *name, double absent) {
  const gs_value *value = gs_setting(settings, name);
  return value->given ? value->number : absent;
}

static gsyrk_status run_job(gs_settings *settings, gs_resources *resources,
                            gs_training_inputs *inputs, gs_error *error) {
  gs_training_options options = {.output = gs_setting(settings, "output")->text,
                                 .epochs = gs_setting(settings, "epochs")->integer,
                                 .checkpoint_seconds = number_or(settings, "checkpoint", NAN),
                                 .time_limit = number_or(settings, "time-limit", INFINITY),
                                 .force = gs_setting(settings, "force")->given,
                                 .show_epoch = show_epoch};
  GS_TRY(gs_als_settings_of(settings, &inputs->init, &options.settings, error));
  const gs_value *ranks = gs_setting(settings, "ranks");
  if (gs_setting(settings, "dry-run")->given)
    return gs_als_dry_run(&inputs->ratings, &options.settings, options.epochs,
                          ranks->given ? ranks->integer : gs_world.ranks, error);
  if (!options.output) return GS_FAIL(error, GSYRK_INVALID, "als needs -o OUTPUT");
  gsyrk_status status = gs_agree(gs_record_make(settings, &options.record, error), error);
  options.record.arithmetic = "f32";
  if (status == GSYRK_OK) status = train_and_report(resources, inputs, &options, error);
  gs_record_free(&options.record);
  return status;
}

gsyrk_status gs_als_command(gs_settings *settings, gs_error *error) {
  gs_device_request request = gs_device_request_of(settings);
  if (gs_setting(settings, "dry-run")->given) request.device = GS_CPU_ONLY;
  gs_resources resources;
  gs_resources_open(&request, &resources);
  gs_training_inputs inputs;
  gsyrk_status status =
      gs_training_inputs_open(settings->file, gs_setting(settings, "ratings")->text,
                              gs_setting(settings, "init")->text, &inputs, error);
  if (status == GSYRK_OK) status = run_job(settings, &resources, &inputs, error);
  gs_training_inputs_close(&inputs);
  gs_resources_close(&resources);
  return status;
}
