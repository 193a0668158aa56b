# What the program needs beyond the library.
find_package(MPI REQUIRED COMPONENTS C)

# h5pcc fails in a folder with a space in its name, and FindHDF5 then searches these.
pkg_check_modules(HDF5_HINT QUIET hdf5-mpi)
list(APPEND CMAKE_INCLUDE_PATH ${HDF5_HINT_INCLUDE_DIRS})
list(APPEND CMAKE_LIBRARY_PATH ${HDF5_HINT_LIBRARY_DIRS})
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is serial. Install a parallel one "
    "(libhdf5-openmpi-dev on Debian and Ubuntu) or point HDF5_ROOT at one, and configure a fresh "
    "build folder. -DGSYRK_PROGRAM=OFF builds the library alone.")
endif()

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
