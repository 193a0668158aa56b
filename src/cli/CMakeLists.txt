# Apart from main, so that tests can link the parser.
add_library(gsyrk_cli STATIC
  commands.c console.c devices.c dry_run.c gram.c job.c options.c parse.c progress.c recording.c
  status.c values.c verify.c gemm.c)
target_link_libraries(gsyrk_cli PUBLIC gsyrk_run)

add_executable(gsyrk_program main.c)
target_link_libraries(gsyrk_program PRIVATE gsyrk_cli)
set_target_properties(gsyrk_program PROPERTIES OUTPUT_NAME gsyrk)
