/* Writes a schedule as text, and replays such text. */
#include "schedule/trace.h"

#include "base/integer.h"
#include "base/random.h"
#include "schedule/instruction.h"
#include "schedule/state.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "tensorsched-trace"
#define DECISION "decide"
enum { TRACE_VERSION = 1, MAX_INSTRUCTIONS = 4096 };

/* `names` has the values as ints. One that does not fit stops at the limit, and so is refused. */
typedef struct operands {
  int count;
  int64_t values[MAX_INSTRUCTION_OPERANDS];
  int names[MAX_INSTRUCTION_OPERANDS];
} operands;

static void replay_split(schedule *s, const operands *o) {
  schedule_split(s, o->names[0], o->names[1], o->values[2]);
}
static void replay_split_scalable(schedule *s, const operands *o) {
  schedule_split_scalable(s, o->names[0], o->names[1], o->values[2]);
}
static void replay_fuse(schedule *s, const operands *o) {
  schedule_fuse(s, o->names[0], o->names[1], o->names[2]);
}
static void replay_reorder(schedule *s, const operands *o) {
  schedule_reorder(s, o->names[0], o->count - 1, &o->names[1]);
}
static void replay_parallel(schedule *s, const operands *o) {
  schedule_parallel(s, o->names[0], o->names[1]);
}
static void replay_vectorize(schedule *s, const operands *o) {
  schedule_vectorize(s, o->names[0], o->names[1]);
}
static void replay_unroll(schedule *s, const operands *o) {
  schedule_unroll(s, o->names[0], o->names[1]);
}
static void replay_tensorize(schedule *s, const operands *o) {
  schedule_tensorize(s, o->names[0], o->names[1],
                     intrinsic_numbered(s->intrinsics, o->values[2])->name);
}
static void replay_inline(schedule *s, const operands *o) { schedule_inline(s, o->names[0]); }
static void replay_compute_at(schedule *s, const operands *o) {
  schedule_compute_at(s, o->names[0], o->names[1], o->names[2]);
}
static void replay_cache_read(schedule *s, const operands *o) {
  schedule_cache_read(s, o->names[0], o->names[1]);
}
static void replay_cache_write(schedule *s, const operands *o) {
  schedule_cache_write(s, o->names[0]);
}
static void replay_rfactor(schedule *s, const operands *o) {
  if (o->values[3] > KEEP_INNER)
    REFUSE(s, "the part to keep is 0 for the outer or 1 for the inner");
  schedule_rfactor(s, o->names[0], o->names[1], o->values[2], (kept_part)o->values[3]);
}
static void replay_layout(schedule *s, const operands *o) {
  digit digits[MAX_DIGITS];
  for (int i = 0; i < o->count / 2; i++)
    digits[i] = (digit){o->names[1 + 2 * i], o->values[2 + 2 * i]};
  schedule_layout(s, o->names[0], o->count / 2, digits);
}
static void replay_space_rows(schedule *s, const operands *o) {
  schedule_space_rows(s, o->names[0], o->values[1]);
}
static void replay_prefetch(schedule *s, const operands *o) {
  schedule_prefetch(s, o->names[0], o->names[1], o->names[2], o->names[3]);
}
static void replay_bind(schedule *s, const operands *o) {
  schedule_bind(s, o->names[0], o->names[1]);
}
static void replay_pipeline(schedule *s, const operands *o) {
  schedule_pipeline(s, o->names[0], o->names[1], o->names[2]);
}
static void replay_mma(schedule *s, const operands *o) {
  schedule_mma(s, o->names[0], o->names[1]);
}
static void replay_wgmma(schedule *s, const operands *o) {
  schedule_wgmma(s, o->names[0], o->names[1]);
}
static void replay_as_matmul(schedule *s, const operands *o) {
  enum { FIXED = 6 };
  matmul_form form = {o->names[1],  o->values[2], o->values[3],
                      o->values[4], o->names[5],  o->count - FIXED};
  for (int i = 0; i < form.term_count && i < MAX_RANK; i++)
    form.term_order[i] = o->names[FIXED + i];
  schedule_as_matmul(s, o->names[0], &form);
}
static void replay_share_loop(schedule *s, const operands *o) {
  schedule_share_loop(s, o->values[0], o->count - 1, &o->names[1]);
}

/* An operand is written as its letter and a number: t for a tensor or a stage, l for a loop, d for
 * a dimension, and / for a divisor. A plain number, n here, has no letter, and an intrinsic, i, is
 * written as its name. */
static const struct primitive {
  const char *name;
  const char *fixed, *repeated;
  void (*replay)(schedule *s, const operands *o);
} primitives[] = {
    [DO_SPLIT] = {"split", "tln", "", replay_split},
    [DO_SPLIT_SCALABLE] = {"split_scalable", "tln", "", replay_split_scalable},
    [DO_FUSE] = {"fuse", "tll", "", replay_fuse},
    [DO_REORDER] = {"reorder", "t", "l", replay_reorder},
    [DO_PARALLEL] = {"parallel", "tl", "", replay_parallel},
    [DO_VECTORIZE] = {"vectorize", "tl", "", replay_vectorize},
    [DO_UNROLL] = {"unroll", "tl", "", replay_unroll},
    [DO_TENSORIZE] = {"tensorize", "tli", "", replay_tensorize},
    [DO_INLINE] = {"inline", "t", "", replay_inline},
    [DO_COMPUTE_AT] = {"compute_at", "ttl", "", replay_compute_at},
    [DO_CACHE_READ] = {"cache_read", "tt", "", replay_cache_read},
    [DO_CACHE_WRITE] = {"cache_write", "t", "", replay_cache_write},
    [DO_RFACTOR] = {"rfactor", "tlnn", "", replay_rfactor},
    [DO_LAYOUT] = {"layout", "t", "d/", replay_layout},
    [DO_SPACE_ROWS] = {"space_rows", "tn", "", replay_space_rows},
    [DO_PREFETCH] = {"prefetch", "tttl", "", replay_prefetch},
    [DO_BIND] = {"bind", "tl", "", replay_bind},
    [DO_PIPELINE] = {"pipeline", "tln", "", replay_pipeline},
    [DO_MMA] = {"mma", "tl", "", replay_mma},
    [DO_WGMMA] = {"wgmma", "tl", "", replay_wgmma},
    [DO_AS_MATMUL] = {"as_matmul", "tnnnnn", "l", replay_as_matmul},
    [DO_SHARE_LOOP] = {"share_loop", "nt", "t", replay_share_loop},
};

/* The letter of operand i, or 0 if there is no such operand. */
static char letter_of(const struct primitive *p, int i) {
  int fixed = (int)strlen(p->fixed), repeated = (int)strlen(p->repeated);
  if (i < fixed)
    return p->fixed[i];
  return repeated && i < MAX_INSTRUCTION_OPERANDS ? p->repeated[(i - fixed) % repeated] : '\0';
}

void trace_begin(schedule *s) { write_format(&s->trace, MAGIC " %d\n", TRACE_VERSION); }

void trace_record(schedule *s, instruction what, const char *made, int count,
                  const int64_t *values) {
  write_format(&s->trace, "%s", primitives[what].name);
  for (int i = 0; i < count; i++) {
    char letter = letter_of(&primitives[what], i);
    if (letter == 'i')
      write_format(&s->trace, " %s", intrinsic_numbered(s->intrinsics, values[i])->name);
    else
      write_format(&s->trace, "%s%.*s%lld", letter == '/' ? "" : " ", letter != 'n', &letter,
                   (long long)values[i]);
  }
  write_format(&s->trace, "%s%s\n", made ? "  # " : "", made ? made : "");
}

void schedule_note_decision(schedule *s, const char *name, int64_t value) {
  write_format(&s->trace, DECISION " %s %lld\n", name, (long long)value);
}

/* ---- Replaying ---- */

void instruction_apply(schedule *s, instruction what, int count, const int64_t *values) {
  operands o = {count};
  for (int i = 0; i < count; i++) {
    o.values[i] = values[i];
    o.names[i] = (int)max64(INT_MIN, min64(values[i], INT_MAX));
  }
  primitives[what].replay(s, &o);
}

static const char blanks[] = " \t\r";

typedef struct parser {
  schedule *schedule;
  char *rest; /* of the line, which has lost its comment */
  int instructions;
} parser;

static bool at_end(parser *p) {
  p->rest += strspn(p->rest, blanks);
  return !*p->rest;
}

static const char *parse_word(parser *p) {
  if (at_end(p))
    return "";
  return strtok_r(p->rest, blanks, &p->rest);
}

static int64_t parse_number(parser *p, char letter) {
  if (letter == 'i')
    return require_intrinsic(p->schedule, parse_word(p))->number;
  bool lettered = !at_end(p) && (letter == 'n' || *p->rest == letter);
  char *digits = p->rest + (lettered && letter != 'n');
  if (!lettered || *digits < '0' || *digits > '9')
    REFUSE(p->schedule, "expected an operand such as %.*s1 at \"%s\"", letter != 'n', &letter,
           p->rest);
  errno = 0;
  int64_t value = strtoll(digits, &p->rest, 10);
  if (errno || (value > INT_MAX && letter != 'n' && letter != '/'))
    REFUSE(p->schedule, "a number is too large");
  return value;
}

static void parse_primitive(parser *p, const struct primitive *primitive) {
  int fixed = (int)strlen(primitive->fixed), group = (int)strlen(primitive->repeated);
  int64_t values[MAX_INSTRUCTION_OPERANDS];
  int count = 0;
  for (; letter_of(primitive, count); count++) {
    if (count >= fixed && (count - fixed) % group == 0 && at_end(p))
      break;
    values[count] = parse_number(p, letter_of(primitive, count));
  }
  if (at_end(p))
    instruction_apply(p->schedule, (instruction)(primitive - primitives), count, values);
}

static void parse_header(parser *p, const char *word) {
  if (strcmp(word, MAGIC) != 0)
    arena_fail(p->schedule->arena, TS_ERROR_FORMAT, "a trace starts with \"" MAGIC " %d\"",
               TRACE_VERSION);
  int64_t version = parse_number(p, 'n');
  if (version != TRACE_VERSION)
    arena_fail(p->schedule->arena, TS_ERROR_FORMAT,
               "the trace has version %lld, and this tensorsched reads version %d",
               (long long)version, TRACE_VERSION);
}

static void parse_instruction(parser *p, const char *word) {
  if (!strcmp(word, DECISION)) {
    const char *name = parse_word(p);
    schedule_note_decision(p->schedule, name, parse_number(p, 'n'));
    return;
  }
  for (int i = 0; i < COUNT_OF(primitives); i++) {
    if (!strcmp(word, primitives[i].name)) {
      parse_primitive(p, &primitives[i]);
      return;
    }
  }
  REFUSE(p->schedule, "there is no primitive \"%s\"", word);
}

static void parse_line(arena *a, void *data) {
  parser *p = data;
  const char *word = parse_word(p);
  if (!*word)
    return;
  if (p->instructions > MAX_INSTRUCTIONS)
    arena_fail(a, TS_ERROR_LIMIT, "a trace has at most %d instructions", MAX_INSTRUCTIONS);
  if (p->instructions++)
    parse_instruction(p, word);
  else
    parse_header(p, word);
  if (!at_end(p))
    REFUSE(p->schedule, "unexpected \"%s\"", p->rest);
}

schedule *trace_replay(arena *a, const program *p, const char *trace, const intrinsic *intrinsics) {
  parser state = {.schedule = schedule_create(a, p, intrinsics)};
  char *text = arena_format(a, "%s", trace);
  for (int number = 1; text; number++) {
    char *line = strsep(&text, "\n");
    state.rest = strsep(&line, "#");
    ts_error error = {0};
    if (arena_try(a, parse_line, &state, &error) != TS_OK) {
      error_prefix(&error, "line %d of the trace", number);
      arena_raise(a, &error);
    }
  }
  if (!state.instructions)
    arena_fail(a, TS_ERROR_FORMAT, "the trace is empty");
  return state.schedule;
}

uint64_t trace_fingerprint(const char *trace) {
  uint64_t hash = 0;
  while (*trace) {
    size_t length = strcspn(trace, "\n");
    if (strncmp(trace, DECISION " ", sizeof DECISION) != 0)
      for (size_t i = 0; i <= length; i++)
        hash = mix64(hash + (uint8_t)trace[i]);
    trace += length + (trace[length] != '\0');
  }
  return hash;
}

bool trace_decision(arena *a, const char *trace, const char *name, int64_t *value) {
  const char *opening = arena_format(a, "\n" DECISION " %s ", name);
  const char *line = strstr(trace, opening);
  if (line)
    *value = strtoll(line + strlen(opening), NULL, 10);
  return line != NULL;
}
