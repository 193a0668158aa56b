/* Stored numbers and random ones, written apart from the library's own conversions. */
#pragma once

#include "kernels/problem.h"

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof *(array)))

enum { FLOAT_TYPES = 4 };
extern const gsyrk_type float_types[FLOAT_TYPES];

/* The nearest value of a float type, ties to even. */
double round_to(gsyrk_type type, double value);

double get_value(const void *array, gsyrk_type type, int64_t at);
void set_value(void *array, gsyrk_type type, int64_t at, double value);
int64_t get_index(const gsyrk_problem *problem, int64_t entry);

/* A value of this type whose square is lost when added to 1, and almost the largest such. */
static inline double swamped_factor(gsyrk_type type) {
  return type == GSYRK_F64 ? 0x1.69p-27 : 0x1.fep-13;
}

/* Zeroed, and never null. */
void *allocate(int64_t count, int64_t size);

typedef struct dice {
  uint64_t state;
} dice;

int64_t roll_below(dice *random, int64_t limit);
double roll_between(dice *random, double low, double high);
bool roll_one_in(dice *random, int64_t odds);
#define ROLL_FROM(random, array) (array)[roll_below(random, COUNT(array))]
