find_package(OpenMP REQUIRED COMPONENTS C)

# Adds to `target` the tables of kernels gs_<isa>_<operation>_<type>, compiled with the remaining
# arguments.
function(gsyrk_add_cpu_kernels target isa)
  foreach(kind f32 f64 gemm_f32 gemm_f64 gemm_i64)
    set(kernels ${target}_${isa}_${kind})
    set(folder ${PROJECT_SOURCE_DIR}/kernels/cpu)
    if(kind MATCHES gemm)
      add_library(${kernels} OBJECT ${folder}/gemm/kernels.c)
      # The tiles are unrolled by hand, and -O3 only doubles their size.
      target_compile_options(${kernels} PRIVATE $<$<CONFIG:Release>:-O2>)
    else()
      add_library(${kernels} OBJECT ${folder}/gram/kernels.c ${folder}/solve/kernels.c
        ${folder}/eigh/kernels.c ${folder}/backward/kernels.c)
    endif()
    if(kind STREQUAL f32)
      target_sources(${kernels} PRIVATE ${folder}/als/kernels.c)
    endif()
    string(REGEX MATCH "([fi])(..)$" type ${kind})
    target_compile_definitions(${kernels} PRIVATE
      GS_ISA=${isa} GS_REAL_BITS=${CMAKE_MATCH_2} $<$<STREQUAL:${CMAKE_MATCH_1},i>:GS_INTEGER>)
    # SIMD vectors are passed only between static functions, so their ABI does not matter.
    target_compile_options(${kernels} PRIVATE
      -ffp-contract=fast -fno-math-errno -falign-loops=64 -Wno-psabi ${ARGN})
    if(GSYRK_SANITIZE) # optimising them takes three times as long
      target_compile_options(${kernels} PRIVATE -O0)
    endif()
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${kernels}>)
  endforeach()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
target_sources(gsyrk_core PRIVATE ${sources})
target_link_libraries(gsyrk_core PUBLIC OpenMP::OpenMP_C)

gsyrk_add_cpu_kernels(gsyrk_core portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(avx2 -mavx2 -mfma -mf16c)
  gsyrk_add_cpu_kernels(gsyrk_core avx2 ${avx2})
  gsyrk_add_cpu_kernels(gsyrk_core avx512 ${avx2} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
endif()
