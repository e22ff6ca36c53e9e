/* The subcommands, and the parsing of their arguments. Wrong usage ends the process with status 2;
 * any other failure goes through the arena. */
#pragma once

#include "base/arena.h"

#include <getopt.h>
#include <tensorsched/tensorsched.h>

/* values[0] is the subcommand's name. */
typedef struct arguments {
  int count;
  char **values;
} arguments;

void command_tune(arena *a, const arguments *given);
void command_check(arena *a, const arguments *given);
void command_verify(arena *a, const arguments *given);
void command_discover(arena *a, const arguments *given);
void command_advise(arena *a, const arguments *given);
void command_run(arena *a, const arguments *given);
void command_conform(arena *a, const arguments *given);
void command_export(arena *a, const arguments *given);
void command_db(arena *a, const arguments *given);
void command_inspect(arena *a, const arguments *given);
void command_report(arena *a, const arguments *given);

PRINTF_LIKE(1) _Noreturn void usage_fail(const char *format, ...);

/* getopt_long, with its complaints turned into usage_fail. `letters` starts with a colon. */
int next_option(const arguments *given, const char *letters, const struct option *options);
/* After the last option: the one argument that is left. */
const char *only_operand(const arguments *given, const char *what);

/* Both take the whole text or nothing, with no sign and no spaces. */
uint64_t parse_count(const char *flag, const char *text, uint64_t least, uint64_t most);
double parse_seconds(const char *flag, const char *text);
/* Adds the NAME=SIZE or NAME=LEAST..MOST of a --dim. */
void parse_dimension(arena *a, ts_onnx_options *dims, const char *text);
void require_single_sizes(const ts_onnx_options *dims);
