set(GSYRK_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with NumPy, h5py, SciPy and pytest")

# One CTest test for each file, so that they run side by side.
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  string(REPLACE test_ program. name ${name})
  add_test(NAME ${name} COMMAND ${GSYRK_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${suite})
  # MPI and HDF5 keep memory until the process ends.
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "GSYRK_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};ASAN_OPTIONS=detect_leaks=0"
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
endforeach()
