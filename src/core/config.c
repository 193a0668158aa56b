/* Checking the descriptors of a context: gsyrk_config and gsyrk_counts. */
#include "core/descriptor.h"
#include "core/require.h"

/* The sizes of the first release. They stay as they are when a descriptor grows. */
#define FIRST_CONFIG_SIZE GS_SIZE_UP_TO(gsyrk_config, kernel)
#define FIRST_COUNTS_SIZE GS_SIZE_UP_TO(gsyrk_counts, failed_solves)

gsyrk_status gs_config_read(const gsyrk_config *given, gsyrk_config *config, gs_error *error) {
  *config = (gsyrk_config){.size = sizeof *config};
  if (!given) return GSYRK_OK;
  GS_TRY(gs_copy_descriptor("config", given, FIRST_CONFIG_SIZE, config, sizeof *config, error));
  GS_REQUIRE((unsigned)config->device <= GSYRK_CUDA, "device is not a gsyrk_device");
  GS_REQUIRE((unsigned)config->kernel <= GSYRK_KERNEL_CUBLAS, "kernel is not a gsyrk_kernel");
  GS_REQUIRE(config->kernel == GSYRK_KERNEL_AUTO || config->device == GSYRK_CUDA,
             "the cublas kernel needs the cuda device");
  GS_TRY(gs_check_count("ordinal", config->ordinal, error));
  GS_TRY(gs_check_count("solve_scratch", config->solve_scratch, error));
  return gs_check_count("threads", config->threads, error);
}

gsyrk_status gs_counts_check(const gsyrk_counts *counts, gs_error *error) {
  return counts ? gs_check_size("counts", counts->size, FIRST_COUNTS_SIZE, error) : GSYRK_OK;
}
