/* Lists every instruction that the emulator knows, and turns the formulas into loops over lanes. */
#include "emulator/boxes.h"
#include "emulator/collectives.h"
#include "emulator/mbarriers.h"
#include "emulator/memory.h"
#include "emulator/proxy.h"
#include "emulator/scalars.h"
#include "emulator/warpgroups.h"

#define ONLY(type) (1U << (type))
#define RANGE(first, last) (2 * ONLY(last) - ONLY(first))
enum {
  BITS = RANGE(B16, B64),
  SIGNED = RANGE(S16, S64),
  UNSIGNED = RANGE(U16, U64),
  INTEGERS = SIGNED | UNSIGNED,
  NARROW = RANGE(U16, U32) | RANGE(S16, S32),
  WORDS = ONLY(U32) | ONLY(S32),
  BYTES = ONLY(U8) | ONLY(S8),
  LOGICAL = BITS | ONLY(PRED),
  REALS = RANGE(F16, F64),
  PAIRS = RANGE(F16X2, BF16X2),
  VALUES = BITS | INTEGERS | RANGE(F32, F64),
  STORED = VALUES | BYTES | ONLY(B8),
};

/* X(function, names, operands, first type, second type, formula). The sources' bits are x, y, z
 * and u, and the first three are a, b and c as integers of the first type, whose traits are t. */
#define ON_BITS(X)                                                                                 \
  X(move, "mov", "ds", VALUES | ONLY(PRED), 0, x)                                                  \
  X(select_one, "selp", "dsss", VALUES, 0, z & 1 ? x : y)                                          \
  X(add, "add", "dss", INTEGERS, 0, x + y)                                                         \
  X(subtract, "sub", "dss", INTEGERS, 0, x - y)                                                    \
  X(multiply, "mul.lo", "dss", INTEGERS, 0, (x * y))                                               \
  X(multiply_wide, "mul.wide", "dss", NARROW, 0, (a * b))                                          \
  X(multiply_high, "mul.hi", "dss", INTEGERS, 0, high_product(t, a, b))                            \
  X(multiply_add, "mad.lo", "dsss", INTEGERS, 0, (x * y) + z)                                      \
  X(multiply_add_wide, "mad.wide", "dsss", NARROW, 0, (a * b) + z)                                 \
  X(divide, "div", "dss", INTEGERS, 0, quotient(t, a, b))                                          \
  X(modulo, "rem", "dss", INTEGERS, 0, a - quotient(t, a, b) * b)                                  \
  X(negate, "neg", "ds", SIGNED, 0, -x)                                                            \
  X(absolute, "abs", "ds", SIGNED, 0, is_less(t, a, 0) ? -a : a)                                   \
  X(minimum, "min", "dss", INTEGERS, 0, is_less(t, a, b) ? a : b)                                  \
  X(maximum, "max", "dss", INTEGERS, 0, is_less(t, a, b) ? b : a)                                  \
  X(both, "and", "dss", LOGICAL, 0, (x & y))                                                       \
  X(either, "or", "dss", LOGICAL, 0, x | y)                                                        \
  X(differ, "xor", "dss", LOGICAL, 0, x ^ y)                                                       \
  X(invert, "not", "ds", LOGICAL, 0, ~x)                                                           \
  X(shift_left, "shl", "dss", BITS, 0, shifted_left(x, (uint32_t)y))                               \
  X(shift_right, "shr", "dss", BITS | INTEGERS, 0, shifted_right(t, a, (uint32_t)y))               \
  X(funnel_left, "shf.l.wrap", "dsss", ONLY(B32), 0, (b << 32 | a) << c % 32 >> 32)                \
  X(funnel_right, "shf.r.wrap", "dsss", ONLY(B32), 0, (b << 32 | a) >> c % 32)                     \
  X(extract, "bfe", "dsss", INTEGERS, 0, bit_field(t, a, (uint8_t)y, (uint8_t)z))                  \
  X(insert, "bfi", "dssss", BITS, 0, with_field(x, y, (uint8_t)z, (uint8_t)u))                     \
  X(permute, "prmt", "dsss", ONLY(B32), 0, permuted(b << 32 | a, c))                               \
  X(count_ones, "popc", "ds", BITS, 0, (uint64_t)__builtin_popcountll(a))                          \
  X(count_zeros, "clz", "ds", BITS, 0, a ? (unsigned)__builtin_clzll(a) + t.bits - 64 : t.bits)    \
  X(dot, "dp4a", "dsss", WORDS, WORDS, z + byte_dot(type, other, x, y))                            \
  X(equal, "setp.eq", "dss", BITS | INTEGERS, 0, a == b)                                           \
  X(unequal, "setp.ne", "dss", BITS | INTEGERS, 0, a != b)                                         \
  X(below, "setp.lt setp.lo", "dss", INTEGERS, 0, is_less(t, a, b))                                \
  X(not_above, "setp.le setp.ls", "dss", INTEGERS, 0, !is_less(t, b, a))                           \
  X(above, "setp.gt setp.hi", "dss", INTEGERS, 0, is_less(t, b, a))                                \
  X(not_below, "setp.ge setp.hs", "dss", INTEGERS, 0, !is_less(t, a, b))                           \
  X(pack_two, "mov", "d{ss}", BITS, 0, y << t.bits / 2 | (x & t.mask >> t.bits / 2))               \
  X(resize, "cvt", "ds", INTEGERS | BYTES, INTEGERS | BYTES,                                       \
    extended(t, extended(traits_of(other), x)))                                                    \
  X(to_real, "cvt.rn", "ds", REALS, INTEGERS | BYTES, integer_to_real(type, other, x))             \
  X(convert, "cvt cvt.rn", "ds", REALS, REALS, real_bits(type, real_of(other, x)))                 \
  X(to_pair, "cvt.rn", "dss", PAIRS, ONLY(F32), pair_of_halves(type, x, y))                        \
  X(round_even, "cvt.rni", "ds", INTEGERS | BYTES | REALS, REALS,                                  \
    whole_to(type, other, rint(real_of(other, x))))                                                \
  X(round_inward, "cvt.rzi", "ds", INTEGERS | BYTES | REALS, REALS,                                \
    whole_to(type, other, trunc(real_of(other, x))))                                               \
  X(round_downward, "cvt.rmi", "ds", INTEGERS | BYTES | REALS, REALS,                              \
    whole_to(type, other, floor(real_of(other, x))))                                               \
  X(round_upward, "cvt.rpi", "ds", INTEGERS | BYTES | REALS, REALS,                                \
    whole_to(type, other, ceil(real_of(other, x))))                                                \
  X(same_address, "cvta.global cvta.to.global cvta.const cvta.to.const", "ds", ONLY(U64), 0, x)    \
  X(from_shared, "cvta.shared", "ds", ONLY(U64), 0, x + window_of(SHARED))                         \
  X(to_shared, "cvta.to.shared", "ds", ONLY(U64), 0, x - window_of(SHARED))                        \
  X(from_parameters, "cvta.param", "ds", ONLY(U64), 0, x + window_of(PARAMETERS))                  \
  X(from_local, "cvta.local", "ds", ONLY(U64), 0, x + window_of(LOCAL))                            \
  X(to_local, "cvta.to.local", "ds", ONLY(U64), 0, x - window_of(LOCAL))

/* X(function, names, operands, formula), where a, b and c are doubles. A double has over twice the
 * digits of the narrower types, so rounding to it first changes no result. */
#define ROUNDED(formula) real_bits(type, formula)
#define ON_REALS(X)                                                                                \
  X(real_fused, "fma.rn mad.rn", "dsss", ROUNDED(fused(type, a, b, c)))                            \
  X(real_add, "add add.rn", "dss", ROUNDED(a + b))                                                 \
  X(real_subtract, "sub sub.rn", "dss", ROUNDED(a - b))                                            \
  X(real_multiply, "mul mul.rn", "dss", ROUNDED((a * b)))                                          \
  X(real_divide, "div.rn", "dss", ROUNDED(a / b))                                                  \
  X(real_reciprocal, "rcp.rn", "ds", ROUNDED(1 / a))                                               \
  X(real_root, "sqrt.rn", "ds", ROUNDED(sqrt(a)))                                                  \
  X(real_negate, "neg", "ds", ROUNDED(-a))                                                         \
  X(real_absolute, "abs", "ds", ROUNDED(fabs(a)))                                                  \
  X(real_sign, "copysign", "dss", ROUNDED(copysign(b, a)))                                         \
  X(real_minimum, "min", "dss", ROUNDED(lesser(a, b)))                                             \
  X(real_maximum, "max", "dss", ROUNDED(greater(a, b)))                                            \
  X(strict_minimum, "min.NaN", "dss", ROUNDED(isunordered(a, b) ? NAN : lesser(a, b)))             \
  X(strict_maximum, "max.NaN", "dss", ROUNDED(isunordered(a, b) ? NAN : greater(a, b)))            \
  X(real_eq, "setp.eq", "dss", a == b)                                                             \
  X(real_ne, "setp.ne", "dss", islessgreater(a, b))                                                \
  X(real_lt, "setp.lt", "dss", a < b)                                                              \
  X(real_le, "setp.le", "dss", a <= b)                                                             \
  X(real_gt, "setp.gt", "dss", a > b)                                                              \
  X(real_ge, "setp.ge", "dss", a >= b)                                                             \
  X(real_equ, "setp.equ", "dss", !islessgreater(a, b))                                             \
  X(real_neu, "setp.neu", "dss", a != b)                                                           \
  X(real_ltu, "setp.ltu", "dss", !(a >= b))                                                        \
  X(real_leu, "setp.leu", "dss", !(a > b))                                                         \
  X(real_gtu, "setp.gtu", "dss", !(a <= b))                                                        \
  X(real_geu, "setp.geu", "dss", !(a < b))                                                         \
  X(real_num, "setp.num", "dss", !isunordered(a, b))                                               \
  X(real_nan, "setp.nan", "dss", isunordered(a, b))

typedef struct lane_operands {
  ptx_type type, other;
  type_traits traits;
  uint64_t x, y, z, u;
} lane_operands;

/* A whole warp's results go through an array of their own, so that the loop can be vectorized. */
INLINE void each_lane(warp *w, const instruction *i, lane_set active, ptx_type type,
                      uint64_t (*formula)(lane_operands)) {
  const uint64_t *x = w->slots[i->slots[1]], *y = w->slots[i->slots[2]], *z = w->slots[i->slots[3]],
                 *u = w->slots[i->slots[4]];
  uint64_t *result = w->slots[i->slots[0]];
  ptx_type other = i->types[1];
  type_traits t = traits_of(type);
  if (active != ALL_LANES) {
    FOR_LANES (n, active)
      result[n] = formula((lane_operands){type, other, t, x[n], y[n], z[n], u[n]});
    return;
  }
  lane_values all;
  for (int n = 0; n < LANES; n++)
    all[n] = formula((lane_operands){type, other, t, x[n], y[n], z[n], u[n]});
  memcpy(result, all, sizeof all);
}

#define DEFINE_ON_BITS(function, names, operands, first, second, formula)                          \
  INLINE uint64_t function##_lane(lane_operands o) {                                               \
    UNUSED ptx_type type = o.type, other = o.other;                                                \
    type_traits t = o.traits;                                                                      \
    UNUSED uint64_t x = o.x, y = o.y, z = o.z, u = o.u;                                            \
    UNUSED uint64_t a = extended(t, x), b = extended(t, y), c = extended(t, z);                    \
    return formula;                                                                                \
  }                                                                                                \
  static void function(warp *w, const instruction *i, lane_set active) {                           \
    each_lane(w, i, active, i->types[0], function##_lane);                                         \
  }
ON_BITS(DEFINE_ON_BITS)

#define DEFINE_ON_REALS(function, names, operands, formula)                                        \
  INLINE uint64_t function##_lane(lane_operands o) {                                               \
    ptx_type type = o.type;                                                                        \
    UNUSED double a = real_of(type, o.x), b = real_of(type, o.y), c = real_of(type, o.z);          \
    return formula;                                                                                \
  }                                                                                                \
  static void function(warp *w, const instruction *i, lane_set active) {                           \
    if (i->types[0] == F32)                                                                        \
      each_lane(w, i, active, F32, function##_lane);                                               \
    else                                                                                           \
      each_lane(w, i, active, i->types[0], function##_lane);                                       \
  }
ON_REALS(DEFINE_ON_REALS)

/* The variant is the number of parts. */
static void unpack(warp *w, const instruction *i, lane_set active) {
  unsigned bits = traits_of(i->types[0]).bits / (unsigned)i->variant;
  FOR_LANES (lane, active) {
    uint64_t whole = w->slots[i->slots[i->variant]][lane];
    for (int n = 0; n < i->variant; n++, whole >>= bits)
      w->slots[i->slots[n]][lane] = whole;
  }
}

static void trap(warp *w, const instruction *i, lane_set active) {
  FOR_LANES (lane, active)
    actor_fail(actor_at(w, i, lane), "reaches a trap");
}

#define LIST_ON_BITS(function, names, operands, first, second, formula)                            \
  {names, operands, {first, second}, function},
#define LIST_ON_REALS(function, names, operands, formula) {names, operands, {REALS}, function},
#define MATRICES(form, operands, variant)                                                          \
  {                                                                                                \
    "ldmatrix.sync.aligned.m8n8." form ".shared", operands, {ONLY(B16)}, run_load_matrices,        \
        variant, WHOLE_WARP                                                                        \
  }
#define MMA(terms, sums, factors)                                                                  \
  {                                                                                                \
    "mma.sync.aligned.m16n8" terms ".row.col", "{dddd}{ssss}{ss}{ssss}",                           \
        {sums, factors, factors, sums}, run_mma, 0, WHOLE_WARP                                     \
  }
#define MBARRIER(name, operands, run, control)                                                     \
  {                                                                                                \
    "mbarrier." name ".shared mbarrier." name ".shared::cta", operands, {ONLY(B64)}, run, 0,       \
        control, true                                                                              \
  }
#define FETCH_BOX(rank, corner)                                                                    \
  {                                                                                                \
    "cp.async.bulk.tensor." #rank "d.shared::cluster.global.mbarrier::complete_tx::bytes",         \
        "aa{" corner "}a", {0}, run_fetch_box, rank, PLAIN, true                                   \
  }
#define IN_WARPGROUP(name, operands, run)                                                          \
  { "wgmma." name ".sync.aligned", operands, {0}, run, 0, WARPGROUP, true }
#define WGMMA(terms, operands, sums, factors)                                                      \
  {                                                                                                \
    "wgmma.mma_async.sync.aligned.m64n" terms, operands, {sums, factors, factors}, run_wgmma, 0,   \
        WARPGROUP, true                                                                            \
  }

const operation ptx_operations[] = {
    ON_BITS(LIST_ON_BITS)   /* */
    ON_REALS(LIST_ON_REALS) /* */
    {"mov", "{dd}s", {BITS}, unpack, 2},
    {"mov", "{dddd}s", {BITS}, unpack, 4},

    {"ld", "Da", {STORED}, run_load, GENERIC},
    {"ld.global ld.global.nc ld.const", "Da", {STORED}, run_load, GLOBAL},
    {"ld.shared", "Da", {STORED}, run_load, SHARED},
    {"ld.local", "Da", {STORED}, run_load, LOCAL},
    {"ld.param", "Da", {STORED}, run_load, PARAMETERS},
    {"st", "aS", {STORED}, run_store, GENERIC},
    {"st.global", "aS", {STORED}, run_store, GLOBAL},
    {"st.shared", "aS", {STORED}, run_store, SHARED},
    {"st.local", "aS", {STORED}, run_store, LOCAL},
    {"cp.async.ca.shared.global", "aai", {0}, run_copy, 4},
    {"cp.async.cg.shared.global", "aai", {0}, run_copy, 16},
    {"cp.async.ca.shared.global", "aais", {0}, run_partial_copy, 4},
    {"cp.async.cg.shared.global", "aais", {0}, run_partial_copy, 16},
    {"cp.async.commit_group", "", {0}, run_commit},
    {"cp.async.wait_group", "i", {0}, run_wait},
    {"cp.async.wait_all", "", {0}, run_wait_for_all},

    {"bra bra.uni", "l", .control = BRANCH},
    {"ret exit", "", .control = EXIT},
    {"trap", "", {0}, trap},
    {"bar.sync", "i", .control = BARRIER},

    {"shfl.sync.bfly", "dssss", {ONLY(B32)}, run_butterfly, 0, NAMED_LANES},
    MATRICES("x1", "{d}a", 1),
    MATRICES("x2", "{dd}a", 2),
    MATRICES("x4", "{dddd}a", 4),
    MATRICES("x1.trans", "{d}a", -1),
    MATRICES("x2.trans", "{dd}a", -2),
    MATRICES("x4.trans", "{dddd}a", -4),
    MMA("k8", ONLY(F32), ONLY(TF32)),
    MMA("k16", ONLY(F32), ONLY(F16)),
    MMA("k16", ONLY(F32), ONLY(BF16)),
    MMA("k32", ONLY(S32), BYTES),

    MBARRIER("init", "as", run_mbarrier_init, PLAIN),
    MBARRIER("inval", "a", run_mbarrier_inval, PLAIN),
    MBARRIER("arrive.expect_tx", "das", run_mbarrier_expect, PLAIN),
    MBARRIER("try_wait.parity", "das", run_mbarrier_wait, MAY_STALL),
    {"fence.proxy.async fence.proxy.async.shared::cta", "", {0}, run_proxy_fence, 0, PLAIN, true},
    FETCH_BOX(1, "s"),
    FETCH_BOX(2, "ss"),
    FETCH_BOX(3, "sss"),
    FETCH_BOX(4, "ssss"),
    FETCH_BOX(5, "sssss"),
    IN_WARPGROUP("fence", "", run_wgmma_fence),
    IN_WARPGROUP("commit_group", "", run_wgmma_commit),
    IN_WARPGROUP("wait_group", "i", run_wgmma_wait),
    WGMMA("k16", "wsssiiii", ONLY(F32), ONLY(F16)),
    WGMMA("k16", "wsssiiii", ONLY(F32), ONLY(BF16)),
    WGMMA("k32", "wsss", ONLY(S32), BYTES),
    {0},
};
