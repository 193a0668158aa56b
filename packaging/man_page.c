/* Copies the man page from stdin to stdout, and fills in its lists from the program's own tables.
 */
#include <stdio.h>
#include <string.h>

#include "cli/command.h"

/* A plain hyphen or apostrophe would be typeset, and could not be searched for or pasted. */
static void print_text(const char *text) {
  for (; *text; text++) {
    if (*text == '\'')
      printf("\\(aq");
    else
      printf(*text == '-' || *text == '\\' ? "\\%c" : "%c", *text);
  }
}

static void print_commands(void) {
  for (const gs_command *command = gs_commands; command->name; command++) {
    printf(".TP\n\\fB%s\\fR", command->name);
    if (command->file) printf(" \\fI%s\\fR", command->file);
    printf("%s\n", command->open ? " \\fB\\-o\\fR \\fIOUTPUT\\fR" : "");
    print_text(command->help);
    printf("\n");
  }
}

static void print_option(const gs_option *option) {
  printf(".TP\n\\fB");
  if (option->letter) printf("\\-%c, ", option->letter);
  print_text("--");
  print_text(option->name);
  printf("\\fR \\fI");
  print_text(option->argument ? option->argument : "");
  printf("\\fR\n");
  const char *separator = "(";
  for (const gs_command *command = gs_commands; command->name; command++)
    if (option->commands & command->bit) {
      printf("%s%s", separator, command->name);
      separator = ", ";
    }
  printf(") ");
  print_text(option->help);
  if (option->preset) {
    printf(" [");
    print_text(option->preset);
    printf("]");
  }
  printf("\n");
}

static void print_options(void) {
  const char *heading = "";
  for (const gs_option *option = gs_options; option < gs_options + GS_OPTION_COUNT; option++) {
    if (option->heading && strcmp(option->heading, heading) != 0) {
      heading = option->heading;
      printf(".SS ");
      print_text(heading);
      printf("\n");
    }
    print_option(option);
  }
}

int main(void) {
  char line[256];
  while (fgets(line, sizeof line, stdin)) {
    if (strcmp(line, ".COMMANDS\n") == 0)
      print_commands();
    else if (strcmp(line, ".OPTIONS\n") == 0)
      print_options();
    else
      fputs(line, stdout);
  }
  return fflush(stdout) != 0;
}
