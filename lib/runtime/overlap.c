/* Finds overlap among a run's buffers by sorting them. */
#include "runtime/overlap.h"

typedef struct span {
  uintptr_t start, end;
  const char *name;
  bool is_output;
} span;

int64_t overlap_room(const ts_module *m) {
  return ((int64_t)m->inputs.count + m->outputs.count) * (int64_t)sizeof(span);
}

static span *add_spans(span *next, const tensor_list *list, const void *const *buffers,
                       bool is_output) {
  for (uint32_t i = 0; i < list->count; i++) {
    const ts_tensor_info *tensor = &list->items[i];
    uintptr_t start = (uintptr_t)buffers[i];
    if (tensor->bytes)
      *next++ = (span){start, start + tensor->bytes, tensor->name, is_output};
  }
  return next;
}

/* A Shell sort, because qsort may allocate. */
static void sort_by_start(span *spans, size_t count) {
  size_t gap = 1;
  while (gap < count / 3)
    gap = 3 * gap + 1;
  for (; gap; gap /= 3)
    for (size_t i = gap; i < count; i++) {
      span moved = spans[i];
      size_t place = i;
      for (; place >= gap && spans[place - gap].start > moved.start; place -= gap)
        spans[place] = spans[place - gap];
      spans[place] = moved;
    }
}

ts_status overlap_check(const ts_module *m, const void *const *inputs, const void *const *outputs,
                        void *room, ts_error *error) {
  span *spans = room;
  span *end = add_spans(add_spans(spans, &m->inputs, inputs, false), &m->outputs, outputs, true);
  sort_by_start(spans, (size_t)(end - spans));
  /* Up to the first fault only inputs overlap, so the span that reaches furthest stands for all. */
  span furthest = {0};
  for (const span *s = spans; s < end; s++) {
    if (s->start < furthest.end && (s->is_output || furthest.is_output))
      return error_set(
          error, TS_ERROR_INVALID, "output \"%s\" overlaps \"%s\"; give it a buffer of its own",
          s->is_output ? s->name : furthest.name, s->is_output ? furthest.name : s->name);
    if (s->end > furthest.end)
      furthest = *s;
  }
  return TS_OK;
}
