pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
find_library(XSMM_LIBRARY xsmm)
if(NOT XSMM_LIBRARY)
  message(STATUS "The CPU benchmark is not built: it needs LIBXSMM (libxsmm-dev)")
  return()
endif()

add_executable(gsyrk-bench-cpu gemm.c main.c peers.c products.c workload.c)
target_link_libraries(gsyrk-bench-cpu PRIVATE
  gsyrk_core ${XSMM_LIBRARY} PkgConfig::OPENBLAS PkgConfig::JANSSON)
