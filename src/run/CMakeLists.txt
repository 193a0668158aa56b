find_package(OpenMP REQUIRED COMPONENTS C)

add_library(gsyrk_run STATIC
  budget.c claim.c conveyor.c cores.c courier.c deal.c definition.c events.c exact.c fingerprint.c
  gemm.c gemm_check.c gram.c gram_check.c lane.c memory.c operands.c pipeline.c placement.c plan.c
  record.c runner.c solve_check.c spool.c verify.c watch.c world.c)
target_link_libraries(gsyrk_run PUBLIC gsyrk_input gsyrk_output PkgConfig::JANSSON OpenMP::OpenMP_C)
