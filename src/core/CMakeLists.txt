add_library(gsyrk_error OBJECT error.c)

# The program and the tests link this, for the back-end table; users link the shared library.
add_library(gsyrk_core STATIC api.c backend.c descriptor.c product.c require.c
  $<TARGET_OBJECTS:gsyrk_error>)
target_link_libraries(gsyrk_core PUBLIC ${CMAKE_DL_LIBS} m)

add_library(gsyrk SHARED $<TARGET_OBJECTS:gsyrk_core>)
target_link_libraries(gsyrk PRIVATE gsyrk_core)
set_target_properties(gsyrk PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
