/* Prints the launches of a module, and the µGraphs that their traces describe, as a digraph. */
#include "graphviz.h"

#include "flow.h"
#include "superopt/micrograph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Inside a quoted label, where dot also reads HTML's entities. */
static void print_label(const char *text) {
  for (const char *c = text; *c; c++)
    printf(*c == '&' ? "&amp;" : strchr("\"\\", *c) ? "\\%c" : "%c", *c);
}

static const char *colour_of(const char *level) {
  static const char *const colours[][2] = {{"folded", "gray88"},      {"kernel", "khaki1"},
                                           {"block", "lightblue1"},   {"loop", "skyblue"},
                                           {"accumulate", "orchid1"}, {"thread", "palegreen"}};
  for (int i = 0; i < COUNT_OF(colours); i++)
    if (!strcmp(level, colours[i][0]))
      return colours[i][1];
  return "white";
}

/* A formula names its operands as n0[, n1[ and so on, and all else in quotes. */
static void print_operands(int launch, long node, const char *formula) {
  for (const char *c = formula; *c; c++) {
    char *end = NULL;
    long operand = *c == 'n' ? strtol(c + 1, &end, 10) : 0;
    if (end && end > c + 1 && *end == '[' && operand != node)
      printf("    k%d_%ld -> k%d_%ld;\n", launch, operand, launch, node);
    if (*c == '"')
      while (c[1] && *++c != '"')
        c += *c == '\\' && c[1];
  }
}

/* Gives the number of the last node, or -1 if the trace describes none. */
static long print_micrograph(arena *a, int launch, const ts_kernel_info *k) {
  long node = -1;
  const char *next = strstr(k->trace, "\n" DESCRIPTION_LINE);
  for (bool is_heading = true; next; next = strstr(next, "\n" DESCRIPTION_LINE)) {
    next += strlen("\n" DESCRIPTION_LINE);
    char *line = arena_format(a, "%.*s", (int)strcspn(next, "\n"), next), *formula = line;
    if (is_heading) {
      printf("  subgraph cluster_%d {\n    label=\"%d ", launch, launch);
      print_label(k->name);
    } else {
      const char *level = strsep(&formula, " ");
      formula = formula ? formula + strspn(formula, " ") : line;
      print_operands(launch, ++node, formula);
      printf("    k%d_%ld [fillcolor=%s, label=\"", launch, node, colour_of(level));
      print_label(level);
    }
    printf("\\n");
    print_label(formula);
    printf(is_heading ? "\";\n" : "\"];\n");
    is_heading = false;
  }
  if (strstr(k->trace, "\n" DESCRIPTION_LINE))
    printf("  }\n");
  return node;
}

static void print_box(const char *id, const char *style, const char *name) {
  printf("  %s [%slabel=\"", id, style);
  print_label(name);
  printf("\"];\n");
}

typedef struct vertex {
  const char *id;
  int cluster; /* the launch, if it is drawn as one; otherwise -1 */
} vertex;

/* A cluster's heading takes the room of an edge of the usual length. */
static void print_edge(vertex from, vertex to) {
  printf("  %s -> %s [", from.id, to.id);
  if (from.cluster >= 0)
    printf("ltail=cluster_%d ", from.cluster);
  if (to.cluster >= 0)
    printf("minlen=2 lhead=cluster_%d", to.cluster);
  printf("];\n");
}

static vertex port_vertex(arena *a, int value) {
  return (vertex){arena_format(a, "v%d", value), -1};
}

/* Edges come to a launch's head, and leave its tail. */
typedef struct drawn_launch {
  vertex head, tail;
} drawn_launch;

static drawn_launch print_launch(arena *a, int launch, const ts_kernel_info *k) {
  long last = print_micrograph(a, launch, k);
  vertex head = {arena_format(a, "k%d_0", launch), launch};
  if (last >= 0)
    return (drawn_launch){head, {arena_format(a, "k%d_%ld", launch, last), launch}};
  head.cluster = -1;
  print_box(head.id, "", arena_format(a, "%d %s", launch, k->name));
  return (drawn_launch){head, head};
}

void print_graphviz(arena *a, const module_parts *parts) {
  const int *originals = find_originals(a, parts), *makers = find_makers(a, parts);
  drawn_launch *drawn = NEW_ARRAY(a, drawn_launch, parts->launch_count);
  printf("strict digraph {\n  compound=true;\n  fontname=sans;\n"
         "  node [shape=box, style=filled, fillcolor=white, fontname=sans];\n");
  for (int v = 0; v < parts->value_count; v++)
    if (parts->values[v].kind == VALUE_INPUT || parts->values[v].kind == VALUE_OUTPUT)
      print_box(port_vertex(a, v).id, "shape=ellipse, ", parts->values[v].name);
  for (int i = 0; i < parts->launch_count; i++) {
    const module_launch *launch = &parts->launches[i];
    drawn[i] = print_launch(a, i, &launch->info);
    for (int p = 0; p < parts->images[launch->image].parameter_count; p++) {
      int original = originals[launch->values[p]], maker = makers[launch->values[p]];
      if (parts->values[original].kind == VALUE_INPUT)
        print_edge(port_vertex(a, original), drawn[i].head);
      else if (maker != GIVEN && maker != i)
        print_edge(drawn[maker].tail, drawn[i].head);
      else if (parts->values[original].kind == VALUE_OUTPUT)
        print_edge(drawn[i].tail, port_vertex(a, original));
    }
  }
  printf("}\n");
}
