# How device code is compiled, and for which cards.
set(wanted_architectures ${CMAKE_CUDA_ARCHITECTURES})
set(CMAKE_CUDA_ARCHITECTURES 80-real) # for CMake's test of the compiler
if(NOT CMAKE_CUDA_COMPILER) # the toolkit may have come since an earlier search failed
  unset(CMAKE_CUDA_COMPILER CACHE)
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.4)
  message(FATAL_ERROR "${CMAKE_CUDA_COMPILER} is from CUDA ${CMAKE_CUDA_COMPILER_VERSION}, and the "
    "kernels need 12.4. Name a newer nvcc in CUDACXX, or build for the CPU with -DGSYRK_CUDA=OFF.")
endif()
find_package(CUDAToolkit REQUIRED)

set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)

set(cuda_flags -std=c++20)

if(NOT wanted_architectures) # machine code for the A100 and H100, and PTX for later cards
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
elseif(wanted_architectures MATCHES "^all(-major)?$") # CMake's own lists start before Ampere
  set(CMAKE_CUDA_ARCHITECTURES 80-real 86-real 89-real 90)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
  endif()
elseif(wanted_architectures STREQUAL 80-on-90) # for tests: the A100's PTX, assembled for an H100
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  list(APPEND cuda_flags
    $<$<NOT:$<BOOL:$<TARGET_PROPERTY:CUDA_ARCHITECTURES>>>:-gencode=arch=compute_80,code=sm_90>)
else()
  set(CMAKE_CUDA_ARCHITECTURES ${wanted_architectures})
endif()

# The same cards, with sm_90a for sm_90. No later card can compile sm_90a's PTX, so they get the
# A100's if that is made anyway, and else sm_90's.
list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^90(-real)?$" 90a-real
  OUTPUT_VARIABLE architectures_with_wgmma)
if(90 IN_LIST CMAKE_CUDA_ARCHITECTURES)
  list(TRANSFORM architectures_with_wgmma REPLACE "^80-real$" 80)
  if(NOT 80 IN_LIST architectures_with_wgmma)
    list(APPEND architectures_with_wgmma 90-virtual)
  endif()
endif()

if(GSYRK_WERROR)
  list(APPEND cuda_flags --Werror=all-warnings -Xptxas=--warning-as-error)
endif()
if(GSYRK_WERROR AND NOT CMAKE_CUDA_FLAGS MATCHES Ofast-compile) # code compiled so always spills
  list(APPEND cuda_flags $<$<NOT:$<BOOL:$<TARGET_PROPERTY:MAY_SPILL>>>:-Xptxas=--warn-on-spills>)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")

# Only the header: NCCL is loaded when a job first broadcasts.
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${NCCL_ROOT} ENV NCCL_ROOT ${CUDAToolkit_INCLUDE_DIRS}
  PATH_SUFFIXES include)
if(NOT NCCL_INCLUDE_DIR)
  message(STATUS "No nccl.h (set NCCL_ROOT): jobs on several GPUs will broadcast by MPI")
endif()
