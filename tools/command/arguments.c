/* Parses the arguments of a subcommand. */
#include "command.h"

#include "base/type.h"
#include "ir/program.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

void usage_fail(const char *format, ...) {
  ts_error error = {0};
  va_list list;
  va_start(list, format);
  error_set_list(&error, TS_ERROR_INVALID, format, list);
  va_end(list);
  fprintf(stderr, "tensorsched: %s\nSee `tensorsched --help`.\n", error.message);
  exit(EXIT_USAGE);
}

int next_option(const arguments *given, const char *letters, const struct option *options) {
  int option = getopt_long(given->count, given->values, letters, options, NULL);
  const char *word = given->values[optind - 1];
  if (option == ':')
    usage_fail("%s needs a value", word);
  if (option == '?' && isgraph((unsigned char)optopt))
    usage_fail("%s has no option -%c", given->values[0], optopt);
  /* Amid a word of several letters, optind has not yet passed that word. */
  if (option == '?' && !isascii(optopt) && optopt <= UCHAR_MAX)
    usage_fail("%s has no option that starts with the byte \\x%02x", given->values[0],
               (unsigned char)optopt);
  if (option == '?')
    usage_fail("%s has no option %s", given->values[0], word);
  return option;
}

const char *only_operand(const arguments *given, const char *what) {
  if (optind == given->count)
    usage_fail("%s needs a %s", given->values[0], what);
  if (optind + 1 < given->count)
    usage_fail("%s takes one %s, and \"%s\" is a second", given->values[0], what,
               given->values[optind + 1]);
  return given->values[optind];
}

uint64_t parse_count(const char *flag, const char *text, uint64_t least, uint64_t most) {
  char *end;
  errno = 0;
  uint64_t value = strtoull(text, &end, 10);
  if (!isdigit((unsigned char)*text) || *end || errno || value < least || value > most)
    usage_fail("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", and not \"%s\"", flag,
               least, most, text);
  return value;
}

double parse_seconds(const char *flag, const char *text) {
  char *end;
  errno = 0;
  double value = strtod(text, &end);
  bool decimal = strspn(text, "0123456789.") && !strpbrk(text, "xX");
  if (!decimal || *end || errno)
    usage_fail("%s takes a number of seconds, and not \"%s\"", flag, text);
  return value;
}

void parse_dimension(arena *a, ts_onnx_options *dims, const char *text) {
  const char *equals = strrchr(text, '=');
  if (!equals || equals == text)
    usage_fail("--dim takes NAME=SIZE, and not \"%s\"", text);
  const char *name = arena_format(a, "%.*s", (int)(equals - text), text);
  for (uint32_t i = 0; i < dims->dim_count; i++)
    if (!strcmp(name, dims->dim_names[i]))
      usage_fail("--dim %s is given twice", name);
  const char **names = (const char **)dims->dim_names;
  int64_t *sizes = (int64_t *)dims->dim_sizes, *least = (int64_t *)dims->dim_least;
  const char *first = equals + 1, *dots = strstr(first, ".."), *last = dots ? dots + 2 : first;
  first = dots ? arena_format(a, "%.*s", (int)(dots - first), first) : first;
  uint64_t start = parse_count("--dim", first, 0, MAX_ELEMENTS);
  uint32_t size_count = dims->dim_count, least_count = dims->dim_count;
  PUSH(a, least, least_count, (int64_t)start);
  PUSH(a, sizes, size_count, (int64_t)parse_count("--dim", last, start, MAX_ELEMENTS));
  PUSH(a, names, dims->dim_count, name);
  dims->dim_names = names;
  dims->dim_sizes = sizes;
  dims->dim_least = least;
}

void require_single_sizes(const ts_onnx_options *dims) {
  for (uint32_t i = 0; i < dims->dim_count; i++)
    if (dims->dim_least[i] != dims->dim_sizes[i])
      usage_fail("only tune and check take a range; give --dim %s one size", dims->dim_names[i]);
}
