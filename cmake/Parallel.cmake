# What the program needs beyond the library.

# HDF5 works only with the MPI that it was built for, so one that lies beside it comes first.
if(NOT MPI_HOME AND NOT DEFINED ENV{MPI_HOME})
  set(MPI_HOME ${HDF5_ROOT} $ENV{HDF5_ROOT})
endif()
find_package(MPI REQUIRED COMPONENTS C)

# h5pcc fails in a folder with a space in its name, and FindHDF5 then searches these.
pkg_check_modules(HDF5_HINT QUIET hdf5-mpi)
list(APPEND CMAKE_INCLUDE_PATH ${HDF5_HINT_INCLUDE_DIRS})
list(APPEND CMAKE_LIBRARY_PATH ${HDF5_HINT_LIBRARY_DIRS})
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)

# The header is asked, because HDF5_IS_PARALLEL can be false for a parallel HDF5 2.
find_file(hdf5_settings NAMES H5pubconf-64.h H5pubconf.h PATHS ${HDF5_INCLUDE_DIRS}
  NO_DEFAULT_PATH NO_CACHE REQUIRED)
file(STRINGS ${hdf5_settings} parallel REGEX "^#define H5_HAVE_PARALLEL 1")
if(NOT parallel)
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is serial. Install a parallel one "
    "(libhdf5-openmpi-dev on Debian and Ubuntu) or point HDF5_ROOT at one, and configure a fresh "
    "build folder. -DGSYRK_PROGRAM=OFF builds the library alone.")
endif()

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(LIBDEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(LIBLZF REQUIRED IMPORTED_TARGET liblzf)
pkg_check_modules(LIBZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
