/* Tabulates what each size needs of each kernel, and compiles and checks code that does no more. */
#include "ranges/trim.h"

#include "ranges/demand.h"
#include "schedule/trace.h"

/* One distinct kernel. Its axes are the space axes of all its schedule's stages. */
typedef struct worksheet {
  const schedule *schedule;
  trimmed_axis *axes;
  bool *is_short; /* for each axis, whether any size needs less than all of it */
  int axis_count;
  trimming trimming; /* the short ones */
  int first_launch;
} worksheet;

typedef struct job {
  arena *arena;
  const trimmer *trimmer;
  int variant, rows;
  trimmed_plan result;
  worksheet *sheets;
  int64_t **needs; /* for each launch, row and axis */
} job;

static worksheet *sheet_of(const job *j, int launch) {
  return &j->sheets[j->result.set.of_launch[launch]];
}

static void start_sheets(job *j, const kernel_set *tuned) {
  arena *a = j->arena;
  j->sheets = NEW_ARRAY(a, worksheet, j->result.set.count);
  j->needs = NEW_ARRAY(a, int64_t *, j->result.plan->kernel_count);
  for (int i = 0; i < j->result.plan->kernel_count; i++) {
    worksheet *w = sheet_of(j, i);
    tuned_kernel *k = &j->result.set.kernels[j->result.set.of_launch[i]];
    if (!w->schedule) {
      k->info = tuned->kernels[tuned->of_launch[i]].info;
      k->image = tuned->kernels[tuned->of_launch[i]].image;
      w->first_launch = i;
      w->schedule = *k->info.trace
                        ? trace_replay(a, k->program, k->info.trace, j->trimmer->target->intrinsics)
                        : schedule_create(a, k->program, NULL);
      for (int s = 0; s < w->schedule->stage_count; s++)
        for (int axis = 0; axis < w->schedule->stages[s]->definition.space.rank; axis++)
          PUSH(a, w->axes, w->axis_count, (trimmed_axis){stage_name(w->schedule->stages[s]), axis});
      w->is_short = NEW_ARRAY(a, bool, w->axis_count);
    }
    j->needs[i] = NEW_ARRAY(a, int64_t, (size_t)j->rows * (size_t)w->axis_count);
  }
}

/* ---- What each size needs ---- */

static int64_t *needs_of(const job *j, int launch, int row) {
  return j->needs[launch] + (size_t)row * (size_t)sheet_of(j, launch)->axis_count;
}

static void trace_launch(arena *scratch, const job *j, int launch, int row, shape *of_whole) {
  const planned_kernel *k = &j->result.plan->kernels[launch];
  const worksheet *w = sheet_of(j, launch);
  shape *needed = NEW_ARRAY(scratch, shape, w->schedule->tensor_count);
  for (int i = 0; i < k->program->output_count; i++)
    needed[k->program->outputs[i]] = of_whole[k->tensors[k->program->outputs[i]]];
  trace_demand(scratch, w->schedule, row, needed);
  for (int t = 0; t < k->program->tensor_count; t++)
    if (k->program->tensors[t].role == ROLE_INPUT && needed[t].rank)
      box_include(&of_whole[k->tensors[t]], &needed[t]);
  for (int i = 0; i < w->axis_count; i++) {
    trimmed_axis x = w->axes[i];
    int64_t need = needs_of(j, launch, row)[i] = needed[x.stage].extents[x.axis];
    w->is_short[i] |= need < w->schedule->tensors[x.stage].definition.shape.extents[x.axis];
  }
}

static void trace_size(arena *scratch, const job *j, const module_size *size) {
  const program *whole = j->result.plan->whole;
  shape *needed = NEW_ARRAY(scratch, shape, whole->tensor_count);
  const int64_t *extents = size->extents + j->trimmer->family->ranges.extent_count;
  for (int i = whole->output_count - 1; i >= 0; i--) {
    shape *box = &needed[whole->outputs[i]];
    box->rank = whole->tensors[whole->outputs[i]].shape.rank;
    for (int d = box->rank - 1; d >= 0; d--)
      box->extents[d] = *--extents;
  }
  for (int i = j->result.plan->kernel_count - 1; i >= 0; i--)
    trace_launch(scratch, j, i, size->row, needed);
}

static module_value limits_of(const job *j, int launch) {
  const worksheet *w = sheet_of(j, launch);
  int64_t *table = NULL;
  int count = 0;
  for (int row = 0; row < j->rows; row++)
    for (int i = 0; i < w->axis_count; i++)
      if (w->is_short[i])
        PUSH(j->arena, table, count, needs_of(j, launch, row)[i]);
  return (module_value){
      VALUE_BY_SIZE, "limits", TS_I64, {2, {j->rows, w->trimming.count}}, .data = table};
}

static bool need_alike(const job *j, const worksheet *w, int x, int y) {
  bool alike = true;
  for (int launch = 0; launch < j->result.plan->kernel_count; launch++)
    for (int row = 0; alike && sheet_of(j, launch) == w && row < j->rows; row++)
      alike = needs_of(j, launch, row)[x] == needs_of(j, launch, row)[y];
  return alike;
}

/* The first short axis that always needs as much as this one, counted among the short axes. */
static int twin_of(const job *j, const worksheet *w, int axis) {
  int twin = 0;
  for (int other = 0; !w->is_short[other] || !need_alike(j, w, other, axis); other++)
    twin += w->is_short[other];
  return twin;
}

static void list_short_axes(const job *j, worksheet *w) {
  for (int i = 0; i < w->axis_count; i++) {
    if (!w->is_short[i])
      continue;
    w->axes[i].twin = twin_of(j, w, i);
    PUSH(j->arena, w->trimming.axes, w->trimming.count, w->axes[i]);
  }
}

static void tabulate_limits(job *j, module_value *limits) {
  const module_ranges *ranges = &j->trimmer->family->ranges;
  arena *scratch = arena_child(j->arena);
  for (const module_size *size = ranges->sizes; size < ranges->sizes + ranges->size_count; size++) {
    if (size->variant == j->variant)
      trace_size(scratch, j, size);
    arena_release(scratch);
  }
  for (worksheet *w = j->sheets; w < j->sheets + j->result.set.count; w++)
    list_short_axes(j, w);
  for (int i = 0; i < j->result.plan->kernel_count; i++)
    limits[i] = limits_of(j, i);
}

/* ---- The code ---- */

/* The kernel with one row of its tables as constants, and its limits as a last one. */
static const program *program_at_row(arena *a, const job *j, int launch, int row) {
  program *p = COPY_ARRAY(a, program, j->result.plan->kernels[launch].program, 1);
  tensor *tensors = NEW_ARRAY(a, tensor, p->tensor_count + 1);
  for (int t = 0; t < p->tensor_count; t++) {
    tensor each = p->tensors[t];
    if (each.by_size)
      each = (tensor){each.name, ROLE_CONSTANT, each.type, each.shape,
                      (const char *)each.by_size + row * tensor_bytes(&each)};
    tensors[t] = each;
  }
  const module_value *limits = &j->result.limits[launch];
  if (limits->data)
    tensors[p->tensor_count++] =
        (tensor){limits->name,
                 ROLE_CONSTANT,
                 TS_I64,
                 {1, {limits->shape.extents[1]}},
                 (const int64_t *)limits->data + row * limits->shape.extents[1]};
  p->tensors = tensors;
  return p;
}

static void check_at_row(const job *j, int kernel, int row) {
  const worksheet *w = &j->sheets[kernel];
  const tuned_kernel *k = &j->result.set.kernels[kernel];
  arena *scratch = arena_child(j->arena);
  const program *p = program_at_row(scratch, j, w->first_launch, row);
  reference *r = reference_create(scratch, j->trimmer->judge, p);
  for (int o = 0; o < p->output_count; o++) {
    shape box = p->tensors[p->outputs[o]].shape;
    for (int i = 0; i < w->axis_count; i++)
      if (w->axes[i].stage == stage_name(w->schedule->tensors[p->outputs[o]].producer))
        box.extents[w->axes[i].axis] = needs_of(j, w->first_launch, row)[i];
    reference_confine(r, p->outputs[o], &box);
  }
  candidate c = {.image = &k->image};
  judge_check(scratch, r, &c, 1);
  if (c.measurement.outcome != TS_MEASURED)
    arena_fail(j->arena, TS_ERROR_INTERNAL, "kernel \"%s\" fails its check for changing sizes: %s",
               k->info.name, c.measurement.message);
  arena_release(scratch);
}

static void compile_kernels(const job *j) {
  const kernel_set *set = &j->result.set;
  compilation *jobs = NEW_ARRAY(j->arena, compilation, set->count);
  for (int i = 0; i < set->count; i++) {
    const tuned_kernel *k = &set->kernels[i];
    jobs[i] = (compilation){k->program, *k->info.trace ? k->info.trace : NULL, j->trimmer->target,
                            .trimming = &j->sheets[i].trimming};
  }
  compile_all(j->arena, j->trimmer->compilers, jobs, set->count);
  for (int i = 0; i < set->count; i++) {
    if (jobs[i].outcome != TS_MEASURED)
      arena_fail(j->arena, TS_ERROR_HELPER, "kernel \"%s\" does not compile for changing sizes: %s",
                 set->kernels[i].info.name, jobs[i].message);
    set->kernels[i].image = jobs[i].image;
    if (!set->kernels[i].info.checked)
      continue;
    check_at_row(j, i, 0);
    check_at_row(j, i, j->rows * 2 / 3);
  }
}

trimmed_plan trim_plan(arena *a, const trimmer *t, int variant, const plan *p,
                       const kernel_set *tuned) {
  module_value *limits = NEW_ARRAY(a, module_value, p->kernel_count);
  job j = {a, t, variant, t->family->variants[variant].rows, {p, *tuned, limits}};
  planned_kernel *kernels = COPY_ARRAY(a, planned_kernel, p->kernels, p->kernel_count);
  for (int i = 0; i < p->kernel_count; i++)
    kernels[i].program = kernels[i].general;
  j.result.plan = COPY_ARRAY(a, plan, (&(plan){p->whole, kernels, p->kernel_count}), 1);
  j.result.set = distinct_kernels(a, j.result.plan);
  start_sheets(&j, tuned);
  if (j.rows > 1) {
    tabulate_limits(&j, limits);
    compile_kernels(&j);
  }
  return j.result;
}
