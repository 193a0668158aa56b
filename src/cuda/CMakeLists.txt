add_subdirectory(${PROJECT_SOURCE_DIR}/kernels/cuda kernels)

# A plug-in with its own runtime, so that the library starts where there is no driver or toolkit.
file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
list(FILTER sources EXCLUDE REGEX "/nccl\\.c$")
add_library(gsyrk_cuda MODULE ${sources} $<TARGET_OBJECTS:gsyrk_cuda_kernels>
  $<TARGET_OBJECTS:gsyrk_tiled_kernels> $<TARGET_OBJECTS:gsyrk_solve_kernels>
  $<TARGET_OBJECTS:gsyrk_hopper_kernels>
  $<TARGET_OBJECTS:gsyrk_probe_kernel> $<TARGET_OBJECTS:gsyrk_error>)
target_link_libraries(gsyrk_cuda PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
target_link_options(gsyrk_cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
target_compile_definitions(gsyrk_cuda PRIVATE GS_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")

if(NCCL_INCLUDE_DIR)
  target_sources(gsyrk_cuda PRIVATE common/nccl.c)
  target_include_directories(gsyrk_cuda SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_compile_definitions(gsyrk_cuda PRIVATE GS_NCCL_LIBRARIES="${NCCL_INCLUDE_DIR}/../lib")
endif()
