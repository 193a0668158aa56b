/* Builds the table of commands, and gives each its options. */
#include "cli/command.h"

#include <assert.h>
#include <string.h>

#include "cli/handlers.h"

/* Bits for the commands that take an option. PASSES stands for all operations but als. */
enum { PASSES = 1, ALS = 2, JOBS = PASSES | ALS, STATUS = 4, VERIFY = 8, DEVICES = 16, ALL = 31 };

enum { MAX_COMMANDS = 16 };

static const gs_option output_option[] = {
    {"output", GS_THIS_RUN, GS_NAME, "OUTPUT", .letter = 'o',
     .help = "the file to write, or to continue"},
    {0},
};

/* The options that do not belong to an operation. */
static const struct {
  unsigned commands;
  gs_option option;
} general_options[] = {
    {JOBS | DEVICES,
     {"device", GS_REPEATED, GS_CHOICE, "auto|cuda|cpu", .default_text = "auto",
      .help = "auto takes GPUs if every rank has one", .heading = "Running"}},
    {PASSES,
     {"kernel", GS_REPEATED, GS_CHOICE, "auto|cublas", .default_text = "auto",
      .help = "cublas: gather, then cuBLAS, as a cross-check"}},
    {JOBS | DEVICES,
     {"threads", GS_THIS_RUN, GS_INTEGER, "N", .min = 1, .max = 4096,
      .help = "for each rank [its share of the node's cores]"}},
    {JOBS,
     {"device-memory", GS_REPEATED, GS_SIZE, "SIZE",
      .help = "for each rank, as 512M or 20G [what is free]"}},
    {PASSES,
     {"batches", GS_SETS_RESULT, GS_RANGE, "START:STOP",
      .help = "only these batches, into an OUTPUT of their own"}},
    {JOBS,
     {"time-limit", GS_THIS_RUN, GS_SECONDS, "SECONDS",
      .help = "then stop with exit code 75, ready to continue"}},
    {JOBS | VERIFY | DEVICES,
     {"timeout", GS_THIS_RUN, GS_SECONDS, "SECONDS", .default_text = "300", .min = 1,
      .help = "give up on a rank that is silent for this long"}},
    {JOBS,
     {"force", GS_THIS_RUN, GS_FLAG, .help = "replace an OUTPUT that belongs to another job"}},
    {JOBS,
     {"dry-run", GS_THIS_RUN, GS_FLAG, .help = "show sizes and each rank's share; write nothing"}},
    {JOBS,
     {"ranks", GS_THIS_RUN, GS_INTEGER, "R", .min = 1, .max = 1 << 20,
      .help = "with --dry-run: plan for R ranks"}},

    {VERIFY,
     {"sample", GS_THIS_RUN, GS_INTEGER, "N", .default_text = "0", .max = INT64_MAX,
      .help = "also recompute N batches from the inputs"}},
    {VERIFY,
     {"input", GS_THIS_RUN, GS_NAME, "INPUT",
      .help = "with --sample: the job's INPUT, if it was moved or renamed"}},
    {VERIFY,
     {"repair", GS_THIS_RUN, GS_FLAG,
      .help = "reopen the job, so that it recomputes what is damaged"}},

    {ALL,
     {"json", GS_THIS_RUN, GS_FLAG, .help = "report as one JSON object on stdout",
      .heading = "Reporting"}},
    {JOBS | VERIFY,
     {"quiet", GS_THIS_RUN, GS_FLAG, .help = "no progress or summary; warnings and errors stay"}},
    {ALL, {"help", GS_THIS_RUN, GS_FLAG, .letter = 'h', .help = "show this"}},
};

static gs_command commands[MAX_COMMANDS + 1];
static int command_count;

static void add_option(gs_command *command, const gs_option *option) {
  assert(command->options.count < GS_MAX_OPTIONS);
  command->options.at[command->options.count++] = option;
}

static void add_option_table(gs_command *command, const gs_option *table) {
  for (const gs_option *option = table; option && option->name; option++)
    add_option(command, option);
}

static void add_command(unsigned bit, gs_command command) {
  if (command.operation) {
    add_option_table(&command, output_option);
    for (int t = 0; t < GS_MAX_OPTION_TABLES; t++)
      add_option_table(&command, command.operation->options[t]);
  }
  for (size_t o = 0; o < sizeof general_options / sizeof *general_options; o++)
    if (general_options[o].commands & bit) add_option(&command, &general_options[o].option);
  assert(command_count < MAX_COMMANDS);
  commands[command_count++] = command;
}

const gs_command *gs_commands(void) {
  if (command_count > 0) return commands;
  for (const gs_operation *const *op = gs_operations; *op; op++)
    add_command((*op)->open ? PASSES : ALS,
                (gs_command){(*op)->name, "INPUT", (*op)->help, .needs_mpi = true,
                             .run = (*op)->open ? gs_job_command : gs_als_command,
                             .operation = *op});
  add_command(STATUS, (gs_command){"status", "OUTPUT",
                                   "Show how far a job has got, and how to continue it.",
                                   .run = gs_status_command});
  add_command(VERIFY,
              (gs_command){"verify", "OUTPUT", "Check the finished blocks, and recompute a sample.",
                           .needs_mpi = true, .run = gs_verify_command});
  add_command(DEVICES, (gs_command){"devices", NULL, "Show what each rank would run on, and why.",
                                    .needs_mpi = true, .run = gs_devices_command});
  return commands;
}

const gs_command *gs_command_named(const char *name) {
  for (const gs_command *command = gs_commands(); command->name; command++)
    if (strcmp(command->name, name) == 0) return command;
  return NULL;
}
