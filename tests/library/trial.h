/* A recipe describes a problem in a few fields. A trial is that problem with seeded arrays. */
#pragma once

#include "target.h"

typedef enum list_kind { FIXED, RAGGED, RAGGED_UNSTATED } list_kind;
typedef enum sign_kind { ABSENT, POSITIVE, SIGNED } sign_kind;
typedef enum term_kind { NO_TERM, ONE_FOR_ALL, ONE_EACH } term_kind;

/* Zero is the plain case. Whatever the library must not use is NaN, or an index out of range. */
typedef struct recipe {
  uint64_t seed;
  bool solves;
  request asks;
  gsyrk_form form;
  gsyrk_type source_type, out_type;
  int64_t dim, batches, length;

  int64_t vectors; /* 200 by default */
  int64_t margin;  /* unused values after each vector and each centre */
  bool positive;   /* values from 0.5 to 1, not from -1 to 1 */
  double origin;   /* added to every value and centre */
  bool one_index;  /* each list repeats one entry */
  bool nan_vector; /* vector 0 is NaN, and no list holds it */
  bool misaligned;

  list_kind lists;
  const int64_t *lengths; /* of ragged lists; else random, up to `length` */
  int64_t first_offset;
  double padding; /* the fraction of entries that are padding */
  gsyrk_type index_type;
  int32_t index_base;
  bool custom_pad;
  int64_t pad;

  sign_kind weights;
  gsyrk_centering centering;
  gsyrk_type center_type;
  gsyrk_divisor divisor;
  bool base, packed;
  term_kind ridge, rhs;
  double ridge_trace;
  bool prior;
  int64_t responses; /* if not 0, they take the place of rhs */
} recipe;

/* A problem in host memory, with its defaults filled in. Tests may change its arrays. */
typedef struct trial {
  recipe made_from;
  gsyrk_problem problem;
  call_mode how;
  void *source, *indices, *weights, *centers, *base, *ridges, *rhs, *response, *prior, *apply;
  int64_t *offsets;
} trial;

/* Make a recipe's trial, free it, and print its recipe. */
trial trial_make(recipe wanted);
void trial_free(trial *t);
void trial_print(const trial *t);

/* Overwrite one stored index, and one value of a vector. */
void trial_set_index(trial *t, int64_t entry, int64_t stored);
void trial_set_source(trial *t, int64_t vector, int64_t at, double value);
/* The problem of `count` batches alone. */
gsyrk_problem trial_slice(const trial *t, int64_t first, int64_t count);

/* A solve, with a ridge and a right-hand side. Its base, if any, is positive definite. */
recipe solving(recipe plain);
/* eigh, with all vectors. */
recipe decomposing(recipe plain);
/* Ragged lists of these lengths. The seed decides whether the longest is stated. */
recipe with_lengths(recipe r, const int64_t *lengths, int64_t batches);
/* Keeps the recipe's form, source type and sizes, and draws all else from its seed. */
recipe with_random_options(recipe plain);
/* Turns on every option that suits the form. */
recipe with_all_options(recipe plain);
