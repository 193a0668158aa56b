add_library(gsyrk_cuda_kernels OBJECT
  gram/outer_short.cu gram/tiny.cu gram/statistics.cu gram/list_totals.cu
  gram/tiled/add_parts.cu gram/cublas_split_k.cu
  solve/jacobi.cu solve/transform.cu solve/cusolver_steps.cu
  backward/lists.cu backward/ordered_add.cu
  als/entry_pass.cu als/row_pass.cu als/dense_term.cu als/elementwise.cu als/selection.cu
  gemm/tiny.cu gemm/small.cu gemm/warp_tiles.cu gemm/cublas_split_k.cu gemm/cublas_overflows.cu)

# Only sm_90a has wgmma, and its code runs on no other card. The tiled kernels use it where they can.
add_library(gsyrk_tiled_kernels OBJECT
  gram/tiled/split.cu gram/tiled/warp.cu gram/tiled/direct.cu gram/tiled/f64.cu)
set_target_properties(gsyrk_tiled_kernels PROPERTIES CUDA_ARCHITECTURES "${architectures_with_wgmma}"
  MAY_SPILL ON) # a few registers, where the alternative is fewer thread blocks on a multiprocessor

# These keep a few values of their outer loops in memory, for the same reason.
add_library(gsyrk_solve_kernels OBJECT
  solve/tiny_system.cu solve/tiny_columns.cu solve/full_system.cu solve/smaller_system.cu
  solve/responses.cu solve/accept.cu solve/sort.cu eigh/eigh.cu backward/entries.cu)
set_target_properties(gsyrk_solve_kernels PROPERTIES MAY_SPILL ON)

add_library(gsyrk_hopper_kernels OBJECT gemm/sm90_wgmma.cu gemm/sm90_large.cu)
set_target_properties(gsyrk_hopper_kernels PROPERTIES CUDA_ARCHITECTURES 90a-real)

add_library(gsyrk_probe_kernel OBJECT common/probe.cu)
