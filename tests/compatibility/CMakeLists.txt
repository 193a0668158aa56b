# A program of release 0.1 must keep working as it was compiled, and compile again as it was written.
enable_language(CXX)
configure_file(0.1/caller.c caller.cpp COPYONLY)

function(add_caller name source)
  add_executable(gsyrk-caller-${name} ${source})
  target_link_libraries(gsyrk-caller-${name} PRIVATE gsyrk)
  # A field that filled implicit padding would hold whatever older callers left there.
  target_compile_options(gsyrk-caller-${name} PRIVATE -Wall -Wextra -pedantic-errors -Werror=padded)
  set_target_properties(gsyrk-caller-${name} PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
  add_test(NAME compatibility.${name} COMMAND gsyrk-caller-${name})
endfunction()

add_caller(frozen 0.1/caller.c)
target_include_directories(gsyrk-caller-frozen BEFORE PRIVATE 0.1)
add_caller(c 0.1/caller.c)
add_caller(c++ ${CMAKE_CURRENT_BINARY_DIR}/caller.cpp)
