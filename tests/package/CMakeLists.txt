foreach(name configure includes install manual quickstart)
  gsyrk_add_pytest(package.${name} ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(package.${name} PROPERTIES LABELS package)
endforeach()
