/* Runs trials of eigh, and checks their results. */
#pragma once

#include "check_solve.h"

/* Compares every result, the flags, the status and the counts with the reference. For
   expect_coverage, a batch's expectation is that of its power if it has one. */
void check_spectra(const trial *t, const outcome *result);

/* Runs the trial, checks the outcome and frees both. Returns the counts. */
gsyrk_counts check_eigh(trial *t);

/* Makes the recipe's trial, and checks it. */
gsyrk_counts check_eigh_recipe(recipe wanted);

/* The recipe with one of these choices of vectors. Any other number is taken modulo their count. */
enum { ALL_VECTORS, NO_VECTORS, SMALLEST_VECTOR, LARGEST_VECTOR, SOME_VECTORS, VECTOR_CHOICES };
recipe with_vectors(recipe r, int64_t choice);
