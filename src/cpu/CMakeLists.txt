find_package(OpenMP REQUIRED COMPONENTS C)

# Adds to `target` the kernels gs_<isa>_<kind>, compiled with the remaining arguments.
function(gsyrk_add_cpu_kernels target isa)
  foreach(kind f32 f64 gemm_f32 gemm_f64 gemm_i64)
    string(REGEX MATCH "^(gemm)?_?([fi])(..)$" parts ${kind})
    set(kernels ${target}_${isa}_${kind})
    add_library(${kernels} OBJECT ${PROJECT_SOURCE_DIR}/kernels/cpu/${CMAKE_MATCH_1}/kernels.c)
    target_compile_definitions(${kernels} PRIVATE GS_KERNELS=gs_${isa}_${kind}
      GS_REAL_BITS=${CMAKE_MATCH_3} $<$<STREQUAL:${CMAKE_MATCH_2},i>:GS_INTEGER>)
    # Vectors are passed only between static functions, so their ABI does not matter.
    target_compile_options(${kernels} PRIVATE
      -ffp-contract=fast -fno-math-errno -falign-loops=64 -Wno-psabi ${ARGN})
    if(kind MATCHES gemm) # the tiles are unrolled by hand, and -O3 only doubles them
      target_compile_options(${kernels} BEFORE PRIVATE $<$<CONFIG:Release>:-O2>)
    endif()
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${kernels}>)
  endforeach()
endfunction()

target_sources(gsyrk_core PRIVATE batch.c cpu.c gemm.c gram.c isa.c schedule.c solve.c team.c)
target_link_libraries(gsyrk_core PUBLIC OpenMP::OpenMP_C)

gsyrk_add_cpu_kernels(gsyrk_core portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(avx2 -mavx2 -mfma -mf16c)
  gsyrk_add_cpu_kernels(gsyrk_core avx2 ${avx2})
  gsyrk_add_cpu_kernels(gsyrk_core avx512 ${avx2} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
endif()
