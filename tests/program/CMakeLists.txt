# In a folder of their own, where the program does not look by itself.
file(GLOB mock_sources CONFIGURE_DEPENDS mock/*.c)
add_library(gsyrk_mock_cuda MODULE ${mock_sources})
target_link_libraries(gsyrk_mock_cuda PRIVATE gsyrk_core)
set_target_properties(gsyrk_mock_cuda PROPERTIES OUTPUT_NAME gsyrk_cuda)
add_library(gsyrk_faults MODULE faults.c)
target_link_libraries(gsyrk_faults PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(gsyrk_mock_cuda gsyrk_faults PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/testing)
add_executable(gsyrk-two-passes two_passes.c)
target_link_libraries(gsyrk-two-passes PRIVATE gsyrk_cli)
add_executable(gsyrk-stealing stealing.c)
set_target_properties(gsyrk-two-passes gsyrk-stealing PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/testing)
# Beside the program, so that it finds the real CUDA back end.
add_executable(gsyrk-replay replay.c)
target_link_libraries(gsyrk-replay PRIVATE gsyrk_cli)

# One CTest test for each file, so that they run side by side.
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  string(REPLACE test_ program. name ${name})
  gsyrk_add_pytest(${name} ${suite})
endforeach()
set_tests_properties(program.gpu program.gpu_als PROPERTIES LABELS gpu)
