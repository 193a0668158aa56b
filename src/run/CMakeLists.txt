find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(gsyrk_run STATIC ${sources})
target_link_libraries(gsyrk_run PUBLIC gsyrk_input gsyrk_output PkgConfig::JANSSON OpenMP::OpenMP_C)

# On x86, some builds of xxHash can choose AVX2 or AVX-512 at run time. The hashes are the same.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::XXHASH)
check_symbol_exists(XXH3_64bits_withSeed_dispatch xxh_x86dispatch.h GSYRK_XXHASH_DISPATCH)
if(GSYRK_XXHASH_DISPATCH)
  target_compile_options(gsyrk_run PRIVATE "SHELL:-include xxh_x86dispatch.h")
endif()
