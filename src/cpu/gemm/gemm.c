/* Sharing a product's tasks among threads, and running each. */
#include "cpu/gemm/gemm.h"

#include "cpu/common/long_sum.h"
#include "cpu/common/reals.h"
#include "cpu/common/region.h"
#include "cpu/gemm/plan.h"

/* Costs are counted in multiply-adds. These are about what it costs to move one value to or from
   memory, and to wake one thread. */
static const double VALUE_COST = 8, THREAD_COST = 4e5;
/* Each thread takes about this many ranges of tasks, so that all finish close together. */
enum { RANGES_PER_THREAD = 32 };

typedef struct gemm_call {
  gs_gemm_plan plan;
  const gs_gemm_kernels *kernels;
  /* A thread's memory holds the packed operands, then from these bytes on a task's sums as reals,
     and the totals of a long sum as doubles. */
  int64_t sums_at, totals_at;
} gemm_call;

typedef struct task_sum {
  const gemm_call *call;
  const gs_gemm_task *task;
  double *totals;
} task_sum;

static void multiply_part(void *context, gs_workspace *workspace, gs_range terms, void *part) {
  const task_sum *sum = context;
  sum->call->kernels->multiply(sum->task, terms, workspace->memory, part);
}

static void add_part(void *context, const void *part) {
  const task_sum *sum = context;
  gs_add_to_totals(sum->totals, part, gs_sum_type(sum->task->product), gs_sum_values(sum->task));
}

static void write_task(const gemm_call *call, gs_threads threads, const gs_gemm_task *task) {
  const gsyrk_product *p = task->product;
  gs_workspace *workspace = threads.workspaces;
  gs_range terms = {0, p->k};
  void *sums = call->plan.direct ? NULL : workspace->memory + call->sums_at;
  if (call->plan.direct || p->k <= GS_PART_TERMS) {
    call->kernels->multiply(task, terms, workspace->memory, sums);
  } else {
    task_sum sum = {call, task, (double *)(workspace->memory + call->totals_at)};
    int64_t values = gs_sum_values(task), bytes = values * gs_type_size(gs_sum_type(p));
    memset(sum.totals, 0, values * sizeof(double));
    gs_sum_in_parts(threads, terms, &(gs_long_sum){multiply_part, add_part, &sum, sums, bytes});
    gs_round_totals(sums, sum.totals, gs_sum_type(p), values);
  }
  int64_t overflows = sums ? call->kernels->store_sums(task, sums) : 0;
  if (p->count_overflows) workspace->findings.overflows += overflows;
}

/* Sets where the task's pages of an operand are, using `offsets` if they are indexed. Ends the task
   before a batch with a bad index. */
static void find_pages(const gs_gemm_plan *plan, gs_gemm_task *task, int operand,
                       int64_t *offsets) {
  const gs_page_layout *pages = &plan->operands[operand];
  bool is_a = operand == GS_OPERAND_A;
  *(is_a ? &task->a_first : &task->b_first) =
      pages->indexed ? 0 : task->batches.begin * pages->stride;
  *(is_a ? &task->a_at : &task->b_at) = pages->indexed ? offsets : pages->multiples;
  for (int64_t batch = task->batches.begin; pages->indexed && batch < task->batches.end; batch++) {
    int64_t page = gs_page(task->product, operand, batch);
    if (page < 0) task->batches.end = batch;
    *offsets++ = page * pages->stride;
  }
}

/* Records a batch's bad index, and fills the task's rows and columns of its page with NaN, or 0. */
static void refuse_batch(gs_workspace *workspace, const gs_gemm_task *task, int64_t batch) {
  const gsyrk_product *p = task->product;
  int operand = gs_page(p, GS_OPERAND_A, batch) < 0 ? GS_OPERAND_A : GS_OPERAND_B;
  gs_findings_add(&workspace->findings, &(gs_findings){.fault = gs_page_fault(p),
                                                       .batch = batch,
                                                       .position = operand,
                                                       .value = gs_stored_page(p, operand, batch)});
  int64_t size = gs_type_size(p->out_type), first = batch * p->stride_out + task->columns.begin;
  for (int64_t row = task->rows.begin; row < task->rows.end; row++) {
    char *values = (char *)task->out + (first + row * p->ld_out) * size;
    if (p->type == GSYRK_I32)
      memset(values, 0, gs_count(task->columns) * size);
    else
      gs_fill_with_nan(values, gs_count(task->columns) * size);
  }
}

/* A batch with a bad index splits the task: the batches on each side of it are computed apart. */
static void write_numbered_task(const gemm_call *call, gs_threads threads, int64_t number) {
  int64_t a_at[GS_TASK_BATCHES], b_at[GS_TASK_BATCHES];
  gs_gemm_task task;
  gs_plan_task(&call->plan, number, &task);
  for (gs_range left = task.batches; left.begin < left.end; left.begin = task.batches.end + 1) {
    task.batches = left;
    find_pages(&call->plan, &task, GS_OPERAND_A, a_at);
    find_pages(&call->plan, &task, GS_OPERAND_B, b_at);
    if (gs_count(task.batches) > 0) write_task(call, threads, &task);
    if (task.batches.end < left.end) refuse_batch(threads.workspaces, &task, task.batches.end);
  }
}

static void write_tasks(const gemm_call *call, gs_threads threads, gs_range numbers) {
  for (int64_t number = numbers.begin; number < numbers.end; number++) {
    /* A task of several small pages takes so little time that asking after each would show. */
    if ((call->plan.batches == 1 || number % 32 == 0) && gs_interrupted()) return;
    write_numbered_task(call, threads, number);
  }
}

static gsyrk_status lay_out_scratch(gemm_call *call, gs_threads threads, gs_error *error) {
  const gs_gemm_plan *plan = &call->plan;
  gs_gemm_task largest;
  gs_plan_task(plan, 0, &largest);
  int64_t size = gs_type_size(gs_sum_type(plan->product));
  int64_t packs = plan->batches * (gs_packed_a_values(&largest) + gs_packed_b_values(&largest));
  int64_t sums = plan->direct ? 0 : gs_sum_values(&largest);
  call->sums_at = gs_max(packs * size, GS_CACHE_LINE);
  call->totals_at = call->sums_at + sums * size;
  int64_t totals = plan->product->k > GS_PART_TERMS ? sums * (int64_t)sizeof(double) : 0;
  return gs_threads_reserve(threads, call->totals_at + totals, error);
}

static double cost_of(const gsyrk_product *p) {
  double m = (double)p->m, n = (double)p->n, k = (double)p->k;
  return (double)p->batches * (m * n * k + VALUE_COST * (m * k + k * n + m * n));
}

gsyrk_status gs_cpu_gemm(const gs_isa *isa, gs_threads threads, const gsyrk_product *product,
                         void *out, gs_error *error) {
  threads = gs_threads_for_cost(threads, cost_of(product), THREAD_COST);
  gemm_call call;
  call.kernels = gs_isa_product_kernels(isa, product);
  gs_plan_gemm(product, out, threads.count, &call.plan);
  int64_t tasks = call.plan.tasks;
  /* The threads share whichever there are more of: the parts of each sum, or the tasks. */
  bool by_parts = !call.plan.direct && tasks < gs_min(threads.count, product->k / GS_PART_TERMS);
  if (!by_parts) threads.count = (int)gs_min(threads.count, tasks);
  GS_TRY(lay_out_scratch(&call, threads, error));
  if (by_parts || threads.count == 1) {
    write_tasks(&call, threads, (gs_range){0, tasks});
    return gs_interrupt_status(error);
  }
  int64_t step = 1 + tasks / threads.count / RANGES_PER_THREAD;
  gs_region region;
  gs_region_open(&region);
#pragma omp parallel num_threads(threads.count)
  {
    gs_region_enter(&region);
#pragma omp for schedule(dynamic) nowait
    for (int64_t first = 0; first < tasks; first += step)
      write_tasks(&call, gs_this_thread(threads), gs_subrange((gs_range){0, tasks}, first, step));
    gs_region_leave(&region);
  }
  return gs_interrupt_status(error);
}
