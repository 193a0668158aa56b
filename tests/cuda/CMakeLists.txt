# The real plug-in's objects, with a stand-in for the CUDA runtime and for the libraries that it
# loads. It has a folder of its own, where the program does not look by itself.
get_target_property(linked_objects gsyrk_cuda SOURCES)
list(FILTER linked_objects INCLUDE REGEX TARGET_OBJECTS)
add_library(gsyrk_stand_in_cuda SHARED stand_in/card.c stand_in/kernels.c stand_in/launch.c
  stand_in/memory.c stand_in/no_work.c $<TARGET_OBJECTS:gsyrk_cuda> ${linked_objects})
add_dependencies(gsyrk_stand_in_cuda gsyrk_cuda)
target_include_directories(gsyrk_stand_in_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(gsyrk_stand_in_cuda PRIVATE ${CMAKE_DL_LIBS})
target_link_options(gsyrk_stand_in_cuda PRIVATE LINKER:--wrap=gs_load_library LINKER:--no-undefined)
set_target_properties(gsyrk_stand_in_cuda PROPERTIES OUTPUT_NAME gsyrk_cuda LINKER_LANGUAGE CUDA
  CUDA_RUNTIME_LIBRARY None
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/testing/stand-in)

# Since the stand-in is linked, it is the plug-in that the library finds. The run path has no other.
add_executable(gsyrk-launches launches.c problems.c ../library/numbers.c)
target_link_libraries(gsyrk-launches PRIVATE gsyrk_core gsyrk_stand_in_cuda)
set_target_properties(gsyrk-launches PROPERTIES BUILD_RPATH ""
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/testing)

gsyrk_add_pytest(cuda.launches ${CMAKE_CURRENT_SOURCE_DIR}/test_launches.py)
