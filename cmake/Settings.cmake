# How all host code is compiled, and where it goes.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Programs and the library find the CUDA plug-in through this.
set(CMAKE_BUILD_RPATH "$ORIGIN/../lib")

include_directories(include src .)
add_compile_definitions(_GNU_SOURCE GS_VERSION="${PROJECT_VERSION}")

set(c_flags -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(GSYRK_WERROR)
  list(APPEND c_flags -Werror)
endif()
if(GSYRK_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  list(APPEND c_flags ${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")

if(GSYRK_PROGRAM OR GSYRK_TESTS OR GSYRK_BENCH)
  find_package(PkgConfig REQUIRED)
endif()
