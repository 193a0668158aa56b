/* Two rules that every front end applies: which options need the outer form, and how symmetric a
 * base matrix must be. */
#include "core/rules.h"

#include <math.h>
#include <string.h>
#include <strings.h>

bool gs_is_outer_only(const char *operation, const char *option) {
  static const struct {
    const char *option;
    const char *operation; /* null for all */
  } rules[] = {{"weights", NULL}, {"base", NULL}, {"response", NULL}, {"rhs", "gram"}};
  for (size_t at = 0; at < sizeof rules / sizeof *rules; at++)
    if (strcasecmp(option, rules[at].option) == 0)
      return !rules[at].operation || strcmp(operation, rules[at].operation) == 0;
  return false;
}

static double element(gs_base_values base, int64_t row, int64_t column) {
  int64_t at = row * base.side + column;
  return base.type == GSYRK_F64 ? ((const double *)base.values)[at]
                                : ((const float *)base.values)[at];
}

bool gs_find_asymmetry(gs_base_values base, gsyrk_type real, gs_asymmetry *found) {
  double tolerance =
      fmax(gs_type_info_of(base.given_as)->asymmetry, gs_type_info_of(real)->asymmetry);
  for (int64_t row = 0; row < base.side; row++)
    for (int64_t column = 0; column < row; column++) {
      double lower = element(base, row, column), upper = element(base, column, row);
      if (lower == upper || (isnan(lower) && isnan(upper))) continue;
      /* The tolerance scales with this pair's diagonal elements, not with the matrix's largest. */
      double diagonal =
          sqrt(fabs(element(base, row, row))) * sqrt(fabs(element(base, column, column)));
      double gap = fabs(lower - upper);
      if (isfinite(gap) && gap <= tolerance * fmax(diagonal, fabs(lower))) continue;
      *found = (gs_asymmetry){row, column, lower, upper};
      return true;
    }
  return false;
}
