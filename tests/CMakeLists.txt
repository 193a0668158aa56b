add_subdirectory(library)
if(GSYRK_PROGRAM)
  add_subdirectory(program)
endif()
