/* Routes as text, for databases and traces: see docs/formats.md. */
#include "superopt/cone.h"

#include <stdlib.h>
#include <string.h>

/* From NODE_SUM on. */
static const char letters[] = "spamd";

const char *cone_text(arena *a, const cone *c) {
  writer w = {.arena = a};
  for (int i = 0; i < c->atom_count; i++)
    write_format(&w, "%u ", c->dims[i]);
  write_route(&w, &c->written);
  return w.data;
}

void write_route(writer *w, const route *r) {
  for (const route_step *s = r->steps; s < r->steps + r->count; s++)
    write_format(w, "%c,%d,%d,%d", letters[s->kind - NODE_SUM], s->left, s->right, s->over);
  write_format(w, ";");
}

static bool read_number(const char **text, unsigned long limit, unsigned long *number) {
  if (**text != ',' || !strspn(*text + 1, "0123456789"))
    return false;
  char *end;
  *number = strtoul(*text + 1, &end, 10);
  *text = end;
  return *number < limit;
}

static bool read_step(const char **text, const dim_set *dims, int places, route_step *s) {
  const char *letter = **text ? strchr(letters, *(*text)++) : NULL;
  unsigned long left, right, over;
  if (!letter || !read_number(text, (unsigned)places, &left) ||
      !read_number(text, (unsigned)places, &right) || !read_number(text, dim_bit(MAX_DIMS), &over))
    return false;
  *s = (route_step){(uint8_t)(NODE_SUM + (letter - letters)), (uint8_t)left, (uint8_t)right,
                    (uint16_t)over};
  return (s->kind <= NODE_PRODUCT) == (over != 0) && (s->kind != NODE_SUM || left == right) &&
         dims_within(s->over, dims[left] & dims[right]);
}

bool read_route(const char **text, const cone *c, route *r) {
  dim_set dims[MAX_PLACES];
  memcpy(dims, c->dims, sizeof dims);
  int places = c->atom_count;
  uint32_t read = 0;
  for (r->count = 0; **text != ';'; r->count++, places++) {
    route_step *s = &r->steps[r->count];
    if (r->count == MAX_STEPS || !read_step(text, dims, places, s))
      return false;
    dims[places] = step_dims(*s, dims);
    read |= 1U << s->left | 1U << s->right;
  }
  ++*text;
  return r->count && read == (1U << (places - 1)) - 1 && dims[places - 1] == cone_dims(c);
}
