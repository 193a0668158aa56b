file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(gsyrk_core PRIVATE ${sources})
