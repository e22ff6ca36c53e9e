/* Offers again the discoveries whose recipes some traces have. */
#include "superopt/offer.h"
#include "superopt/offering.h"

#include <string.h>

static void follow_recipes(offering *o, const piece *p, const char *const *traces, uint32_t count) {
  arena *a = o->arena;
  const planned_kernel *cut = offering_piece(o, p);
  const char *start = arena_format(a, RECIPE_LINE, program_hash(cut->program));
  for (uint32_t i = 0; i < count; i++) {
    const char *line = strstr(traces[i], start);
    if (!line)
      continue;
    const discovered *d = follow_recipe(a, lift_program(a, cut->program), line + strlen(start));
    if (!d || d->fault)
      arena_fail(a, TS_ERROR_INVALID, "the graph in the trace of kernel \"%s\" is wrong: %s",
                 cut->name, d ? d->fault : "it does not suit the program");
    offering_add(o, p, cut, d);
  }
}

/* Replaces the traces by their distinct lines with a recipe, and gives the number of those. */
static uint32_t distinct_recipes(arena *a, const char **traces, uint32_t count) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < count; i++) {
    const char *line = traces[i] ? strstr(traces[i], RECIPE_START) : NULL;
    line = line ? arena_format(a, "%.*s", (int)strcspn(line, "\r\n"), line) : NULL;
    for (uint32_t j = 0; line && j < kept; j++)
      line = strcmp(line, traces[j]) ? line : NULL;
    if (line)
      traces[kept++] = line;
  }
  return kept;
}

const menu *offer_by_recipes(arena *a, const menu *m, const char *const *traces, uint32_t count) {
  const char **lines = COPY_ARRAY(a, const char *, traces, count);
  count = distinct_recipes(a, lines, count);
  offering o = {a, m, cutter_create(a, m)};
  for (int sink = 0; count && sink < m->count; sink++) {
    piece pieces[MAX_PIECE_KERNELS];
    for (int i = 0, grown = grow_pieces(o.cutter, sink, pieces); i < grown; i++)
      follow_recipes(&o, &pieces[i], lines, count);
  }
  return menu_extend(a, m, o.items, o.count);
}
