# The MEX functions, for whichever of Octave and MATLAB is here. Each holds the CPU library itself.
find_program(MKOCTFILE mkoctfile)
find_package(Matlab QUIET)
set(folder ${PROJECT_BINARY_DIR}/matlab)

if(MKOCTFILE)
  execute_process(COMMAND ${MKOCTFILE} -p OCTINCLUDEDIR
    OUTPUT_VARIABLE octave_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

foreach(name gsyrk_gemm gsyrk_gram)
  set(modules)
  if(EXISTS "${octave_headers}/mex.h")
    add_library(octave_${name} MODULE ${name}.c arguments.c)
    target_include_directories(octave_${name} SYSTEM PRIVATE ${octave_headers})
    target_link_libraries(octave_${name} PRIVATE gsyrk_core)
    set_target_properties(octave_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX "" SUFFIX .mex)
    list(APPEND modules octave_${name})
  endif()
  if(Matlab_FOUND)
    matlab_add_mex(NAME matlab_${name} SRC ${name}.c arguments.c OUTPUT_NAME ${name}
      LINK_TO gsyrk_core)
    list(APPEND modules matlab_${name})
  endif()
  if(modules)
    set_target_properties(${modules} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${folder} C_VISIBILITY_PRESET default)
    configure_file(${name}.m ${folder}/${name}.m COPYONLY)
  endif()
endforeach()
