/* Parses a command line with getopt_long, and refuses options that do not go together. */
#include "cli/parse.h"

#include <getopt.h>
#include <string.h>

#include "io/output/names.h"
#include "io/text.h"

/* What getopt_long returns for an argument that is not an option, and for any long option. */
enum { POSITIONAL = 1, LONG_OPTION = 256 };

static gsyrk_status take_file(const gs_command *command, const char *argument,
                              gs_settings *settings, gs_error *error) {
  if (command->file && !settings->file) {
    settings->file = argument;
    return GSYRK_OK;
  }
  return GS_FAIL(error, GSYRK_INVALID, "%s takes %s %s, so '%s' is one too many%s", command->name,
                 command->file ? "one" : "no", command->file ? command->file : "file",
                 gs_shown(argument).text, command->operation ? "; the output follows -o" : "");
}

/* The position of the option that was typed, or -1. Unlike getopt_long, this takes no abbreviation,
 * because a new option in a later release could change its meaning. */
static int find_option(const gs_option_list *options, const char *typed) {
  for (int o = 0; o < options->count; o++) {
    const gs_option *option = options->at[o];
    if (typed[1] == option->letter) return o;
    size_t length = strlen(option->name);
    if (typed[1] == '-' && strcspn(typed + 2, "=") == length &&
        strncmp(typed + 2, option->name, length) == 0)
      return o;
  }
  return -1;
}

/* `code` is what getopt_long returned for it. */
static gsyrk_status take_option(const char *typed, int code, gs_settings *settings,
                                gs_error *error) {
  int o = find_option(&settings->options, typed);
  if (o < 0)
    return GS_FAIL(error, GSYRK_INVALID, "%s is not an option of %s; see gsyrk %s --help",
                   gs_shown(typed).text, settings->command, settings->command);
  const gs_option *option = settings->options.at[o];
  if (code == ':')
    return GS_FAIL(error, GSYRK_INVALID, "--%s needs a value: %s", option->name, option->argument);
  if (code == '?') return GS_FAIL(error, GSYRK_INVALID, "--%s takes no value", option->name);
  gs_value *value = &settings->values[o];
  int64_t earlier = value->integer;
  GS_TRY(gs_value_parse(option, optarg, value, error));
  if (option->kind == GS_CHOICES) value->integer |= earlier;
  value->given = true;
  return GSYRK_OK;
}

/* Reports the first mistake, but reads on, so that a later --help or --json still counts. */
static gsyrk_status take_arguments(const gs_command *command, int count, char *const *arguments,
                                   gs_settings *settings, gs_error *error) {
  struct option known[GS_MAX_OPTIONS + 1] = {0};
  for (int o = 0; o < command->options.count; o++) {
    const gs_option *option = command->options.at[o];
    known[o] = (struct option){option->name, option->kind != GS_FLAG, NULL, LONG_OPTION};
  }
  gsyrk_status first = GSYRK_OK;
  gs_error later;
  optind = 0;
  for (int at = 1, code = 0; code != -1; at = optind) {
    code = getopt_long(count, arguments, "-:o:h", known, NULL);
    gs_error *where = first == GSYRK_OK ? error : &later;
    gsyrk_status status = GSYRK_OK;
    if (code == POSITIONAL)
      status = take_file(command, optarg, settings, where);
    else if (code != -1)
      status = take_option(arguments[at], code, settings, where);
    if (first == GSYRK_OK) first = status;
  }
  GS_TRY(first);
  for (int at = optind; at < count; at++)
    GS_TRY(take_file(command, arguments[at], settings, error));
  return GSYRK_OK;
}

static gsyrk_status check_combinations(const gs_settings *settings, gs_error *error) {
  gs_device_request request = gs_device_request_of(settings);
  if (request.kernel == GSYRK_KERNEL_CUBLAS && request.device == GS_CPU_ONLY)
    return GS_FAIL(error, GSYRK_INVALID, "--kernel cublas does not go with --device cpu");
  if (gs_setting(settings, "ranks")->given && !gs_setting(settings, "dry-run")->given)
    return GS_FAIL(error, GSYRK_INVALID,
                   "--ranks goes with --dry-run only; a job's ranks come from mpirun or srun");
  if (gs_setting(settings, "input")->given && !gs_setting(settings, "sample")->integer)
    return GS_FAIL(error, GSYRK_INVALID, "--input goes with --sample only");
  const char *output = gs_setting(settings, "output")->text;
  if (output && gs_is_partial_name(output))
    return GS_FAIL(error, GSYRK_INVALID, "-o %s: leave out " GS_PARTIAL_SUFFIX ", also to continue",
                   gs_shown(output).text);
  gsyrk_type out_type = gs_out_type(settings);
  if (output && gs_is_matlab_name(output) && (out_type == GSYRK_F16 || out_type == GSYRK_BF16))
    return GS_FAIL(error, GSYRK_INVALID,
                   "-o %s: a MATLAB file cannot hold 16-bit floats; choose --out-type f32, or an "
                   "output not named .mat",
                   gs_shown(output).text);
  return GSYRK_OK;
}

gsyrk_status gs_parse(int count, char *const *arguments, gs_settings *settings, gs_error *error) {
  *settings = (gs_settings){0};
  if (count < 1) return GS_FAIL(error, GSYRK_INVALID, "no command was given; see gsyrk --help");
  const gs_command *command = gs_command_named(arguments[0]);
  if (!command)
    return GS_FAIL(error, GSYRK_INVALID, "'%s' is not a command; see gsyrk --help",
                   gs_shown(arguments[0]).text);
  settings->command = command->name;
  settings->options = command->options;
  for (int o = 0; o < command->options.count; o++) {
    const gs_option *option = command->options.at[o];
    if (option->default_text)
      GS_TRY(gs_value_parse(option, option->default_text, &settings->values[o], error));
  }
  GS_TRY(take_arguments(command, count, arguments, settings, error));
  if (command->file && !settings->file)
    return GS_FAIL(error, GSYRK_INVALID, "%s needs an %s; see gsyrk %s --help", command->name,
                   command->file, command->name);
  return check_combinations(settings, error);
}

gs_device_request gs_device_request_of(const gs_settings *settings) {
  return (gs_device_request){.device = (gs_device_choice)gs_setting(settings, "device")->integer,
                             .kernel = (gsyrk_kernel)gs_setting(settings, "kernel")->integer,
                             .threads = gs_setting(settings, "threads")->integer,
                             .device_memory = gs_setting(settings, "device-memory")->integer};
}

gs_interval gs_batches_of(const gs_settings *settings) {
  const gs_value *batches = gs_setting(settings, "batches");
  return batches->present ? batches->range : GS_ALL_BATCHES;
}
