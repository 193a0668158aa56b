add_library(gsyrk_h5 STATIC h5.c text.c)
target_link_libraries(gsyrk_h5 PUBLIC HDF5::HDF5 MPI::MPI_C gsyrk_core)
add_subdirectory(input)
add_subdirectory(output)
