/* Random problems of every size that a GPU could hold. Their arrays have addresses, but no memory.
 */
#pragma once

#include "tests/library/numbers.h"

/* The address of an array of this type, at any alignment that the type allows. */
void *random_array(rng *random, gsyrk_type type);

/* A valid problem for gsyrk_solve, or else for gsyrk_gram. Its types and entries are filled in. */
gsyrk_problem random_problem(rng *random, bool for_solve);

/* Gives a problem of the outer form responses, in place of its rhs. */
void add_response(rng *random, gsyrk_problem *p);

/* A valid product, whose output will be at `*out`. */
gsyrk_product random_product(rng *random, void **out);

gsyrk_als random_als(rng *random);
gsyrk_ranking random_ranking(rng *random);
