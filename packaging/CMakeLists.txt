# What cmake --install and CPack deliver. Every path in it is relative, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# A binary has one run path, in the build folder and installed. To rewrite it at installation CMake
# would pad it with empty entries, and the loader takes those for the current folder.
function(set_run_path target)
  list(REMOVE_DUPLICATES ARGN)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${ARGN})
endfunction()

function(install_library)
  set_run_path(gsyrk $ORIGIN)
  install(TARGETS gsyrk EXPORT gsyrk INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES ../include/gsyrk.h TYPE INCLUDE)
  if(GSYRK_CUDA)
    set_run_path(gsyrk_cuda)
    install(TARGETS gsyrk_cuda DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()

  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/gsyrk)
  install(EXPORT gsyrk NAMESPACE gsyrk:: FILE gsyrkConfig.cmake DESTINATION ${package})
  write_basic_package_version_file(gsyrkConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gsyrkConfigVersion.cmake DESTINATION ${package})

  file(RELATIVE_PATH to_headers
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(gsyrk.pc.in gsyrk.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gsyrk.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

function(install_program)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  # CMake adds the folders of linked libraries by itself, but not those inside the checkout.
  set(folders ${HDF5_C_LIBRARIES} ${MPI_C_LIBRARIES})
  list(FILTER folders INCLUDE REGEX "^/")
  list(TRANSFORM folders REPLACE "/[^/]*$" "")
  list(REMOVE_ITEM folders ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
  set_run_path(gsyrk_program $ORIGIN/${to_libraries} $ORIGIN/../lib ${folders})
  install(TARGETS gsyrk_program)
  install(FILES completion.bash RENAME gsyrk
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(DIRECTORY ../jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/gsyrk)
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    return()
  endif()

  add_executable(gsyrk_write_man_page man_page.c)
  target_link_libraries(gsyrk_write_man_page PRIVATE gsyrk_cli)
  set_target_properties(gsyrk_write_man_page PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
  configure_file(gsyrk.1.in gsyrk.1.in @ONLY)
  add_custom_command(OUTPUT gsyrk.1 COMMAND gsyrk_write_man_page < gsyrk.1.in > gsyrk.1
    DEPENDS gsyrk_write_man_page ${CMAKE_CURRENT_BINARY_DIR}/gsyrk.1.in)
  add_custom_target(gsyrk_man_page ALL DEPENDS gsyrk.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gsyrk.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endfunction()

function(install_mex_functions)
  set(folder ${CMAKE_INSTALL_LIBDIR}/gsyrk/matlab)
  foreach(name gsyrk_eigh gsyrk_gemm gsyrk_gram gsyrk_solve)
    foreach(module octave_${name} matlab_${name})
      if(TARGET ${module})
        set_run_path(${module})
        install(TARGETS ${module} DESTINATION ${folder})
        install(FILES ../bindings/matlab/${name}.m DESTINATION ${folder})
      endif()
    endforeach()
  endforeach()
endfunction()

install_library()
if(GSYRK_PROGRAM)
  install_program()
endif()
install_mex_functions()
install(FILES ../README.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(DIRECTORY ../examples DESTINATION ${CMAKE_INSTALL_DATADIR}/gsyrk PATTERN __pycache__ EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  include(Packages.cmake)
endif()
