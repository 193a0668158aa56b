/* One side of ALS with seeded arrays, its calls, and the checks of their results. */
#pragma once

#include "check.h"

/* Zero is the plain case. The values between rows of factors are NaN. */
typedef struct als_recipe {
  gsyrk_loss loss;
  int64_t dim;
  int32_t block;          /* dim by default */
  int64_t rows, length;   /* the lengths are random, up to `length`, and some are 0 */
  const int64_t *lengths; /* unless they are given */
  int64_t others;         /* 150 by default */
  int64_t margin;         /* unused values after each row of factors */
  int64_t first_offset;
  call_mode how;
} als_recipe;

/* All is in host memory, with the defaults filled in. Tests may change the arrays. */
typedef struct als_trial {
  gsyrk_als als;
  call_mode how;
  int64_t *offsets;
  int32_t *indices;
  float *ratings, *other_factors, *other_biases, *other_gram;
  float *old_factors, *old_biases; /* the rows before a step */
  double *fit, *penalty;
} als_trial;

als_trial als_trial_make(als_recipe r);
void als_trial_free(als_trial *t);

/* Rows of values from -scale to scale, with NaN between them. */
float *random_rows(rng *random, int64_t rows, int64_t dim, int64_t stride, double scale);

/* Sets `count` rows from `first` on to their old values, and takes a step and the loss for them. */
outcome als_trial_run(als_trial *t, int64_t first, int64_t count);

/* Expects success, and guards that are intact. */
void expect_success(const outcome *result);

/* Expects that a row minimises the loss as gsyrk_als_step describes, and has the right loss. */
void check_als_row(const als_trial *t, int64_t row);

/* Makes the recipe's trial, runs it, and checks all its rows. */
void check_als_recipe(als_recipe wanted);
