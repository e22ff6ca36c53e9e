/* Renames words in source text, and quotes a model's text for it. */
#include "export/export.h"

#include <string.h>

static const char word_letters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$";

void write_renamed(writer *w, const char *text, const renaming *renamings, int count) {
  while (*text) {
    for (const renaming *r = renamings; r < renamings + count; r++)
      if (!strncmp(text, r->from, strlen(r->from))) {
        write_format(w, "%s", r->to);
        text += strlen(r->from);
        break;
      }
    size_t length = strspn(text, word_letters);
    length += strcspn(text + length, word_letters);
    write_bytes(w, text, length);
    text += length;
  }
}

/* A star could end a comment, and question marks could make a trigraph. */
const char *quoted_text(arena *a, const char *text) {
  writer w = {.arena = a};
  write_format(&w, "\"");
  for (const unsigned char *c = (const unsigned char *)text; *c; c++)
    write_format(&w, *c < ' ' || *c > '~' || strchr("\"\\*?", *c) ? "\\%03o" : "%c", *c);
  write_format(&w, "\"");
  return w.data;
}
