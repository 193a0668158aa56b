/* The covariance of each group of points, and a plane fitted to each group's heights.
 *
 *     cc neighbours.c $(pkg-config --cflags --libs gsyrk)
 */
#include <stdio.h>
#include <stdlib.h>

#include <gsyrk.h>

enum { GROUPS = 2 };

/* x, y and a constant 1, which gives a plane its intercept. */
static const double points[][3] = {{0, 0, 1}, {2, 0, 1}, {0, 2, 1}, {2, 2, 1}, {5, 1, 1}};

/* The groups are points 0 to 3, and points 1, 3 and 4. */
static const int32_t members[] = {0, 1, 2, 3, 1, 3, 4};
static const int64_t offsets[GROUPS + 1] = {0, 4, 7};
static const double heights[] = {1, 5, 7, 11, 6, 10, 5};

static void check(gsyrk_status status) {
  if (status == GSYRK_OK) return;
  fprintf(stderr, "gsyrk: %s\n", gsyrk_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  gsyrk_context *context;
  check(gsyrk_create(NULL, &context));
  const gsyrk_problem groups = {.size = sizeof groups,
                                .source = points,
                                .source_type = GSYRK_F64,
                                .vectors = sizeof points / sizeof *points,
                                .source_stride = 3,
                                .indices = members,
                                .entries = sizeof members / sizeof *members,
                                .offsets = offsets,
                                .batches = GROUPS};

  gsyrk_problem spread = groups;
  spread.dim = 2;
  spread.centering = GSYRK_CENTER_MEAN;
  spread.divisor = GSYRK_DIVIDE_N;
  double covariance[GROUPS][2][2];
  check(gsyrk_gram(context, &spread, covariance, NULL));

  /* Least squares: G is the sum of x x', and b the sum of height times x. */
  gsyrk_problem fit = groups;
  fit.dim = 3;
  fit.rhs = heights;
  double plane[GROUPS][3];
  int32_t info[GROUPS];
  check(gsyrk_solve(context, &fit, plane, info));
  gsyrk_destroy(context);

  for (int g = 0; g < GROUPS; g++) {
    printf("group %d: variances %.2f and %.2f, ", g, covariance[g][0][0], covariance[g][1][1]);
    if (info[g])
      printf("on a line\n");
    else
      printf("height = %.2f x %+.2f y %+.2f\n", plane[g][0], plane[g][1], plane[g][2]);
  }
  return 0;
}
