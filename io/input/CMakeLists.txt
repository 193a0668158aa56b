pkg_check_modules(LIBDEFLATE REQUIRED IMPORTED_TARGET libdeflate)

add_library(gsyrk_input STATIC
  array.c attribute.c band.c block.c chunk.c convert.c element.c file.c indices.c input.c limits.c
  lists.c lzf.c mapping.c notes.c place.c refuse.c relay.c shape.c shared.c storage.c suggest.c
  tiles.c virtual.c gemm/fit.c gemm/open.c gemm/read.c)
target_link_libraries(gsyrk_input PUBLIC gsyrk_h5 PRIVATE gsyrk_output PkgConfig::LIBDEFLATE)
# Lets loops that compare floats be vectorised.
set_source_files_properties(convert.c PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
