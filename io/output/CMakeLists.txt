find_package(Threads REQUIRED)

add_library(gsyrk_output STATIC create.c format.c lock.c matlab.c names.c reader.c rows.c syncer.c writer.c)
target_link_libraries(gsyrk_output PUBLIC gsyrk_h5 PkgConfig::XXHASH Threads::Threads)
