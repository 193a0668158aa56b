# The cuBLASDx peer: cmake -DGSYRK_BENCH=ON -DMATHDX_ROOT=DIR/nvidia/mathdx, after
# pip install --no-deps --target DIR nvidia-mathdx==25.6.0. This folder also configures by itself.
cmake_minimum_required(VERSION 3.22)
project(gsyrk_peer_cublasdx LANGUAGES CUDA)

set(MATHDX_ROOT "" CACHE PATH "An unpacked nvidia-mathdx, for the benchmark's cuBLASDx peer")
if(NOT MATHDX_ROOT)
  return()
endif()

add_library(gsyrk_peer_cublasdx SHARED peer.cu half.cu single.cu double.cu)
target_include_directories(gsyrk_peer_cublasdx PRIVATE ../../../include)
target_include_directories(gsyrk_peer_cublasdx SYSTEM
  PRIVATE ${MATHDX_ROOT}/include ${MATHDX_ROOT}/external/cutlass/include)
target_compile_options(gsyrk_peer_cublasdx PRIVATE --expt-relaxed-constexpr -Xptxas=-warn-spills)
set_target_properties(gsyrk_peer_cublasdx PROPERTIES CUDA_STANDARD 17 CUDA_ARCHITECTURES 90-real
  CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
