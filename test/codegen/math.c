/* The kernels' own math functions keep within their stated error of libm's long double. */
#include "kernels.h"

#include "base/random.h"
#include "ir/scalar.h"

#include <float.h>
#include <math.h>

enum { LANES = 8, ALLOWED_ULPS = 2 };

static int sample_count = SWEPT(1 << 18, 1 << 12);

typedef struct function {
  opcode op;
  long double (*exact)(long double x);
  double reach; /* beyond this, an f64 result does nothing new */
} function;

/* In turn: any bits at all, a number within reach, and one between -2 and 2. */
static void *samples_for(arena *a, const function *f, ts_type type) {
  random_state random = {f->op + (cpu_emulated() ? 1000 * (cpu_emulated()->number + 1) : 0)};
  uint64_t *samples = NEW_ARRAY(a, uint64_t, sample_count);
  for (int i = 0; i < sample_count; i++)
    samples[i] = random_bits(&random);
  for (int i = 0; i < sample_count; i++) {
    double x = (2 * random_unit(&random) - 1) * (i % 3 == 1 ? f->reach : 2);
    if (i % 3)
      scalar_store(type, samples, i, scalar_from_double(type, x));
  }
  return samples;
}

/* In units of the last place of the exact result. */
static double error_of(ts_type type, double found, long double exact) {
  double nearest = scalar_from_double(type, (double)exact).real;
  if (!isfinite(nearest) || !isfinite(found))
    return found == nearest || (isnan(found) && isnan(nearest)) ? 0 : INFINITY;
  int exponent = ilogbl(fmaxl(fabsl(exact), type == TS_F32 ? FLT_MIN : DBL_MIN));
  int digits = type == TS_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
  return (double)ldexpl(fabsl(found - exact), digits - 1 - exponent);
}

static void check_on(arena *a, const function *f, ts_type type, const target *t) {
  void *samples = samples_for(a, f, type), *results = NEW_ARRAY(a, double, sample_count);
  const expr *value = expr_unary(a, f->op, task_read(a, type, LANES, 0));
  loop_kernel k = kernel_of(a, 2, (ts_type[]){type, type}, sample_count / LANES,
                            statement_write(a, 1, task_offset(a, LANES), value, NULL));
  run_kernel(a, &k, t,
             (span[]){{samples, sample_count * ts_type_size(type)},
                      {results, sample_count * ts_type_size(type)}});

  double worst = 0, worst_at = 0;
  for (int i = 0; i < sample_count; i++) {
    double x = scalar_load(type, samples, i).real;
    double error = error_of(type, scalar_load(type, results, i).real, f->exact(x));
    if (error > worst) {
      worst = error;
      worst_at = x;
    }
  }
  print_message("%s of %s on %s: %.2f ulp at %a\n", operations[f->op].name, ts_type_name(type),
                t->name, worst, worst_at);
  assert_true(worst <= ALLOWED_ULPS);
}

/* The results differ only by whether a target fuses products and sums. */
static void check(arena *a, function f) {
  int count = 0;
  const setting *settings = runnable_settings(a, &count);
  target targets[] = {settings[0].target, settings[count - 1].target};
  for (int i = target_fuses(targets); i < COUNT_OF(targets); i++)
    for (ts_type type = TS_F32; type <= TS_F64; type++)
      check_on(a, &f, type, &targets[i]);
}

ARENA_TEST(exp_is_accurate) { check(a, (function){OP_EXP, expl, 760}); }
ARENA_TEST(log_is_accurate) { check(a, (function){OP_LOG, logl, 1000}); }
ARENA_TEST(tanh_is_accurate) { check(a, (function){OP_TANH, tanhl, 25}); }
ARENA_TEST(erf_is_accurate) { check(a, (function){OP_ERF, erfl, 7}); }

static long double ranged_sin(long double x) { return fabsl(x) < 0x1p128 ? sinl(x) : NAN; }
static long double ranged_cos(long double x) { return fabsl(x) < 0x1p128 ? cosl(x) : NAN; }

ARENA_TEST(sin_is_accurate) { check(a, (function){OP_SIN, ranged_sin, 1e4}); }
ARENA_TEST(cos_is_accurate) { check(a, (function){OP_COS, ranged_cos, 1e4}); }
ARENA_TEST(atan_is_accurate) { check(a, (function){OP_ATAN, atanl, 10}); }

int main(void) {
  if (cpu_emulated()) /* each has samples of its own */
    sample_count >>= cpu_is_gpu() ? 5 : 3;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(exp_is_accurate),  cmocka_unit_test(log_is_accurate),
      cmocka_unit_test(tanh_is_accurate), cmocka_unit_test(erf_is_accurate),
      cmocka_unit_test(sin_is_accurate),  cmocka_unit_test(cos_is_accurate),
      cmocka_unit_test(atan_is_accurate),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
