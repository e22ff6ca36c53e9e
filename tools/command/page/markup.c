/* Turns names and numbers into HTML. */
#include "markup.h"

#include "base/bytes.h"
#include "command/describe.h"

#include <math.h>
#include <string.h>

const char *escaped(arena *a, const char *text) {
  json_t *valid = text_json(a, text);
  if (!valid)
    arena_fail(a, TS_ERROR_MEMORY, "out of memory");
  defer_json(a, valid);
  writer w = {.arena = a};
  for (const char *c = json_string_value(valid); *c; c++)
    if (strchr("&<>\"'", *c))
      write_format(&w, "&#%d;", *c);
    else if ((unsigned char)*c < ' ' && *c != '\n')
      write_format(&w, "\\x%02x", *c);
    else
      write_bytes(&w, c, 1);
  return w.size ? w.data : "";
}

const char *rounded(arena *a, double value) {
  int decimals = isnormal(value) ? (int)fmax(2 - floor(log10(fabs(value))), 0) : 0;
  return arena_format(a, "%.*f", decimals, value);
}

const char *with_prefix(arena *a, double value, const char *unit) {
  static const char prefixes[] = "kMGTPE";
  int power = 0;
  for (; value >= 1000 && prefixes[power]; power++)
    value /= 1000;
  return power ? arena_format(a, "%s&nbsp;%c%s", rounded(a, value), prefixes[power - 1], unit)
               : arena_format(a, "%.0f&nbsp;%s", value, unit);
}
