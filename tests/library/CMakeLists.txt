pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(conformance OBJECT
  check.c check_solve.c graph.c main.c numbers.c options.c reference.c solution.c target.c trial.c
  test_bits.c test_descriptors.c test_faults.c test_known.c test_lengths.c test_shapes.c
  test_small.c test_solve.c test_solve_flags.c test_solve_methods.c test_solve_short.c
  test_solve_tiny_ridge.c test_special.c test_points.c test_scales.c test_streams.c test_threads.c test_tiles.c
  check_eigh.c spectrum.c test_eigh.c test_eigh_hard.c test_eigh_power.c
  test_divide_sum.c test_further.c test_mean.c test_response.c
  als_check.c als_trial.c test_als.c test_prior.c test_top.c
  gemm_check.c gemm_trial.c test_gemm_descriptors.c test_gemm_shapes.c test_gemm_special.c)
target_link_libraries(conformance PUBLIC gsyrk_core PkgConfig::CMOCKA)

add_executable(gsyrk-conformance)
target_link_libraries(gsyrk-conformance PRIVATE conformance)

function(add_conformance name isa label)
  add_test(NAME conformance-${name} COMMAND ${ARGN})
  # Tests run side by side, so idle threads must not spin.
  set_tests_properties(conformance-${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${label}
    ENVIRONMENT "GSYRK_CPU_ISA=${isa};OMP_WAIT_POLICY=passive")
endfunction()

set(tests "*")
set(wide_tests "@(small|shapes|special|solve|eigh|response|further|als|top|gemm_random|gemm_lopsided)_*")
if(GSYRK_SANITIZE) # the whole suite would take minutes for each instruction set
  set(tests "@(small|known|threads|descriptors|faults_bad_index|shapes_odd|shapes_with|*all_options|solve_short_with_each)*")
  set(wide_tests ${tests})
endif()

foreach(isa portable avx2 avx512)
  add_conformance(${isa} ${isa} cpu gsyrk-conformance cpu ${tests})
endforeach()
add_conformance(cuda "" gpu gsyrk-conformance cuda)
add_conformance(cublas "" gpu gsyrk-conformance cublas)

# A processor without AVX-512 tests its widths of vector and tile in a build of the portable kernels.
file(STRINGS /proc/cpuinfo has_avx512 REGEX avx512vl LIMIT_COUNT 1)
if(NOT has_avx512)
  add_executable(gsyrk-conformance-wide)
  gsyrk_add_cpu_kernels(gsyrk-conformance-wide portable -DGS_VECTOR_BYTES=64 -O1)
  target_link_libraries(gsyrk-conformance-wide PRIVATE conformance)
  add_conformance(wide portable cpu gsyrk-conformance-wide cpu ${wide_tests})
endif()
