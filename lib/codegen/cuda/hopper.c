/* Emits what sm_90a alone has: a warpgroup's products, and the copy engine that feeds them. */
#include "codegen/cuda/collectives.h"
#include "lower/warps.h"

enum { STEP_BYTES = 32, DESCRIPTOR_UNIT = 16 };

static LLVMValueRef address_of(emitter *em, const expr *read) {
  return shared_address(em, read->id, read->args[0]);
}

/* A descriptor counts in units of 16 bytes: the start at bit 0, an unused 1 at bit 16, and the
 * distance between groups of rows at bit 32. Bit 62 says that the swizzle is of 128 bytes. */
static LLVMValueRef descriptor(emitter *em, const expr *read) {
  const int64_t group = SWIZZLE_ROWS * SWIZZLE_BYTES / DESCRIPTOR_UNIT;
  LLVMValueRef start =
      apply_int(em, LLVMLShr, apply_int(em, LLVMAnd, address_of(em, read), 0x3ffff), 4);
  return apply_int(em, LLVMOr, emit_cast(em, TS_U32, TS_I64, start),
                   1 << 16 | group << 32 | (int64_t)1 << 62);
}

/* One piece of assembly holds the fence, the steps and the wait, so that nothing can touch the sums
 * while they are in flight. */
LLVMValueRef multiply_in_warpgroup(emitter *em, const expr *e) {
  static const char *const forms[] = {[MMA_F16] = "k16.f32.f16.f16",
                                      [MMA_BF16] = "k16.f32.bf16.bf16",
                                      [MMA_U8_S8] = "k32.s32.u8.s8",
                                      [MMA_S8_U8] = "k32.s32.s8.u8",
                                      [MMA_S8] = "k32.s32.s8.s8"};
  enum { STEPS = SWIZZLE_BYTES / STEP_BYTES };
  arena *a = em->arena;
  int sums = e->lanes, count = sums + 2 * STEPS;
  LLVMValueRef *arguments = NEW_ARRAY(a, LLVMValueRef, count);
  writer text = {.arena = a}, constraints = {.arena = a}, list = {.arena = a};
  for (int i = 0; i < sums; i++) {
    write_format(&constraints, e->type == TS_F32 ? "=f," : "=r,");
    write_format(&list, i ? ", $%d" : "$%d", i);
  }
  for (int i = 0; i < count; i++) {
    if (i < sums)
      write_format(&constraints, "%d,", i);
    else
      write_format(&constraints, i + 1 < count ? "l," : "l");
    arguments[i] = i < sums ? emit_expr(em, e->args[2 + i])
                            : apply_int(em, LLVMAdd, descriptor(em, e->args[(i - sums) % 2]),
                                        (i - sums) / 2 * STEP_BYTES / DESCRIPTOR_UNIT);
  }
  write_format(&text, "wgmma.fence.sync.aligned;\n");
  for (int left = 2 * sums; left < sums + count; left += 2)
    write_format(&text, "\twgmma.mma_async.sync.aligned.m64n%d%s {%s}, $%d, $%d, 1%s;\n", 2 * sums,
                 forms[e->id], list.data, left, left + 1, e->type == TS_F32 ? ", 1, 1, 0, 0" : "");
  write_format(&text, "\twgmma.commit_group.sync.aligned;\n\twgmma.wait_group.sync.aligned 0;");
  return emit_ptx(em, (ptx){(const char *)text.data, (const char *)constraints.data, true}, e->type,
                  sums, count, arguments);
}

/* LLVM would copy a parameter whose address is taken, so the assembly takes it by its name. */
static LLVMValueRef map_address(emitter *em, int map) {
  const char *text = arena_format(em->arena, "mov.b64 $0, %s_param_%d;\n\tcvta.param.u64 $0, $0;",
                                  LLVMGetValueName2(em->function, &(size_t){0}),
                                  em->kernel->parameter_count + 1 + map);
  return emit_ptx(em, (ptx){text, "=l"}, TS_U64, 1, 0, NULL);
}

static LLVMValueRef low_word(emitter *em, const expr *index) {
  return emit_cast(em, TS_I64, TS_I32, emit_expr(em, index));
}

static LLVMValueRef fetch(emitter *em, const expr *e) {
  int number = (int)e->args[2]->integer;
  const tensor_map *map = &em->kernel->maps[number];
  LLVMValueRef arguments[3 + MAP_RANK] = {address_of(em, e->args[0]), address_of(em, e->args[1]),
                                          map_address(em, number)};
  uint32_t bytes = map->element_bytes;
  for (int d = 0; d < MAP_RANK; d++) {
    arguments[3 + d] = low_word(em, e->args[3 + d]);
    bytes *= map->box[d];
  }
  const char *text = arena_format(em->arena,
                                  "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], %u;\n"
                                  "\tcp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::"
                                  "complete_tx::bytes [$1], [$2, {$3, $4, $5}], [$0];",
                                  bytes);
  return emit_ptx(em, (ptx){text, "r,r,l,r,r,r", true}, TS_U32, 0, COUNT_OF(arguments), arguments);
}

LLVMValueRef drive_engine(emitter *em, const expr *e) {
  static const ptx steps[] = {
      [ENGINE_OPEN] = {"mbarrier.init.shared::cta.b64 [$0], $1;", "r,r", true},
      [ENGINE_FENCE] = {"fence.proxy.async.shared::cta;", "r", true},
      [ENGINE_AWAIT] = {"await${:uid}:\n\tmbarrier.try_wait.parity.shared::cta.b64 $0, [$1], "
                        "$2;\n\t@!$0 bra await${:uid};",
                        "=b,r,r", true},
      [ENGINE_CLOSE] = {"mbarrier.inval.shared::cta.b64 [$0];", "r", true}};
  if (e->id == ENGINE_FETCH)
    return fetch(em, e);
  LLVMValueRef arguments[] = {address_of(em, e->args[0]),
                              e->count > 1 ? low_word(em, e->args[1]) : NULL};
  return emit_ptx(em, steps[e->id], TS_BOOL, e->id == ENGINE_AWAIT, e->count, arguments);
}
