add_library(gsyrk_error OBJECT error.c)

# The program and the tests link this, for the back-end table; users link the shared library.
add_library(gsyrk_core STATIC api.c backend.c backward.c config.c eigenvectors.c interrupt.c
  problem.c product.c require.c results.c rules.c types.c $<TARGET_OBJECTS:gsyrk_error>)
target_link_libraries(gsyrk_core PUBLIC ${CMAKE_DL_LIBS} m)

add_library(gsyrk SHARED $<TARGET_OBJECTS:gsyrk_core>)
add_library(gsyrk::gsyrk ALIAS gsyrk)
target_link_libraries(gsyrk PRIVATE gsyrk_core)
target_include_directories(gsyrk INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(gsyrk PRIVATE LINKER:--exclude-libs,ALL)
# SOVERSION changes only if a program built for an earlier release would break.
set_target_properties(gsyrk PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
