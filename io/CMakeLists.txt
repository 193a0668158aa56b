add_library(gsyrk_h5 STATIC h5.c text.c)
target_link_libraries(gsyrk_h5 PUBLIC HDF5::HDF5 MPI::MPI_C gsyrk_core)
add_subdirectory(output)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS array/*.c hdf5/*.c model/*.c problem/*.c raw/*.c)
add_library(gsyrk_input STATIC ${sources})
target_link_libraries(gsyrk_input PUBLIC gsyrk_h5 PRIVATE gsyrk_output PkgConfig::LIBDEFLATE
  PkgConfig::LIBLZF PkgConfig::LIBZSTD PkgConfig::LIBZIP PkgConfig::ZLIB PkgConfig::JANSSON)
# Lets loops that compare floats be vectorised.
set_source_files_properties(array/convert.c PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
