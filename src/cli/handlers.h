/* What each command runs. Each is in the file of its name, and job.c serves the other operations.
 */
#pragma once

#include "io/output/names.h"
#include "ops/options.h"

gsyrk_status gs_job_command(gs_settings *settings, gs_error *error);
gsyrk_status gs_als_command(gs_settings *settings, gs_error *error);
gsyrk_status gs_status_command(gs_settings *settings, gs_error *error);
gsyrk_status gs_verify_command(gs_settings *settings, gs_error *error);
gsyrk_status gs_devices_command(gs_settings *settings, gs_error *error);

/* What status and verify run if their file is a model. */
gsyrk_status gs_model_status(const char *given, const gs_names *names, bool running,
                             gs_error *error);
gsyrk_status gs_model_verify(const char *path, const gs_settings *settings, gs_error *error);
