/* Cuts PTX into words and marks. */
#pragma once

#include "base/arena.h"

/* A word has its dots and double colons, as in "ld.shared::cta.f32". At the end of the text, the
 * length is 0. */
typedef struct token {
  const char *text;
  int length;
} token;
#define TOKEN_TEXT(t) (t).length, (t).text

typedef struct scanner {
  arena *arena;
  token next;
  int line;      /* of `next` */
  int last_line; /* of the token before */
} scanner;

scanner scan_start(arena *a, const char *text);
token scan_take(scanner *s);
/* Takes the next token only if it is this one. */
bool scan_accept(scanner *s, const char *text);
void scan_expect(scanner *s, const char *text);
bool scan_sees_number(const scanner *s);
/* An integer, which may be negative, or the bits of a float that is written 0f or 0d. */
uint64_t scan_number(scanner *s);
/* A number from 0 to `most`. */
int scan_count(scanner *s, int most);
PRINTF_LIKE(2) _Noreturn void scan_refuse(const scanner *s, const char *format, ...);

int token_compare(token x, token y);
bool token_is(token t, const char *text);
