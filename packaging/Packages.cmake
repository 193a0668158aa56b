# cpack makes a .tar.gz, and a .deb where dpkg's tools are there to work out its dependencies.
set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()

set(CPACK_PACKAGE_CONTACT "The gsyrk project" CACHE STRING "Who answers for the packages")
set(CPACK_PACKAGE_FILE_NAME gsyrk-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_DESCRIPTION
  "A program that runs under MPI or Slurm, and a C library, for CPUs and
NVIDIA GPUs. The driver, cuBLAS, cuSOLVER and NCCL are loaded only when needed.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# CPack could write this, but would warn of each plug-in as a library without a version.
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
get_target_property(soversion gsyrk SOVERSION)
file(WRITE ${CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA}
  "libgsyrk ${soversion} gsyrk (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
if(GSYRK_PROGRAM)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, hdf5-filter-plugin")
  # The launcher, which no library leads to.
  if(MPI_C_LIBRARIES MATCHES mpich)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS mpich)
  else()
    set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
  endif()
endif()

include(CPack)
