/* Reads a module's directives: its kernels, their registers, and variables. */
#include "emulator/ptx.h"

#include "base/integer.h"
#include "emulator/decode.h"

enum { MOST_SLOTS = 1 << 22, MOST_VARIABLE_BYTES = 1 << 30, MOST_LOCAL_BYTES = 512 << 10 };

typedef struct variable {
  token name;
  int alignment, element_bytes;
  size_t bytes;
} variable;

static ptx_type read_type(scanner *s) {
  token t = scan_take(s);
  ptx_type type = *t.text == '.' ? type_spelled(t.text + 1, (size_t)t.length - 1) : PTX_TYPE_COUNT;
  if (type == PTX_TYPE_COUNT)
    scan_refuse(s, "the emulator does not know the type \"%.*s\"", TOKEN_TEXT(t));
  return type;
}

static variable read_variable(scanner *s) {
  variable v = {.alignment = scan_accept(s, ".align") ? scan_count(s, FIRST_ADDRESS) : 1};
  v.element_bytes = (int)ceil_div(traits_of(read_type(s)).bits, 8);
  v.alignment = (int)max64(v.alignment, v.element_bytes);
  if (scan_accept(s, ".ptr")) /* what a parameter points to */
    while (*s->next.text == '.' || scan_sees_number(s))
      scan_take(s);
  v.name = scan_take(s);
  v.bytes = (size_t)v.element_bytes;
  if (scan_accept(s, "[")) {
    v.bytes *= scan_sees_number(s) ? (size_t)scan_count(s, MOST_VARIABLE_BYTES) : 0;
    scan_expect(s, "]");
  }
  return v;
}

static void name_variable(decoder *d, token name, uint64_t address) {
  PUSH(d->scanner->arena, d->variables, d->variable_count, (symbol){name, address});
}

static void read_table(decoder *d, ptx_module *m) {
  scanner *s = d->scanner;
  variable v = read_variable(s);
  char *start = arena_alloc(s->arena, v.bytes + (size_t)v.alignment, 1);
  start += -(uintptr_t)start % (unsigned)v.alignment;
  if (scan_accept(s, "=")) {
    bool is_list = scan_accept(s, "{");
    for (size_t at = 0; at < v.bytes && (!at || scan_accept(s, ",")); at += (size_t)v.element_bytes)
      memcpy(start + at, &(uint64_t){scan_number(s)}, (size_t)v.element_bytes);
    if (is_list)
      scan_expect(s, "}");
  }
  scan_expect(s, ";");
  name_variable(d, v.name, (uintptr_t)start);
  PUSH(s->arena, m->tables, m->table_count, (region){start, v.bytes});
}

static void read_registers(decoder *d) {
  scanner *s = d->scanner;
  ptx_type type = read_type(s);
  do {
    register_family f = {scan_take(s), 0, d->kernel->slot_count, type};
    if (scan_accept(s, "<")) {
      f.count = scan_count(s, (int)max64(MOST_SLOTS - f.first_slot, 0));
      scan_expect(s, ">");
    }
    d->kernel->slot_count += f.count ? f.count : 1;
    PUSH(s->arena, d->families, d->family_count, f);
  } while (scan_accept(s, ","));
  scan_expect(s, ";");
}

static void read_local(decoder *d) {
  variable v = read_variable(d->scanner);
  uint64_t start = (uint64_t)round_up((int64_t)d->kernel->local_bytes, v.alignment);
  d->kernel->local_bytes = start + v.bytes;
  if (d->kernel->local_bytes > MOST_LOCAL_BYTES)
    scan_refuse(d->scanner, "a thread has at most %d bytes of local memory", MOST_LOCAL_BYTES);
  name_variable(d, v.name, FIRST_ADDRESS + start);
  scan_expect(d->scanner, ";");
}

static void read_pragma(decoder *d) {
  scanner *s = d->scanner;
  scan_expect(s, "\"");
  if (scan_accept(s, "used_bytes_mask"))
    d->unused_bytes = (uint16_t)~scan_number(s);
  else
    scan_expect(s, "nounroll");
  scan_expect(s, "\"");
  scan_expect(s, ";");
}

/* Reads up to the closing brace. */
static void read_scope(decoder *d) {
  scanner *s = d->scanner;
  int outer_families = d->family_count;
  for (token t = scan_take(s); !token_is(t, "}"); t = scan_take(s)) {
    if (!t.length)
      scan_refuse(s, "%s has no end", d->kernel->name);
    if (token_is(t, "{"))
      read_scope(d);
    else if (token_is(t, ".reg"))
      read_registers(d);
    else if (token_is(t, ".local"))
      read_local(d);
    else if (token_is(t, ".pragma"))
      read_pragma(d);
    else if (scan_accept(s, ":"))
      PUSH(s->arena, d->labels, d->label_count, (symbol){t, (uint64_t)d->kernel->length});
    else
      decode_instruction(d, t);
  }
  d->family_count = outer_families;
}

static void read_parameter(decoder *d) {
  scanner *s = d->scanner;
  scan_expect(s, ".param");
  ptx_kernel *k = d->kernel;
  variable v = read_variable(s);
  size_t offset = (size_t)round_up((int64_t)k->parameter_bytes, v.alignment);
  k->parameter_bytes = offset + v.bytes;
  if (k->parameter_bytes > MOST_PARAMETER_BYTES)
    scan_refuse(s, "%s has over %d bytes of parameters", k->name, MOST_PARAMETER_BYTES);
  name_variable(d, v.name, offset);
  PUSH(s->arena, k->parameters, k->parameter_count, (ptx_parameter){offset, v.bytes});
}

static ptx_kernel read_kernel(const decoder *module) {
  scanner *s = module->scanner;
  token name = scan_take(s);
  ptx_kernel k = {arena_format(s->arena, "%.*s", TOKEN_TEXT(name)), .slot_count = FIRST_FREE_SLOT,
                  .most_threads = MOST_THREADS};
  decoder d = {s, &k};
  for (int n = 0; n < module->variable_count; n++)
    name_variable(&d, module->variables[n].name, module->variables[n].value);
  scan_expect(s, "(");
  for (bool more = !token_is(s->next, ")"); more; more = scan_accept(s, ","))
    read_parameter(&d);
  scan_expect(s, ")");
  if (scan_accept(s, ".maxntid"))
    k.most_threads = scan_count(s, MOST_THREADS);
  while (scan_accept(s, ","))
    scan_expect(s, "1");
  if (scan_accept(s, ".minnctapersm"))
    scan_expect(s, "1");
  scan_expect(s, "{");
  read_scope(&d);
  decode_finish(&d);
  return k;
}

const ptx_module *ptx_read(arena *a, const char *text) {
  scanner s = scan_start(a, text);
  decoder d = {&s};
  ptx_module *m = NEW(a, ptx_module);
  for (token t = scan_take(&s); t.length; t = scan_take(&s)) {
    if (token_is(t, ".version") || token_is(t, ".target")) {
      scan_take(&s);
    } else if (token_is(t, ".address_size")) {
      scan_expect(&s, "64");
    } else if (token_is(t, ".extern")) {
      scan_expect(&s, ".shared");
      name_variable(&d, read_variable(&s).name, FIRST_ADDRESS);
      scan_expect(&s, ";");
    } else if (token_is(t, ".global") || token_is(t, ".const")) {
      read_table(&d, m);
    } else if (token_is(t, ".entry")) {
      PUSH(a, m->kernels, m->kernel_count, read_kernel(&d));
    } else if (!token_is(t, ".visible")) {
      scan_refuse(&s, "the emulator does not know \"%.*s\"", TOKEN_TEXT(t));
    }
  }
  return m;
}

const ptx_kernel *ptx_kernel_named(const ptx_module *m, const char *name) {
  for (int n = 0; n < m->kernel_count; n++)
    if (!strcmp(m->kernels[n].name, name))
      return &m->kernels[n];
  return NULL;
}
