/* Stored numbers and random ones, with conversions that share no code with the library's. */
#pragma once

#include "kernels/problem.h"

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof *(array)))

enum { FLOAT_TYPES = 4 };
extern const gsyrk_type float_types[FLOAT_TYPES];

/* The nearest value of a float type, ties to even. */
double round_to(gsyrk_type type, double value);

/* Read and write one value of an array, and read the stored index of an entry. */
double get_value(const void *array, gsyrk_type type, int64_t at);
void set_value(void *array, gsyrk_type type, int64_t at, double value);
int64_t get_index(const gsyrk_problem *problem, int64_t entry);

/* Whether a square matrix has the same bits as its transpose. */
bool is_symmetric(const char *matrix, gsyrk_type type, int64_t side);

/* Whether a row of a batch's G is the inner form's padding, or lies past the end of its list. */
bool is_padding_row(const gsyrk_problem *problem, int64_t batch, int64_t row);

/* The relative error of one rounding to the output's type, or 0 if that is the arithmetic's. */
double output_rounding(const gsyrk_problem *problem);

/* The most that this rounding can have moved a value that it turned into `got`. */
double rounding_step(const gsyrk_problem *problem, double got);

/* The distance from `wanted` to the values that this rounding could turn into `got`. */
double error_before_rounding(const gsyrk_problem *problem, double got, double wanted);

/* A value of this type whose square is lost when added to 1, and almost the largest such. */
static inline double swamped_factor(gsyrk_type type) {
  return type == GSYRK_F64 ? 0x1.69p-27 : 0x1.fep-13;
}

/* calloc that never returns null. */
void *allocate(int64_t count, int64_t size);

/* A seeded generator of random numbers. */
typedef struct rng {
  uint64_t state;
} rng;

/* An integer from 0 to limit - 1, a number in a range, a bool, and an element of an array. */
int64_t random_below(rng *random, int64_t limit);
double random_between(rng *random, double low, double high);
bool random_one_in(rng *random, int64_t odds);
#define RANDOM_FROM(random, array) (array)[random_below(random, COUNT(array))]
