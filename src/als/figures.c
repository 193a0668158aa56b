#include "als/figures.h"

#include "kernels/problem.h"

static bool is_liked(const gs_als_ratings *wanted, gsyrk_loss loss, int64_t entry) {
  return loss != GSYRK_LOSS_IMPLICIT || wanted->values[entry] > 0;
}

/* The entry of a row that has this item, or -1. */
static int64_t find(const gs_als_ratings *wanted, int64_t row, int64_t item) {
  for (int64_t low = wanted->offsets[row], high = wanted->offsets[row + 1]; low < high;) {
    int64_t middle = low + (high - low) / 2;
    if (wanted->indices[middle] == item) return middle;
    if (wanted->indices[middle] < item)
      low = middle + 1;
    else
      high = middle;
  }
  return -1;
}

void gs_find_popularity(const gs_als_ratings *by_item, gsyrk_loss loss, int64_t users,
                        double *shares) {
  for (int64_t row = 0; row < gs_als_row_count(by_item->rows); row++) {
    int64_t count = 0;
    for (int64_t at = by_item->offsets[row]; at < by_item->offsets[row + 1]; at++)
      count += is_liked(by_item, loss, at);
    shares[row] = (double)count / (double)users;
  }
}

void gs_judge_lists(const gs_als_ratings *wanted, const int64_t *trained, gsyrk_loss loss,
                    const int64_t *lists, int64_t top, gs_list_figures *figures) {
  double gains[GSYRK_MAX_TOP];
  for (int64_t place = 0; place < top; place++) gains[place] = 1 / log2((double)place + 2);
  for (int64_t row = 0; row < gs_als_row_count(wanted->rows); row++) {
    int64_t possible = 0, hits = 0;
    double gain = 0, best_gain = 0;
    for (int64_t at = wanted->offsets[row]; at < wanted->offsets[row + 1] && possible < top; at++)
      if (is_liked(wanted, loss, at)) best_gain += gains[possible++];
    if (possible == 0 || (trained && trained[row] == trained[row + 1])) continue;
    for (int64_t place = 0; place < top; place++) {
      int64_t entry = find(wanted, row, lists[row * top + place]);
      if (entry < 0 || !is_liked(wanted, loss, entry)) continue;
      hits++;
      gain += gains[place];
    }
    gs_exact_add(&figures->recall, &(double){(double)hits / (double)possible}, 1);
    gs_exact_add(&figures->ndcg, &(double){gain / best_gain}, 1);
    figures->users++;
  }
}
