/* Describes a stage that only copies, and pads with zeros, to the GPU's copy engine. */
#include "base/integer.h"
#include "ir/linear.h"
#include "lower/nests.h"

static void require(arena *a, const nest *guest, bool holds, const char *need) {
  if (!holds)
    arena_fail(a, TS_ERROR_INVALID, "the copy engine cannot fetch t%d, which would have to %s",
               stage_name(guest->stage), need);
}

/* Cuts the extents down to where a condition holds. It tells whether that is all it says. */
static bool cut_extents(const expr *condition, shape *extents) {
  if (condition->op == OP_AND)
    return cut_extents(condition->args[0], extents) && cut_extents(condition->args[1], extents);
  if (condition->op != OP_LT || condition->args[1]->op != OP_CONSTANT)
    return false;
  const expr *index = condition->args[0];
  int64_t limit = condition->args[1]->integer;
  if (expr_is_by_constant(index, OP_FLOOR_DIV)) {
    if (__builtin_mul_overflow(limit, index->args[1]->integer, &limit))
      return false;
    index = index->args[0];
  }
  if (index->op != OP_VARIABLE || limit < 1)
    return false;
  extents->extents[index->id] = min64(extents->extents[index->id], limit);
  return true;
}

/* `axes` gets the stage's axis for each dimension of the map. */
static tensor_map map_of(arena *a, const nests *all, const nest *guest, int axes[MAP_RANK]) {
  const stage *copy = &guest->stage->definition;
  const facts *known = assume_axes(a, NULL, 0, &copy->space);
  const expr *load = simplify(a, known, copy->values[0]);
  shape extents = copy->space;
  if (load->op == OP_SELECT && load->args[2]->op == OP_CONSTANT && !load->args[2]->integer &&
      cut_extents(load->args[0], &extents))
    load = load->args[1];
  require(a, guest,
          !copy->combiner && extents.rank == MAP_RANK && load->op == OP_LOAD &&
              all->kernel->buffers[all->buffer[load->id]].storage <= STORAGE_SHARED,
          "be a matrix that only copies device memory");
  linear offset =
      linear_of(a, simplify(a, known, element_offset(a, all, (int)load->id, load->args)));
  int64_t size = (int64_t)ts_type_size(load->type), strides[MAP_RANK], unit = GPU_ALIGNMENT / size;
  bool is_even = offset.constant >= 0 && offset.constant % unit == 0;
  for (int axis = 0; axis < MAP_RANK; axis++)
    is_even &= linear_stride(&offset, axis, &strides[axis]) &&
               (axis == 2 ? strides[axis] == 1
                          : strides[axis] % unit == 0 &&
                                (strides[axis] > 0 || extents.extents[axis] == 1));
  require(a, guest, is_even && (size == 2 || size == 4),
          "read rows that lie whole, evenly spaced and aligned to 16 bytes");
  strides[0] = extents.extents[0] == 1 ? strides[1] * extents.extents[1] : strides[0];
  axes[0] = 2;
  axes[1] = strides[1] <= strides[0];
  axes[2] = !axes[1];
  tensor_map map = {(uint32_t)all->buffer[load->id], (uint32_t)size,
                    (uint64_t)(offset.constant * size)};
  for (int d = 0; d < MAP_RANK; d++) {
    require(a, guest,
            copy->space.extents[axes[d]] <= INT32_MAX && strides[axes[d]] * size < (int64_t)1 << 40,
            "be smaller");
    map.extents[d] = (uint64_t)extents.extents[axes[d]];
    map.strides[d] = (uint64_t)(strides[axes[d]] * size);
    require(a, guest, !d || map.strides[d] / map.extents[d - 1] >= map.strides[d - 1],
            "read rows and batches that do not overlap");
    map.box[d] = (uint32_t)guest->region.extents[axes[d]];
  }
  return map;
}

static bool feeds_only(const schedule *s, const nest *guest, const nest *host) {
  for (int i = 0; i < s->stage_count; i++)
    if (stage_feeds(guest->stage, s->stages[i]) != (s->stages[i] == host->stage))
      return false;
  return true;
}

const statement *fetch_box(arena *a, const nests *all, const nest *host, const nest *guest,
                           const expr *arrivals) {
  int axes[MAP_RANK], id = all->buffer[stage_name(guest->stage)];
  tensor_map map = map_of(a, all, guest, axes);
  buffer *b = &all->kernel->buffers[id];
  const int64_t *region = guest->region.extents;
  require(a, guest,
          region[0] == 1 && region[1] % SWIZZLE_ROWS == 0 && region[1] <= MOST_BOX_ROWS &&
              region[2] * map.element_bytes == SWIZZLE_BYTES && !b->layout.count,
          "have plain rows of 128 bytes, in eights up to 256");
  require(a, guest, feeds_only(all->schedule, guest, host), "be read by the wgmma alone");
  b->swizzled = true;
  const expr *operands[3 + MAP_RANK] = {arrivals,
                                        expr_read(a, b->type, 1, id, expr_index(a, 0), NULL),
                                        expr_index(a, all->kernel->map_count)};
  for (int d = 0; d < MAP_RANK; d++)
    operands[3 + d] = guest->start[axes[d]];
  PUSH(a, all->kernel->maps, all->kernel->map_count, map);
  return statement_effect(
      a, expr_make(a, OP_ENGINE, TS_U32, 1, ENGINE_FETCH, COUNT_OF(operands), operands));
}

const statement *engine_step(arena *a, engine_action action, const expr *arrivals,
                             const expr *operand) {
  return statement_effect(a, expr_make(a, OP_ENGINE, TS_U32, 1, action, operand ? 2 : 1,
                                       (const expr *[]){arrivals, operand}));
}
