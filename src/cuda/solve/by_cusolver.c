/* solve for `--kernel cublas`: gram by cuBLAS into scratch memory, and then cuSOLVER. A round takes
   as many batches as fit in that memory. */
#include <stdlib.h>

#include "cuda/solve/cusolver.h"
#include "cuda/solve/solve.h"

static gsyrk_status enqueue_round(const gs_queue *queue, gs_cusolver_args *args) {
  const gsyrk_problem *p = &args->call.p;
  gsyrk_type real = gs_real_type(p);
  gs_gram_call gram = args->call;
  gram.p.out_type = real;
  gram.rhs = p->form == GSYRK_OUTER ? args->vectors : NULL;
  gram.matrix_values = gs_matrix_values(p);
  GS_TRY(gs_enqueue_slices(queue, &gs_cublas_method, gram));
  gs_launch launch = {gs_before_cusolver_kernel(real), p->batches,
                      (int)gs_ceil_div(gs_side(p), GS_WARP), 0};
  GS_TRY(gs_enqueue(queue, launch, args));
  GS_TRY(gs_solver_factor(queue, real, (int)gs_side(p), (int)p->batches, args->matrix_list,
                          args->library_info));
  launch.kernel = gs_after_cusolver_kernel(real);
  return gs_enqueue(queue, launch, args);
}

/* Reads the offset at which each round's entries start, so that the host can size gram's calls
   of cuBLAS. This is the only place where a library call waits for its stream. A call that is
   being captured in a graph cannot wait, and runs more slowly without the offsets. */
static gsyrk_status fetch_starts(const gs_queue *queue, const gsyrk_problem *p,
                                 int64_t round_batches, int64_t **starts) {
  size_t rounds = (size_t)gs_ceil_div(p->batches, round_batches), size = sizeof **starts;
  *starts = malloc((rounds + 1) * size);
  if (!*starts) return GS_FAIL(queue->error, GSYRK_NO_MEMORY, "no memory for the offsets");
  (*starts)[rounds] = p->entries;
  GS_TRY(gs_cuda_check(cudaMemcpy2DAsync(*starts, size, p->offsets, (size_t)round_batches * size,
                                         size, rounds, cudaMemcpyDeviceToHost, queue->stream),
                       "read the offsets", queue->error));
  GS_TRY(gs_cuda_check(cudaStreamSynchronize(queue->stream), "read the offsets", queue->error));
  for (size_t n = rounds; n-- > 0;)
    (*starts)[n] = gs_min(gs_max((*starts)[n], 0), (*starts)[n + 1]);
  return GSYRK_OK;
}

gsyrk_status gs_solve_by_cusolver(const gs_queue *queue, const gs_solve_call *call) {
  const gsyrk_problem *p = &call->gram.p;
  int64_t vector_bytes = gs_side(p) * gs_type_size(gs_real_type(p)),
          matrix_bytes = gs_side(p) * vector_bytes;
  int64_t batch_bytes =
      matrix_bytes + 2 * vector_bytes + (int64_t)sizeof(void *) + 2 * (int64_t)sizeof(int32_t);
  int64_t most = gs_min(gs_round_batches(call, batch_bytes),
                        gs_min(GS_DEVICE_SCRATCH_BYTES / batch_bytes, GS_SOLVER_BATCHES));

  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, most * batch_bytes, &scratch));
  gs_cusolver_args args = {.matrix_list = scratch};
  char *matrices = (char *)(args.matrix_list + most);
  args.vectors = matrices + most * matrix_bytes;
  args.diagonals = (char *)args.vectors + most * vector_bytes;
  args.library_info = (void *)((char *)args.diagonals + most * vector_bytes);
  args.finite = args.library_info + most;

  int64_t *starts = NULL;
  gsyrk_status status = GSYRK_OK;
  if (p->offsets && p->form == GSYRK_OUTER && most < p->batches && !gs_is_capturing(queue->stream))
    status = fetch_starts(queue, p, most, &starts);
  for (int64_t round = 0; round * most < p->batches && status == GSYRK_OK; round++) {
    gs_solve_call slice =
        gs_solve_slice(*call, round * most, gs_min(most, p->batches - round * most));
    args.call = slice.gram, args.output = slice.output;
    args.call.gram = matrices;
    if (starts) args.call.first_entry = starts[round], args.call.p.entries = starts[round + 1];
    status = enqueue_round(queue, &args);
  }
  free(starts);
  gs_scratch_free(queue, scratch);
  return status;
}
