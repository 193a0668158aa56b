/* gsyrk als: its options, and the settings that they give. src/run/train runs the job. */
#include "ops/als.h"

#include <inttypes.h>
#include <math.h>

#include "ops/operation.h"
#include "run/ranks/messages.h"

#define FIELD(member) GS_FIELD(gs_als_settings, member)

enum { MAX_EPOCHS = 1000000 };

static const gs_option options[] = {
    {"ratings", GS_READS_INPUT, GS_NAME, "ARRAY",
     .help = "sparse, users by items [ratings, or INPUT's one matrix]",
     .heading = GS_INPUT_HEADING},
    {"init", GS_READS_INPUT, GS_NAME, "MODEL",
     .help = "start from its factors, matched by ids if both have them"},

    {"dim", GS_SETS_RESULT, GS_INTEGER, "D", .default_text = "64", .min = 1,
     .max = GSYRK_MAX_ALS_DIM, .value_to = FIELD(dim),
     .help = "factors in a row; with --init, as in that model", .heading = "Model"},
    {"loss", GS_SETS_RESULT, GS_CHOICE, "implicit|ials|explicit", .default_text = "implicit",
     .value_to = FIELD(loss), .help = "explicit predicts the ratings"},
    {"ridge", GS_SETS_RESULT, GS_NUMBER, "NUMBER", .value_to = FIELD(ridge),
     .help = "lambda: the penalty on the factors [from the data]"},
    {"alpha", GS_SETS_RESULT, GS_NUMBER, "NUMBER", .value_to = FIELD(alpha),
     .help = "weighs ratings, or in ials all pairs [1; 0.1 in ials]"},
    {"bias-ridge", GS_SETS_RESULT, GS_NUMBER, "NUMBER", .value_to = FIELD(bias_ridge),
     .help = "beta: the penalty on explicit's biases [2]"},

    {"epochs", GS_REPEATED, GS_INTEGER, "N", .default_text = "15", .min = 1, .max = MAX_EPOCHS,
     .help = "a larger N continues a finished model", .heading = "Training"},
    {"solver", GS_SETS_RESULT, GS_CHOICE, "auto|exact|block", .default_text = "auto",
     .value_to = FIELD(solver), .help = "block solves for some dimensions at a time"},
    {"holdout", GS_SETS_RESULT, GS_NUMBER, "SHARE", .default_text = "0", .value_to = FIELD(holdout),
     .help = "judge each epoch on this share of the ratings"},
    {"patience", GS_SETS_RESULT, GS_INTEGER, "N", .min = 1, .max = MAX_EPOCHS,
     .value_to = FIELD(patience), .help = "stop after N epochs with no gain, and keep the best"},
    {"seed", GS_SETS_RESULT, GS_INTEGER, "N", .default_text = "0", .max = INT64_MAX,
     .value_to = FIELD(seed), .help = "of the start, and of what is held out"},
    {"checkpoint", GS_THIS_RUN, GS_SECONDS, "SECONDS",
     .help = "between checkpoints [20 times their cost, 2 or more]"},
    {0},
};

const gs_operation gs_als_operation = {
    .name = "als",
    .help = "Train a recommender on a sparse matrix of ratings.",
    .options = {options},
};

static gsyrk_status take_dim_of_init(gs_settings *settings, const gs_factors_input *init,
                                     gs_error *error) {
  gs_value *dim = gs_settings_fill_in(settings, "dim");
  if (dim->given && dim->integer != init->dim)
    return GS_FAIL(error, GSYRK_INVALID,
                   "--dim is %" PRId64 ", but --init %s has %" PRId64
                   " factors in a row; leave out one of the two",
                   dim->integer, gs_shown(init->set.input).text, init->dim);
  dim->integer = init->dim;
  return GSYRK_OK;
}

gsyrk_status gs_als_settings_of(gs_settings *settings, const gs_factors_input *init,
                                gs_als_settings *als, gs_error *error) {
  if (init->set.input) GS_TRY(take_dim_of_init(settings, init, error));
  *als = (gs_als_settings){0};
  gs_settings_store(settings, als);
  if (!gs_setting(settings, "ridge")->given) als->ridge = NAN;
  if (!gs_setting(settings, "alpha")->given) als->alpha = NAN;
  if (!gs_setting(settings, "bias-ridge")->given) als->bias_ridge = NAN;
  const char *unused = als->loss == GSYRK_LOSS_EXPLICIT ? "alpha" : "bias-ridge";
  if (gs_setting(settings, unused)->given)
    gs_say(GS_WARNING, "--%s has no effect with --loss %s", unused,
           gs_setting(settings, "loss")->text);
  return gs_als_settings_check(als, error);
}
