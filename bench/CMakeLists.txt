add_subdirectory(cpu)
add_subdirectory(gpu/cublasdx)
