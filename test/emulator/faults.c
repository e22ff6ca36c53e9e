/* Each planted fault is reported, and the same kernel without it is not. */
#include "snippets.h"

#include <string.h>

/* The body has a %s, where one of the two variants goes. Its other percent signs are written #. */
typedef struct twins {
  const char *body, *sound, *faulty, *report;
} twins;

static const char *outcome(arena *a, const char *body, const char *variant) {
  uint32_t in[64] = {0}, out[64] = {0};
  char *text = arena_format(a, body, variant);
  for (char *at = text; (at = strchr(at, '#'));)
    *at = '%';
  return snippet_run(a, (snippet){text, 2, 64, 1024, BUFFER_OF(in), BUFFER_OF(out)});
}

static void check(arena *a, const twins *all, int count) {
  for (const twins *t = all; t < all + count; t++) {
    assert_string_equal(outcome(a, t->body, t->sound), "");
    assert_contains(outcome(a, t->body, t->faulty), t->report);
  }
}

#define WRITE_OWN "st.shared.u32 [#s4], #t;\n"
#define BARRIER "bar.sync 0;\n"
/* Of the thread whose number differs in these bits. */
#define READ_OTHER(bits)                                                                           \
  "xor.b32 #r0, #t, " #bits "; mad.lo.u32 #r0, #r0, 4, #s; ld.shared.u32 #r1, [#r0];\n"
#define ONLY_THREAD(number) "setp.eq.u32 #p0, #t, " #number "; @#p0 "

ARENA_TEST(races_in_shared_memory_are_found_in_any_order) {
  static const twins all[] = {
      {WRITE_OWN "%s" READ_OTHER(1), BARRIER, "",
       "phase0, line 11, block 0, thread 0: race in shared memory: reads byte 4, which thread 1 "
       "wrote at line 10"},
      {WRITE_OWN "%s" ONLY_THREAD(40) "ld.shared.u32 #r0, [#s];", BARRIER, "",
       "thread 40: race in shared memory: reads byte 0, which thread 0 wrote"},
      {WRITE_OWN BARRIER READ_OTHER(32) "%s" WRITE_OWN, BARRIER, "",
       "race in shared memory: reads byte 0, which thread 0 wrote"},
      {WRITE_OWN BARRIER "ld.shared.u32 #r0, [#s+160];%s" ONLY_THREAD(40) WRITE_OWN, BARRIER, "",
       "thread 40: race in shared memory: writes byte 160, which thread 0 read"},
      /* The first reader is the writer itself. */
      {WRITE_OWN BARRIER "setp.lt.u32 #p1, #t, %s; @#p1 ld.shared.u32 #r0, [#s];" ONLY_THREAD(0)
           WRITE_OWN,
       "1", "2", "writes byte 0, which thread 1 read"},
      {WRITE_OWN BARRIER
       "st.shared.u32 [#s4+256], 0; setp.ne.u32 #p0, #t, 0; @#p0 ret;\n"
       "// .pragma \"used_bytes_mask %s\";\nld.shared.v2.u32 {#r0, #r1}, [#s+256];",
       "0xf", "0x1f", "reads byte 260, which thread 1 wrote"},
      {"st.shared.u32 [%s], 1;", "#s4", "#s", "writes byte 0, which thread 0 wrote"},
      {"add.u32 #r0, #s, #t; st.shared.u8 [#r0], 1;" ONLY_THREAD(0) "st.shared.%s [#s], 1;", "u8",
       "u16", "writes byte 1, which thread 1 wrote"},
      {"cvt.u64.u32 #d0, %s; cvta.shared.u64 #d0, #d0; st.u32 [#d0], 1;", "#s4", "#s",
       "race in shared memory"},
      {"mov.u32 #r2, 0; again:" WRITE_OWN BARRIER READ_OTHER(
           1) "%s add.u32 #r2, #r2, 1;"
              "setp.lt.u32 #p0, #r2, 3; @#p0 bra again;",
       BARRIER, "", "writes byte 0, which thread 1 read"},
  };
  check(a, all, COUNT_OF(all));
}

ARENA_TEST(shared_memory_must_be_written_by_the_same_block) {
  static const twins all[] = {
      {WRITE_OWN BARRIER "ld.shared.v2.u32 {#r0, #r1}, [#s+%s];", "248", "256",
       "reads byte 256 of shared memory, which nobody has written"},
      {"setp.lt.u32 #p0, #b, %s; @#p0 " WRITE_OWN "ld.shared.u32 #r0, [#s4];", "2", "1",
       "block 1, thread 0: reads byte 0 of shared memory, which nobody has written"},
  };
  check(a, all, COUNT_OF(all));
}

ARENA_TEST(races_in_global_memory_are_found) {
  static const twins all[] = {
      {"setp.lt.u32 #p0, #b, %s; @#p0 st.global.u32 [#out4], 1;", "1", "2",
       "block 1, thread 0: race in global memory: writes byte 0 of a buffer, which thread 0 of "
       "another block wrote"},
      {"setp.ne.u32 #p0, #b, 0; @#p0 ret; st.global.u32 [#out4], 1; %s ld.global.u32 #r0, [#out];",
       BARRIER, "", "reads byte 0 of a buffer, which thread 0 of the same block wrote"},
      {ONLY_THREAD(0) "bra go; ret; go: mad.wide.u32 #d0, #b, 4, #out; st.global.u32 [#d0], 1;"
                      "ld.global.u32 #r0, [#d0+%s];",
       "8", "4", "writes byte 4 of a buffer, which thread 0 of another block read"},
  };
  check(a, all, COUNT_OF(all));
}

#define COPY "cp.async.ca.shared.global [#s4], [#in4], 4;\n"
#define SECOND_COPY "cp.async.ca.shared.global [#s4+256], [#in4], 4;\n"
#define COMMIT "cp.async.commit_group;"
#define WAIT(groups) "cp.async.wait_group " #groups ";"

ARENA_TEST(an_asynchronous_copy_is_off_limits_until_it_has_arrived) {
  static const char early[] = "before thread 0 has waited for its asynchronous copy of line 10";
  static const twins all[] = {
      {COPY COMMIT "%s" READ_OTHER(0), WAIT(0), "", early},
      {COPY COMMIT "%s" READ_OTHER(0), WAIT(0), BARRIER, early},
      {COPY "%s" WAIT(0) READ_OTHER(0), COMMIT, "", early},
      {COPY "%s" WRITE_OWN, "cp.async.wait_all;", "", early},
      {COPY COMMIT SECOND_COPY COMMIT "%s" READ_OTHER(0), WAIT(1), WAIT(2), early},
      {COPY COMMIT SECOND_COPY COMMIT WAIT(1) "ld.shared.u32 #r0, [#s4+%s];", "0", "256",
       "reads byte 256 of shared memory before thread 0 has waited"},
      {COPY COMMIT "%s" READ_OTHER(1), WAIT(0) BARRIER, BARRIER WAIT(0),
       "with no barrier after thread 1 waited"},
      {WRITE_OWN BARRIER READ_OTHER(1) "%s" COPY, BARRIER, "",
       "writes byte 0, which thread 1 read"},
      {"cp.async.ca.shared.global [#s4], [#in4], 4, %s;", "4", "5", "of 4 bytes would read 5"},
      {"cp.async.ca.shared.global [#s4], [#in4+4], 4, %s;", "0", "4", "thread 63: out of bounds"},
  };
  check(a, all, COUNT_OF(all));
}

ARENA_TEST(all_threads_must_reach_the_same_barrier) {
  static const twins all[] = {
      {"setp.ge.u32 #p0, #t, %s; @#p0 bra end;" BARRIER "end:", "64", "32",
       "line 10, block 0, thread 0: divergent barrier: thread 32 has ended without it"},
      {"setp.eq.u32 #p0, #t, %s; @#p0 bra other;" BARRIER "ret; other:" BARRIER, "64", "5",
       "divergent barrier: thread 5 waits at line 11 instead"},
      {"and.b32 #r0, %s, 1; again:" BARRIER "sub.s32 #r0, #r0, 1; setp.ge.s32 #p0, #r0, 0;"
       "@#p0 bra again;",
       "#b", "#t", "thread 1: divergent barrier: thread 0 has ended"},
      /* A detour that lies after the barrier in the text. */
      {ONLY_THREAD(3) "bra detour; back:" BARRIER "ret; detour: %s;", "bra.uni back", "ret",
       "thread 3 has ended"},
  };
  check(a, all, COUNT_OF(all));
}

#define WITHOUT(thread) "setp.eq.u32 #p0, #t, " thread "; @#p0 ret;"
#define MATRIX "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {#r0}, [#s];"

ARENA_TEST(a_collective_needs_all_its_lanes) {
  static const twins all[] = {
      {WITHOUT("%s") "shfl.sync.bfly.b32 #r0, #t, 1, 31, -1;", "64", "39",
       "thread 32: a collective instruction lacks thread 39"},
      {"and.b32 #r1, #t, 28; shl.b32 #r1, 15, #r1; shfl.sync.bfly.b32 #r0, #t, %s, 31, #r1;", "2",
       "4", "thread 0: the members of a shuffle lack thread 4"},
      {ONLY_THREAD(3) "bra detour; back: shfl.sync.bfly.b32 #r0, #t, 1, 31, -1; ret; detour: %s;",
       "bra.uni back", "ret", "lacks thread 3"},
      {WRITE_OWN BARRIER WITHOUT("%s") MATRIX, "64", "31", "lacks thread 31"},
      {WRITE_OWN BARRIER MATRIX "%s" WRITE_OWN, BARRIER, "", "race in shared memory"},
      {WITHOUT("%s") "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {#r0, #r1, #r2, #r3},"
                     "{#t, #t, #t, #t}, {#t, #t}, {#t, #t, #t, #t};",
       "64", "0", "thread 1: a collective instruction lacks thread 0"},
  };
  check(a, all, COUNT_OF(all));
}

ARENA_TEST(accesses_must_be_aligned_and_in_bounds) {
  static const twins all[] = {
      {"ld.global.u32 #r0, [#in4+%s];", "0", "4",
       "thread 63: out of bounds: reads 4 bytes at offset 256 of a global buffer of 256 bytes"},
      {"ld.global.u8 #r0, [#in+%s];", "0", "-1", "reads 1 bytes at offset -1 of a global buffer"},
      {WITHOUT("%s") ONLY_THREAD(9) "st.global.u8 [#out+256], 0;", "9", "8", "writes 1 bytes"},
      {"mov.u64 #d0, %s; ld.global.u8 #r0, [#d0];", "#in", "0", "out of bounds"},
      {"ld.global.u16 #h0, [table+%s];", "4", "6", "offset 6 of a global buffer of 6 bytes"},
      {"st.shared.u32 [#s4+%s], 0;", "768", "772", "offset 1024 of shared memory of 1024 bytes"},
      {"st.shared.u32 [#s4+%s], 0;", "0", "-4", "offset -4 of shared memory"},
      {"st.local.u32 [own+%s], 0;", "12", "16", "offset 16 of local memory of 16 bytes"},
      {"mov.u64 #d0, own; cvta.local.u64 #d0, #d0; st.u8 [#d0+%s], 0;", "15", "16", "local memory"},
      {"ld.global.v4.u32 {#r0, #r1, #r2, #r3}, [#in+%s];", "16", "8",
       "misaligned: reads at an address that is 8 past a multiple of 16"},
      {"st.shared.u16 [#s4+%s], 0;", "2", "1", "misaligned: writes"},
      {"st.local.u64 [own+%s], 0;", "8", "4", "misaligned"},
      {"mad.lo.u32 #r0, #t, 16, #s; cp.async.cg.shared.global [#r0], [#in+%s], 16;", "16", "4",
       "misaligned: reads"},
      {WRITE_OWN BARRIER "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {#r0}, [#s+%s];", "16", "8",
       "misaligned"},
  };
  check(a, all, COUNT_OF(all));
}

ARENA_TEST(what_is_unknown_is_refused_by_name_even_if_it_never_runs) {
  static const twins all[] = {
      {"ret; %s.f32 #r0, #r1;", "sqrt.rn", "sqrt.approx",
       "line 10 of the PTX: the emulator does not know \"sqrt.approx.f32\""},
      {"add.%s #r0, #r1, #r2;", "s32", "f16x2", "does not know \"add.f16x2\""},
      {"add.s32 #r0, #r1%s;", ", 1", "", "this form of \"add.s32\""},
      {"bar.sync %s;", "0", "1", "this form of \"bar.sync\""},
      {"mov.u32 #r0, %s;", "#r31", "#r32", "\"%r32\" is not declared"},
      {"mov.u32 #r0, %s;", "#ntid.x", "#tid.y", "%tid.y"},
      {"mov.f32 #r0, %s;", "0f3F800000", "1.5", "\"1.5\" is no number"},
      {"here: ret; bra %s;", "here", "there", "phase0 has no label \"there\""},
      {"@%s ret;", "#p0", "#r0", "is no predicate"},
      {"ret; cp.async.%s.shared.global [#s], [#in], 8;", "ca", "cg", "cannot move so many bytes"},
      {"{ %s", "}", "", "phase0 has no end"},
  };
  check(a, all, COUNT_OF(all));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(races_in_shared_memory_are_found_in_any_order),
      cmocka_unit_test(shared_memory_must_be_written_by_the_same_block),
      cmocka_unit_test(races_in_global_memory_are_found),
      cmocka_unit_test(an_asynchronous_copy_is_off_limits_until_it_has_arrived),
      cmocka_unit_test(all_threads_must_reach_the_same_barrier),
      cmocka_unit_test(a_collective_needs_all_its_lanes),
      cmocka_unit_test(accesses_must_be_aligned_and_in_bounds),
      cmocka_unit_test(what_is_unknown_is_refused_by_name_even_if_it_never_runs),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
