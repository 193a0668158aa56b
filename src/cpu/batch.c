#include "cpu/batch.h"

#include <string.h>

/* What the team is adding up, part by part. Its totals are in the leader's scratch. */
typedef struct summation {
  const gs_team *team;
  const gs_batch *batch;
  const gs_block *block;
  const void *factors;
  double constant;
} summation;

static void survey_part(void *context, gs_worker *worker, gs_range terms, void *part) {
  (void)worker;
  const summation *sum = context;
  *(gs_survey *)part = sum->team->kernels->survey(sum->batch->problem, terms);
}

typedef struct long_survey {
  summation sum;
  gs_survey total;
} long_survey;

static void add_survey(void *context, const void *found) {
  gs_survey *total = &((long_survey *)context)->total;
  const gs_survey *part = found;
  if (total->count == 0 || part->heaviest > total->heaviest) {
    total->heaviest = part->heaviest;
    total->anchor = part->anchor;
  }
  if (total->bad_entry < 0) total->bad_entry = part->bad_entry;
  total->count += part->count;
  total->weight += part->weight;
}

static gs_survey survey(const gs_team *team, const gs_batch *batch) {
  if (gs_span(batch->entries) <= GS_PART_TERMS)
    return team->kernels->survey(batch->problem, batch->entries);
  long_survey all = {{.team = team, .batch = batch}, {.bad_entry = -1}};
  gs_survey part;
  gs_team_sum(team, batch->entries, &(gs_sum){survey_part, add_survey, &all, &part, sizeof part});
  return all.total;
}

static void combine_part(void *context, gs_worker *worker, gs_range terms, void *part) {
  const summation *sum = context;
  sum->team->kernels->combine(sum->batch, terms, sum->factors, sum->constant, worker->panels, part);
}

static void add_vector(void *context, const void *part) {
  const summation *sum = context;
  double *totals = sum->team->workers->vector_totals;
  for (int64_t at = 0; at < sum->batch->problem->dim; at++)
    totals[at] += ((const double *)part)[at];
}

/* The sum of the centred vectors, each times its factor, or times `constant` if there are none. */
static double *combine(const gs_team *team, const gs_batch *batch, const void *factors,
                       double constant) {
  summation sum = {.team = team, .batch = batch, .factors = factors, .constant = constant};
  memset(team->workers->vector_totals, 0, batch->problem->dim * sizeof(double));
  int64_t bytes = gs_round_up(batch->problem->dim + 1, GS_MOST_LANES) * (int64_t)sizeof(double);
  gs_team_sum(team, batch->entries,
              &(gs_sum){combine_part, add_vector, &sum, team->workers->vector, bytes});
  return team->workers->vector_totals;
}

/* The mean is taken of differences from the heaviest vector, which are small wherever the batch
   lies, and so lose nothing to its distance from the origin. */
static void center_on_mean(const gs_team *team, const gs_batch *batch, const gs_survey *found) {
  const gsyrk_problem *p = batch->problem;
  const char *anchor =
      (const char *)p->source + gs_vector_offset(p, gs_stored_index(p, found->anchor));
  team->kernels->set_center(batch, anchor, p->source_type, NULL);
  double *shift = combine(team, batch, p->weights, 1);
  for (int64_t at = 0; at < p->dim; at++) shift[at] /= found->weight;
  team->kernels->set_center(batch, anchor, p->source_type, shift);
}

static void find_center(const gs_team *team, gs_batch *batch, const gs_survey *found) {
  const gsyrk_problem *p = batch->problem;
  batch->center_high = team->workers->center_high;
  batch->center_low = team->workers->center_low;
  if (p->centering == GSYRK_CENTER_MEAN) {
    center_on_mean(team, batch, found);
    return;
  }
  int64_t offset = batch->number * p->center_stride * gs_type_size(p->center_type);
  team->kernels->set_center(batch, (const char *)p->centers + offset, p->center_type, NULL);
}

static bool refuse(const gs_team *team, gs_findings cause) {
  gs_findings_add(&team->workers->findings, &cause);
  return false;
}

bool gs_batch_open(const gs_team *team, const gsyrk_problem *problem, int64_t number,
                   gs_batch *batch) {
  *batch = (gs_batch){.problem = problem, .number = number};
  if (!gs_batch_entries(problem, number, &batch->entries))
    return refuse(team, (gs_findings){.fault = GS_BAD_OFFSETS,
                                      .batch = number,
                                      .position = batch->entries.begin,
                                      .value = batch->entries.end});
  gs_survey found = survey(team, batch);
  if (found.bad_entry >= 0)
    return refuse(team, (gs_findings){.fault = GS_BAD_INDEX,
                                      .batch = number,
                                      .position = found.bad_entry - batch->entries.begin,
                                      .value = gs_stored_index(problem, found.bad_entry)});
  batch->count = found.count;
  if (!problem->centering || found.count == 0 || problem->dim == 0) return true;
  if (problem->centering == GSYRK_CENTER_MEAN && found.weight == 0)
    return refuse(team, (gs_findings){.undefined_means = 1});
  find_center(team, batch, &found);
  return true;
}

static void multiply_part(void *context, gs_worker *worker, gs_range terms, void *part) {
  const summation *sum = context;
  gs_block partial = {sum->block->rows, sum->block->columns, part,
                      gs_block_stride(sum->batch->problem)};
  sum->team->kernels->multiply(sum->batch, terms, &partial, worker->panels, NULL);
}

static void add_block(void *context, const void *part) {
  const summation *sum = context;
  int64_t values = gs_span(sum->block->rows) * gs_block_stride(sum->batch->problem);
  sum->team->kernels->absorb(sum->team->workers->block_totals, part, values);
}

static void multiply_in_parts(const gs_team *team, const gs_batch *batch, gs_range terms,
                              const gs_block *block) {
  double *totals = team->workers->block_totals;
  int64_t stride = gs_block_stride(batch->problem),
          size = gs_type_size(gs_real_type(batch->problem));
  memset(totals, 0, gs_span(block->rows) * stride * sizeof *totals);
  summation sum = {.team = team, .batch = batch, .block = block};
  int64_t bytes = gs_round_up(gs_span(block->rows), GS_MOST_LANES) * stride * size;
  gs_team_sum(team, terms, &(gs_sum){multiply_part, add_block, &sum, team->workers->image, bytes});
  for (int64_t row = 0; row < gs_span(block->rows); row++)
    team->kernels->settle((char *)block->values + row * block->stride * size, totals + row * stride,
                          gs_span(block->columns));
}

void gs_batch_product(const gs_team *team, const gs_batch *batch, const gs_block *block) {
  const gsyrk_problem *p = batch->problem;
  gs_range terms = p->form == GSYRK_INNER ? (gs_range){0, p->dim} : batch->entries;
  if (gs_span(terms) <= GS_PART_TERMS)
    team->kernels->multiply(batch, terms, block, team->workers->panels, &team->workers->outbox);
  else
    multiply_in_parts(team, batch, terms, block);
  team->kernels->adjust(batch, block);
}

void gs_batch_rhs(const gs_team *team, const gs_batch *batch, void *rhs) {
  const gsyrk_problem *p = batch->problem;
  team->kernels->settle(rhs, combine(team, batch, p->rhs, p->rhs_value), p->dim);
}
