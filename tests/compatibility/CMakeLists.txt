# A program of each release must keep working as it was compiled, and compile again as it was written.
enable_language(CXX)

function(add_caller name source)
  add_executable(gsyrk-caller-${name} ${source})
  target_link_libraries(gsyrk-caller-${name} PRIVATE gsyrk m)
  # A field that filled implicit padding would hold whatever older callers left there.
  target_compile_options(gsyrk-caller-${name} PRIVATE -Wall -Wextra -pedantic-errors -Werror=padded)
  set_target_properties(gsyrk-caller-${name} PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
  add_test(NAME compatibility.${name} COMMAND gsyrk-caller-${name})
endfunction()

foreach(release 0.1 0.2)
  add_caller(${release}-frozen ${release}/caller.c)
  target_include_directories(gsyrk-caller-${release}-frozen BEFORE PRIVATE ${release})
  add_caller(${release}-c ${release}/caller.c)
  configure_file(${release}/caller.c ${release}/caller.cpp COPYONLY)
  add_caller(${release}-c++ ${CMAKE_CURRENT_BINARY_DIR}/${release}/caller.cpp)
endforeach()
