/* Turns the text of an instruction into its operation and the slots of its operands. */
#include "emulator/decode.h"

#include "emulator/memory.h"

#include <ctype.h>
#include <stdlib.h>

enum { NAME_BYTES = 128 };
/* A wgmma's sums, each operand in braces, the brace before one too many, and a NUL. */
enum { FORM_BYTES = 1 + 3 * MOST_OPERANDS + 1 + 1 };

/* An instruction as it is written. `form` has its braces, and for each operand r for a register, i
 * for a literal, s for another value, a for an address and l for a label; w is a wgmma's sums. */
typedef struct written {
  char name[NAME_BYTES], form[FORM_BYTES];
  int type_count, operand_count, address_count;
  instruction decoded;
} written;

static int constant(decoder *d, uint64_t value) {
  constant_slot *recent = &d->recent[value % RECENT_CONSTANTS];
  if (!recent->slot || recent->value != value) {
    *recent = (constant_slot){d->kernel->slot_count++, value};
    PUSH(d->scanner->arena, d->kernel->constants, d->kernel->constant_count, *recent);
  }
  return recent->slot;
}

/* Gives 0 for what is no register. The latest declaration counts. */
static int find_register(const decoder *d, token name, ptx_type *type) {
  token stem = name;
  while (stem.length && isdigit((unsigned char)stem.text[stem.length - 1]))
    stem.length--;
  long number = stem.length < name.length ? strtol(stem.text + stem.length, NULL, 10) : -1;
  for (int n = d->family_count - 1; n >= 0; n--) {
    const register_family *f = &d->families[n];
    if (token_compare(f->name, f->count ? stem : name) ||
        (f->count && (number < 0 || number >= f->count)))
      continue;
    *type = f->type;
    return f->first_slot + (f->count ? (int)number : 0);
  }
  return 0;
}

static int named_value(decoder *d, token name) {
  static const char *const special[FIRST_FREE_SLOT] = {[SLOT_THREAD] = "%tid.x",
                                                       [SLOT_BLOCK] = "%ctaid.x",
                                                       [SLOT_THREADS] = "%ntid.x",
                                                       [SLOT_BLOCKS] = "%nctaid.x"};
  for (int slot = SLOT_THREAD; slot < FIRST_FREE_SLOT; slot++)
    if (token_is(name, special[slot]))
      return slot;
  for (int n = d->variable_count - 1; n >= 0; n--)
    if (!token_compare(d->variables[n].name, name))
      return constant(d, d->variables[n].value);
  scan_refuse(d->scanner, "\"%.*s\" is not declared, or is unknown to the emulator",
              TOKEN_TEXT(name));
}

/* Gives its letter in a form. */
static char read_value(decoder *d, written *w, int *slot, ptx_type *type) {
  if (scan_sees_number(d->scanner)) {
    uint64_t value = scan_number(d->scanner);
    *slot = constant(d, value);
    if (!strchr(w->form, 'i'))
      w->decoded.literal = value > INT32_MAX ? -1 : (int)value;
    return 'i';
  }
  token name = scan_take(d->scanner);
  *slot = find_register(d, name, type);
  if (*slot || token_is(name, "_"))
    return 'r';
  *slot = named_value(d, name);
  return 's';
}

static void add_to_form(written *w, char letter) { w->form[strlen(w->form)] = letter; }

static void read_vector(decoder *d, written *w);

static void read_operand(decoder *d, written *w) {
  scanner *s = d->scanner;
  bool is_address = scan_accept(s, "[");
  if (w->operand_count == MOST_OPERANDS || (is_address && w->address_count == MOST_ADDRESSES))
    scan_refuse(s, "%s has too many operands", w->name);
  ptx_type type = B64;
  char letter = read_value(d, w, &w->decoded.slots[w->operand_count++], &type);
  add_to_form(w, is_address ? 'a' : letter);
  if (!is_address)
    return;
  bool is_displaced = scan_accept(s, "+") || scan_sees_number(s);
  w->decoded.addresses[w->address_count++] =
      (address_form){is_displaced ? (int64_t)scan_number(s) : 0, traits_of(type).mask};
  if (scan_accept(s, ",")) /* a tensor's coordinates */
    read_vector(d, w);
  scan_expect(s, "]");
}

static void read_vector(decoder *d, written *w) {
  scan_expect(d->scanner, "{");
  add_to_form(w, '{');
  do
    read_operand(d, w);
  while (scan_accept(d->scanner, ","));
  scan_expect(d->scanner, "}");
  add_to_form(w, '}');
}

static void read_sums(decoder *d, written *w) {
  scanner *s = d->scanner;
  int columns = w->decoded.columns, step = w->decoded.types[0] == S32 && columns > 32 ? 16 : 8;
  if (columns > 256 || columns % step)
    scan_refuse(s, "no such wgmma has %d columns", columns);
  int *sums = NEW_ARRAY(s->arena, int, columns / 2);
  for (int n = 0; n < columns / 2; n++) {
    scan_expect(s, n ? "," : "{");
    if (!(sums[n] = find_register(d, scan_take(s), &(ptx_type){0})))
      scan_refuse(s, "the sums of a wgmma must be registers");
  }
  scan_expect(s, "}");
  w->decoded.sums = sums;
  add_to_form(w, 'w');
}

static void read_operands(decoder *d, written *w) {
  scanner *s = d->scanner;
  if (!strncmp(w->name, "bra", 3)) {
    PUSH(s->arena, d->branches, d->branch_count,
         (symbol){scan_take(s), (uint64_t)d->kernel->length});
    add_to_form(w, 'l');
    return;
  }
  for (bool more = !token_is(s->next, ";"); more; more = scan_accept(s, ",")) {
    if (!token_is(s->next, "{"))
      read_operand(d, w);
    else if (w->decoded.columns && !*w->form)
      read_sums(d, w);
    else
      read_vector(d, w);
  }
}

/* Turns "m64n24k16" into "m64nk16". */
static void take_columns(written *w) {
  char *shape = strstr(w->name, ".m64n"), *rest;
  if (!shape)
    return;
  char *digits = shape + strlen(".m64n");
  long columns = strtol(digits, &rest, 10);
  w->decoded.columns = columns < 0 || columns > INT32_MAX ? 0 : (int)columns;
  memmove(digits, rest, strlen(rest) + 1);
}

/* Takes the types and the sizes out of a mnemonic, and leaves the rest as the name. */
static void split_mnemonic(token mnemonic, written *w) {
  const char *end = mnemonic.text + mnemonic.length;
  for (const char *at = mnemonic.text; at < end && mnemonic.length < NAME_BYTES;) {
    const char *dot = memchr(at, '.', (size_t)(end - at));
    token part = {at, (int)((dot ? dot : end) - at)};
    ptx_type type = type_spelled(part.text, (size_t)part.length);
    if (type != PTX_TYPE_COUNT && w->type_count < MOST_TYPES)
      w->decoded.types[w->type_count++] = type;
    else if (token_is(part, "v2") || token_is(part, "v4"))
      w->decoded.width = part.text[1] - '0';
    else /* with the dot before it */
      strncat(w->name, at - (at > mnemonic.text), (size_t)part.length + (at > mnemonic.text));
    at += part.length + 1;
  }
  take_columns(w);
}

static bool has_name(const operation *o, const char *name) {
  size_t length = strlen(name);
  for (const char *at = o->names; length && (at = strstr(at, name)); at++)
    if ((at == o->names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
      return true;
  return false;
}

static bool is_known_as(const operation *o, const written *w) {
  if (!has_name(o, w->name) || (w->decoded.width > 1 && !strpbrk(o->operands, "DS")))
    return false;
  for (int n = 0; n < MOST_TYPES; n++)
    if (n < w->type_count ? !(o->types[n] >> w->decoded.types[n] & 1) : o->types[n] != 0)
      return false;
  return true;
}

static bool fits_letter(char wanted, char found) {
  return wanted == 'd'   ? found == 'r'
         : wanted == 's' ? found && strchr("ris", found)
                         : wanted == found;
}

static bool fits_form(const char *wanted, const char *form, int width) {
  for (; *wanted; wanted++) {
    bool is_vector = isupper((unsigned char)*wanted) && width > 1;
    if (is_vector && *form++ != '{')
      return false;
    for (int n = 0; n < (is_vector ? width : 1); n++)
      if (!fits_letter((char)tolower((unsigned char)*wanted), *form++))
        return false;
    if (is_vector && *form++ != '}')
      return false;
  }
  return !*form;
}

/* The first from `o` on that is spelled so, or null. */
static const operation *find_operation(const operation *o, const written *w) {
  while (o->names && !is_known_as(o, w))
    o++;
  return o->names ? o : NULL;
}

static token read_guard(decoder *d, instruction *i) {
  i->guard_is_negated = scan_accept(d->scanner, "!");
  token name = scan_take(d->scanner);
  ptx_type type = B8;
  i->guard = find_register(d, name, &type);
  if (type != PRED)
    scan_refuse(d->scanner, "\"%.*s\" is no predicate", TOKEN_TEXT(name));
  return scan_take(d->scanner);
}

void decode_instruction(decoder *d, token first) {
  scanner *s = d->scanner;
  written w = {.decoded = {.width = 1, .line = s->last_line, .unused_bytes = d->unused_bytes}};
  d->unused_bytes = 0;
  instruction *i = &w.decoded;
  token mnemonic = token_is(first, "@") ? read_guard(d, i) : first;
  split_mnemonic(mnemonic, &w);
  const operation *o = find_operation(ptx_operations, &w);
  if (!o)
    scan_refuse(s, "the emulator does not know \"%.*s\"", TOKEN_TEXT(mnemonic));
  read_operands(d, &w);
  scan_expect(s, ";");
  while (o && !fits_form(o->operands, w.form, i->width))
    o = find_operation(o + 1, &w);
  if (!o || (o->control >= BARRIER && i->guard) || (o->control == BARRIER && i->literal))
    scan_refuse(s, "the emulator does not know this form of \"%.*s\"", TOKEN_TEXT(mnemonic));
  i->run = o->run;
  i->variant = o->variant;
  i->control = o->control;
  d->kernel->has_barriers |= o->control == BARRIER || o->uses_proxy;
  d->kernel->uses_proxy |= o->uses_proxy;
  if (!memory_survey(d->kernel, i))
    scan_refuse(s, "\"%.*s\" cannot move so many bytes", TOKEN_TEXT(mnemonic));
  PUSH(s->arena, d->kernel->code, d->kernel->length, *i);
}

static int by_name(const void *x, const void *y) {
  return token_compare(((const symbol *)x)->name, ((const symbol *)y)->name);
}

void decode_finish(decoder *d) {
  ptx_kernel *k = d->kernel;
  size_t count = (size_t)d->label_count;
  PUSH(d->scanner->arena, k->code, k->length,
       (instruction){.control = EXIT, .line = d->scanner->last_line});
  if (count)
    qsort(d->labels, count, sizeof(symbol), by_name);
  for (int n = 0; n < d->branch_count; n++) {
    const symbol *branch = &d->branches[n];
    const symbol *label = count ? bsearch(branch, d->labels, count, sizeof(symbol), by_name) : NULL;
    if (!label)
      scan_refuse(d->scanner, "%s has no label \"%.*s\"", k->name, TOKEN_TEXT(branch->name));
    k->code[branch->value].literal = (int)label->value;
  }
}
