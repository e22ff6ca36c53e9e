/* The steps that the rules share. */
#include "search/rules/bands.h"
#include "search/rules/rules.h"

/* Enough for the threads to even out their shares. */
enum { TASKS_PER_THREAD = 8 };
enum { COLLIDING_ROW_BYTES = 512 };

int fuse_loops(schedule *s, int stage, int count, const int *loops) {
  int fused = loops[0];
  for (int i = 1; i < count; i++)
    fused = schedule_fuse(s, stage, fused, loops[i]);
  return fused;
}

scheduled_stage *sole_reader(const schedule *s, const scheduled_stage *st) {
  scheduled_stage *reader = NULL;
  for (int i = 0; i < s->stage_count; i++) {
    if (stage_feeds(st, s->stages[i])) {
      if (reader)
        return NULL;
      reader = s->stages[i];
    }
  }
  return reader;
}

typedef struct reading {
  const stage *source;
  bool in_place;
} reading;

static void note_load(const expr *e, void *data) {
  reading *r = data;
  for (int d = 0; e->op == OP_LOAD && e->id == r->source->results[0] && d < e->count; d++)
    r->in_place &=
        r->source->space.extents[d] == 1 || (e->args[d]->op == OP_VARIABLE && e->args[d]->id == d);
}

static bool finishes_in_place(const stage *reader, const stage *source) {
  reading r = {source, !reader->combiner && reader->space.rank == source->space.rank};
  for (int d = 0; r.in_place && d < source->space.rank; d++)
    r.in_place = reader->space.extents[d] == source->space.extents[d];
  expr_visit(reader->values[0], note_load, &r);
  return r.in_place;
}

static scheduled_stage *in_place_reader(const schedule *s, const scheduled_stage *st) {
  if (s->tensors[stage_name(st)].definition.role != ROLE_TEMPORARY)
    return NULL;
  scheduled_stage *reader = sole_reader(s, st);
  return reader && finishes_in_place(&reader->definition, &st->definition) ? reader : NULL;
}

scheduled_stage *finisher_of(const schedule *s, const scheduled_stage *st) {
  return st->definition.combiner ? in_place_reader(s, st) : NULL;
}

bool is_in_epilogue(const schedule *s, const scheduled_stage *st) {
  for (int i = 0; i < s->stage_count; i++)
    for (const scheduled_stage *next = finisher_of(s, s->stages[i]); next;
         next = in_place_reader(s, next))
      if (next == st)
        return true;
  return false;
}

hosted claim_with_host(sketch *k, scheduled_stage *st) {
  schedule *s = k->schedule;
  hosted pair = {stage_name(st), stage_name(st)};
  const scheduled_stage *reader = finisher_of(s, st);
  if (reader && !is_claimed(k, stage_name(reader)))
    pair.host = stage_name(reader);
  else
    pair.fold = schedule_cache_write(s, pair.host);
  claim(k, pair.fold);
  claim(k, pair.host);
  return pair;
}

void spread_over_threads(sketch *k, int stage, int count, const int64_t *extents, double work) {
  if (band_of(k, stage))
    return;
  int used = 0;
  int64_t tasks = 1;
  while (used < count && tasks < (int64_t)TASKS_PER_THREAD * k->setting->threads)
    tasks *= extents[used++];
  bool worthwhile = work >= MIN_PARALLEL_WORK;
  if (tasks > 1 && k->setting->threads > 1 && work >= MIN_PARALLEL_WORK / 8.0 &&
      work <= MIN_PARALLEL_WORK * 8.0) {
    choices either = CHOICES(false, true);
    worthwhile = decide(k, stage, "parallel", &either, worthwhile);
  }
  if (tasks <= 1 || !worthwhile)
    return;
  scheduled_stage before = *schedule_stage(k->schedule, stage);
  schedule_parallel(k->schedule, stage, fuse_loops(k->schedule, stage, used, before.nest));
}

void vectorize_last_axis(sketch *k, int stage) {
  const scheduled_stage *st = schedule_stage(k->schedule, stage);
  claim(k, stage);
  if (st->depth)
    schedule_vectorize(k->schedule, stage, st->nest[st->depth - 1]);
}

void space_colliding_rows(sketch *k, int tensor_id) {
  const tensor *t = &k->schedule->tensors[tensor_id].definition;
  int64_t element = (int64_t)ts_type_size(t->type);
  const band *b = band_of(k, tensor_id);
  const shape *held = b && b->accumulator ? &b->parts[tensor_id] : &t->shape;
  if (t->role == ROLE_TEMPORARY && held->rank &&
      held->extents[held->rank - 1] * element % COLLIDING_ROW_BYTES == 0)
    schedule_space_rows(k->schedule, tensor_id, LINE_BYTES / element);
}
