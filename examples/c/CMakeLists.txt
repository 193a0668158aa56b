# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_GSYRK_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(gsyrk_examples LANGUAGES C)

find_package(gsyrk 0.1 REQUIRED)
add_executable(neighbours neighbours.c)
target_link_libraries(neighbours PRIVATE gsyrk::gsyrk)

find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND)
  add_executable(on_gpu on_gpu.c)
  target_link_libraries(on_gpu PRIVATE gsyrk::gsyrk CUDA::cudart)
endif()
