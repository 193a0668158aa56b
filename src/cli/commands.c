#include "cli/command.h"

const gs_command gs_commands[] = {
    {"gram", GS_GRAM, "INPUT", "Write the Gram matrix of each list of vectors.", true,
     gs_job_command, gs_gram_command_open},
    {"solve", GS_SOLVE, "INPUT", "Solve G x = b with the Gram matrix of each list.", true,
     gs_job_command, gs_gram_command_open},
    {"gemm", GS_GEMM, "INPUT", "Write the product of each pair of matrices.", true, gs_job_command,
     gs_gemm_command_open},
    {"status", GS_STATUS, "OUTPUT", "Show how far a job has got, and how to continue it.", false,
     gs_status_command, NULL},
    {"verify", GS_VERIFY, "OUTPUT", "Check the finished blocks, and recompute a sample.", true,
     gs_verify_command, NULL},
    {"devices", GS_DEVICES, NULL, "Show what each rank would run on, and why.", true,
     gs_devices_command, NULL},
    {0},
};
