/* Cuts PTX into words and marks. */
#include "emulator/tokens.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_in_word(char c) { return isalnum((unsigned char)c) || (c && strchr("_$%.", c)); }

/* A pragma that is too new for a module's version stands in a comment, and still counts. */
static const char *skip_blanks(scanner *s, const char *at) {
  for (bool in_comment = false; *at; at++) {
    s->line += *at == '\n';
    if (at[0] == (in_comment ? '*' : '/') && at[1] == (in_comment ? '/' : '*')) {
      in_comment = !in_comment;
      at++;
    } else if (!in_comment && at[0] == '/' && at[1] == '/') {
      at += strncmp(at, "// .pragma", strlen("// .pragma")) ? strcspn(at, "\n") - 1 : 1;
    } else if (!in_comment && !isspace((unsigned char)*at)) {
      break;
    }
  }
  return at;
}

token scan_take(scanner *s) {
  token taken = s->next;
  s->last_line = s->line;
  const char *start = skip_blanks(s, taken.text + taken.length), *end = start;
  while (is_in_word(*end) || (end[0] == ':' && end[1] == ':'))
    end += *end == ':' ? 2 : 1;
  s->next = (token){start, end == start ? *start != '\0' : (int)(end - start)};
  return taken;
}

scanner scan_start(arena *a, const char *text) {
  scanner s = {a, {text, 0}, 1, 1};
  scan_take(&s);
  return s;
}

int token_compare(token x, token y) {
  return x.length != y.length ? x.length - y.length : memcmp(x.text, y.text, (size_t)x.length);
}

bool token_is(token t, const char *text) {
  return !token_compare(t, (token){text, (int)strlen(text)});
}

bool scan_accept(scanner *s, const char *text) {
  if (!token_is(s->next, text))
    return false;
  scan_take(s);
  return true;
}

void scan_expect(scanner *s, const char *text) {
  token found = scan_take(s);
  if (!token_is(found, text))
    scan_refuse(s, "expected \"%s\", and found \"%.*s\"", text, TOKEN_TEXT(found));
}

bool scan_sees_number(const scanner *s) {
  return *s->next.text == '-' || isdigit((unsigned char)*s->next.text);
}

uint64_t scan_number(scanner *s) {
  bool negative = scan_accept(s, "-");
  token t = scan_take(s);
  bool is_float = t.length > 2 && t.text[0] == '0' && strchr("fFdD", t.text[1]);
  char *end;
  uint64_t value = is_float ? strtoull(t.text + 2, &end, 16) : strtoull(t.text, &end, 0);
  if (!t.length || end + (*end == 'U') != t.text + t.length || (negative && is_float))
    scan_refuse(s, "\"%.*s\" is no number that the emulator reads", TOKEN_TEXT(t));
  return negative ? -value : value;
}

int scan_count(scanner *s, int most) {
  uint64_t value = scan_number(s);
  if (value > (uint64_t)most)
    scan_refuse(s, "%lld is not from 0 to %d", (long long)value, most);
  return (int)value;
}

void scan_refuse(const scanner *s, const char *format, ...) {
  ts_error error = {0};
  va_list arguments;
  va_start(arguments, format);
  error_set_list(&error, TS_ERROR_UNSUPPORTED, format, arguments);
  va_end(arguments);
  error_prefix(&error, "line %d of the PTX", s->last_line);
  arena_raise(s->arena, &error);
}
