/* Prints --help from the tables of commands and options. */
#include "cli/help.h"

#include <stdio.h>

enum { HELP_COLUMN = 28 };

static void print_usage(const gs_command *command) {
  printf("gsyrk %s%s%s%s [options]\n", command->name, command->file ? " " : "",
         command->file ? command->file : "", command->operation ? " -o OUTPUT" : "");
}

static void print_option(const gs_option *option) {
  int width = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
  width += printf("--%s %s", option->name, option->argument ? option->argument : "");
  printf("%*s%s", width < HELP_COLUMN ? HELP_COLUMN - width : 2, "", option->help);
  if (option->default_text) printf(" [%s]", option->default_text);
  printf("\n");
}

static void print_overview(void) {
  printf("gsyrk computes batches of Gram matrices, solves, eigenvectors and products, into HDF5.\n"
         "It also trains recommenders, on ratings that gsyrk-import converts from CSV or Parquet.\n"
         "It reads HDF5, .npy, .npz, .mat, .safetensors, .fvecs, .fbin and their like.\n"
         "Run it alone, or under mpirun or srun --mpi=$(gsyrk --mpi-type).\n\n");
  for (const gs_command *command = gs_commands(); command->name; command++) {
    printf("  ");
    print_usage(command);
    printf("      %s\n", command->help);
  }
  printf("  gsyrk COMMAND --help | --version | --mpi-type\n\n"
         "Exit codes: 0 done, 1 failed or found a difference, 2 bad command line or input,\n"
         "75 not finished: the same command continues.\n");
}

void gs_print_help(const gs_command *command) {
  if (!command) {
    print_overview();
    return;
  }
  printf("Usage: ");
  print_usage(command);
  printf("%s\n\n", command->help);
  for (int o = 0; o < command->options.count; o++) {
    const gs_option *option = command->options.at[o];
    if (option->heading && command->operation) printf("\n%s:\n", option->heading);
    print_option(option);
  }
}
