#include "cli/parse.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "cli/values.h"
#include "io/output/names.h"
#include "io/text.h"

/* What getopt_long returns for an argument that is no option, and for option 0. */
enum { POSITIONAL = 1, FIRST_CODE = 256, HELP_COLUMN = 28 };

static bool takes(const gs_command *command, const gs_option *option) {
  return option->commands & command->bit;
}

static gsyrk_status take_file(gs_settings *settings, const char *argument, gs_error *error) {
  const gs_command *command = settings->command;
  if (command->file && !settings->file) {
    settings->file = argument;
    return GSYRK_OK;
  }
  return GS_FAIL(error, GSYRK_INVALID, "%s takes %s %s, so '%s' is one too many%s", command->name,
                 command->file ? "one" : "no", command->file ? command->file : "file",
                 gs_shown(argument).text, command->open ? "; the output follows -o" : "");
}

/* Null for an abbreviation too, since a later release's new option could change its meaning. */
static const gs_option *option_typed(const char *typed) {
  for (const gs_option *option = gs_options; option < gs_options + GS_OPTION_COUNT; option++) {
    if (typed[1] == option->letter) return option;
    size_t length = strlen(option->name);
    if (typed[1] == '-' && strcspn(typed + 2, "=") == length &&
        strncmp(typed + 2, option->name, length) == 0)
      return option;
  }
  return NULL;
}

static gsyrk_status take_option(gs_settings *settings, const char *typed, int code,
                                gs_error *error) {
  const gs_option *option = option_typed(typed);
  const char *command = settings->command->name;
  if (!option || !takes(settings->command, option))
    return GS_FAIL(error, GSYRK_INVALID, "%s is not an option of %s; see gsyrk %s --help",
                   gs_shown(typed).text, command, command);
  if (code == ':')
    return GS_FAIL(error, GSYRK_INVALID, "--%s needs a value: %s", option->name, option->argument);
  if (code == '?') return GS_FAIL(error, GSYRK_INVALID, "--%s takes no value", option->name);
  gs_value *value = &settings->value[option - gs_options];
  GS_TRY(gs_value_parse(option, optarg, value, error));
  value->given = true;
  return GSYRK_OK;
}

/* It goes on after a mistake, so that a later --help or --json still counts. */
static gsyrk_status take_arguments(int count, char *const *arguments, gs_settings *settings,
                                   gs_error *error) {
  struct option known[GS_OPTION_COUNT + 1] = {0};
  for (int o = 0; o < GS_OPTION_COUNT; o++)
    known[o] = (struct option){gs_options[o].name, gs_options[o].kind != GS_FLAG, NULL, FIRST_CODE};
  gsyrk_status first = GSYRK_OK;
  gs_error later;
  optind = 0;
  for (int at = 1, code = 0; code != -1; at = optind) {
    code = getopt_long(count, arguments, "-:o:h", known, NULL);
    gs_error *where = first == GSYRK_OK ? error : &later;
    gsyrk_status status = GSYRK_OK;
    if (code == POSITIONAL)
      status = take_file(settings, optarg, where);
    else if (code != -1)
      status = take_option(settings, arguments[at], code, where);
    if (first == GSYRK_OK) first = status;
  }
  GS_TRY(first);
  for (int at = optind; at < count; at++) GS_TRY(take_file(settings, arguments[at], error));
  return GSYRK_OK;
}

static gsyrk_status check_together(const gs_settings *settings, gs_error *error) {
  const gs_value *value = settings->value;
  const gs_command *command = settings->command;
  gs_wishes wishes = gs_wishes_of(settings);
  if (command->file && !settings->file)
    return GS_FAIL(error, GSYRK_INVALID, "%s needs an %s; see gsyrk %s --help", command->name,
                   command->file, command->name);
  if (wishes.kernel == GSYRK_KERNEL_CUBLAS && wishes.device == GS_CPU_ONLY)
    return GS_FAIL(error, GSYRK_INVALID, "--kernel cublas does not go with --device cpu");
  if (value[GS_OPT_RANKS].given && !value[GS_OPT_DRY_RUN].given)
    return GS_FAIL(error, GSYRK_INVALID,
                   "--ranks goes with --dry-run only; a job's ranks come from mpirun or srun");
  if (value[GS_OPT_INPUT].given && !value[GS_OPT_SAMPLE].integer)
    return GS_FAIL(error, GSYRK_INVALID, "--input goes with --sample only");
  const char *output = value[GS_OPT_OUTPUT].text;
  if (output && gs_is_partial_name(output))
    return GS_FAIL(error, GSYRK_INVALID, "-o %s: leave out " GS_PARTIAL_SUFFIX ", also to continue",
                   gs_shown(output).text);
  gsyrk_type out_type = gs_out_type_of(settings);
  if (output && gs_is_matlab_name(output) && (out_type == GSYRK_F16 || out_type == GSYRK_BF16))
    return GS_FAIL(error, GSYRK_INVALID,
                   "-o %s: a MATLAB file cannot hold 16-bit floats; choose --out-type f32, or an "
                   "output not named .mat",
                   gs_shown(output).text);
  return GSYRK_OK;
}

gsyrk_status gs_parse(int count, char *const *arguments, gs_settings *settings, gs_error *error) {
  *settings = (gs_settings){0};
  for (int o = 0; o < GS_OPTION_COUNT; o++)
    if (gs_options[o].preset)
      GS_TRY(gs_value_parse(&gs_options[o], gs_options[o].preset, &settings->value[o], error));
  if (count < 1) return GS_FAIL(error, GSYRK_INVALID, "no command was given; see gsyrk --help");
  for (const gs_command *command = gs_commands; command->name; command++)
    if (strcmp(command->name, arguments[0]) == 0) settings->command = command;
  if (!settings->command)
    return GS_FAIL(error, GSYRK_INVALID, "'%s' is not a command; see gsyrk --help",
                   gs_shown(arguments[0]).text);
  GS_TRY(take_arguments(count, arguments, settings, error));
  return check_together(settings, error);
}

gs_wishes gs_wishes_of(const gs_settings *settings) {
  const gs_value *value = settings->value;
  return (gs_wishes){.device = (gs_device_choice)value[GS_OPT_DEVICE].integer,
                     .kernel = (gsyrk_kernel)value[GS_OPT_KERNEL].integer,
                     .threads = value[GS_OPT_THREADS].integer,
                     .device_memory = value[GS_OPT_DEVICE_MEMORY].integer};
}

gs_slice gs_batches_of(const gs_settings *settings) {
  const gs_value *batches = &settings->value[GS_OPT_BATCHES];
  return batches->present ? batches->range : GS_ALL_BATCHES;
}

gsyrk_type gs_out_type_of(const gs_settings *settings) {
  const gs_value *type = &settings->value[GS_OPT_OUT_TYPE];
  return type->given ? (gsyrk_type)(GSYRK_F16 + type->integer) : GSYRK_DEFAULT_TYPE;
}

static void print_usage(const gs_command *command) {
  printf("gsyrk %s%s%s%s [options]\n", command->name, command->file ? " " : "",
         command->file ? command->file : "", command->open ? " -o OUTPUT" : "");
}

static void print_option(const gs_option *option) {
  int width = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
  width += printf("--%s %s", option->name, option->argument ? option->argument : "");
  printf("%*s%s", width < HELP_COLUMN ? HELP_COLUMN - width : 2, "", option->help);
  if (option->preset) printf(" [%s]", option->preset);
  printf("\n");
}

static void print_overview(void) {
  printf("gsyrk computes batches of Gram matrices, solves and products, from HDF5 to HDF5.\n"
         "Run it alone, or under mpirun or srun --mpi=pmix.\n\n");
  for (const gs_command *command = gs_commands; command->name; command++) {
    printf("  ");
    print_usage(command);
    printf("      %s\n", command->help);
  }
  printf("  gsyrk COMMAND --help | --version\n\n"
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
  for (const gs_option *option = gs_options; option < gs_options + GS_OPTION_COUNT; option++) {
    if (!takes(command, option)) continue;
    if (option->heading && command->open) printf("\n%s:\n", option->heading);
    print_option(option);
  }
}
