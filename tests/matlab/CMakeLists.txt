find_program(OCTAVE octave-cli REQUIRED)
foreach(name eigh gemm gram solve)
  add_test(NAME octave.${name} COMMAND ${OCTAVE} --norc --no-history --quiet
    --path ${PROJECT_BINARY_DIR}/matlab --eval "[passed, ran] = test('${name}.tst', 'quiet', stdout); exit(ran == 0 || passed < ran)"
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(octave.${name} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()
