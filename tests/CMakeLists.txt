set(GSYRK_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with NumPy, h5py, SciPy and pytest")

# Adds the test `name`: pytest on a file or folder, under the command in the remaining arguments.
function(gsyrk_add_pytest name path)
  add_test(NAME ${name}
    COMMAND ${ARGN} ${GSYRK_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${path})
  # MPI and HDF5 keep memory until the process ends.
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "GSYRK_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};ASAN_OPTIONS=detect_leaks=0"
    ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in " SKIP_RETURN_CODE 77)
endfunction()

add_subdirectory(library)
add_subdirectory(compatibility)
if(GSYRK_CUDA)
  add_subdirectory(cuda)
endif()
if(TARGET octave_gsyrk_gemm)
  add_subdirectory(matlab)
endif()
if(TARGET gsyrk_python)
  gsyrk_add_pytest(python "${CMAKE_CURRENT_SOURCE_DIR}/python;-m;not gpu")
  gsyrk_add_pytest(python.gpu "${CMAKE_CURRENT_SOURCE_DIR}/python;-m;gpu")
  set_tests_properties(python.gpu PROPERTIES LABELS gpu
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped, [0-9]+ deselected in ")
endif()
if(GSYRK_PROGRAM)
  add_subdirectory(program)
  add_subdirectory(fuzz)
  if(GSYRK_INSTALL)
    add_subdirectory(package)
  endif()
  if(TARGET gsyrk_python)
    gsyrk_add_pytest(examples ${CMAKE_CURRENT_SOURCE_DIR}/examples)
  endif()

  # Each has a cluster of its own. They mostly wait for Slurm, so they start first.
  foreach(name hosts slurm)
    gsyrk_add_pytest(cluster.${name} ${CMAKE_CURRENT_SOURCE_DIR}/cluster/test_${name}.py
      ${CMAKE_CURRENT_SOURCE_DIR}/cluster/with-cluster)
    set_tests_properties(cluster.${name} PROPERTIES LABELS cluster COST 1000)
  endforeach()
endif()
