#include "als/ratings.h"

#include "kernels/problem.h"

/* In multiply-adds: about what it costs to gather one value. */
static const double GATHER_COST = 16;

/* The count of columns in a block, near enough, without knowing the device. */
static double block_of(const gs_als_settings *s) {
  enum { TYPICAL_BLOCK = 64 };
  int64_t block = s->solver == GS_SOLVER_EXACT ? s->dim : s->block ? s->block : TYPICAL_BLOCK;
  return (double)gs_min(block, s->dim);
}

/* A factorisation has a third of the multiply-adds of `block` ratings, at about a third of their
   speed. With several blocks a row also has its dense term. */
double gs_als_cost(const gs_als_settings *settings, int64_t rows, int64_t ratings) {
  double dim = (double)settings->dim, block = block_of(settings);
  double of_rating = dim * (block / 2 + GATHER_COST);
  double of_row = block * of_rating + (block < dim ? dim * dim : 0);
  return (double)ratings * of_rating + (double)rows * of_row;
}

void gs_als_partition(const gs_als_settings *settings, const int64_t *offsets, int64_t rows,
                      int64_t parts, gs_als_range *ranges) {
  double total = gs_als_cost(settings, rows, offsets[rows] - offsets[0]);
  for (int64_t part = 0, begin = 0; part < parts; part++) {
    /* A row goes to the part that holds its middle. */
    double limit = total * (double)(part + 1) / (double)parts;
    int64_t low = part + 1 < parts ? begin : rows, high = rows;
    while (low < high) {
      int64_t row = low + (high - low) / 2,
              twice = offsets[row] + offsets[row + 1] - 2 * offsets[0];
      if (gs_als_cost(settings, 2 * row + 1, twice) <= 2 * limit)
        low = row + 1;
      else
        high = row;
    }
    ranges[part] = (gs_als_range){begin, low};
    begin = low;
  }
}
