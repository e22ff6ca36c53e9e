/* Images of hand-written PTX. */
#include "runtime/ptx.h"

#include "base/bytes.h"

static void write_entry(writer *w, int phase, int pointers, int stride, const char *body) {
  write_format(w, ".visible .entry phase%d(", phase);
  for (int p = 0; p < pointers; p++)
    write_format(w, "%s.param .u64 phase%d_param_%d", p ? ", " : "", phase, p);
  write_format(w,
               ")\n{\n.reg .b32 %%r<4>;\n.reg .f32 %%f<8>;\n.reg .b64 %%rd<%d>;\n"
               "mov.u32 %%r0, %%ctaid.x;\nmov.u32 %%r1, %%ntid.x;\nmov.u32 %%r2, %%tid.x;\n"
               "mad.lo.s32 %%r3, %%r0, %%r1, %%r2;\nmul.wide.u32 %%rd%d, %%r3, %d;\n",
               pointers + 1, pointers, stride);
  for (int p = 0; p < pointers; p++)
    write_format(w, "ld.param.u64 %%rd%d, [phase%d_param_%d];\nadd.s64 %%rd%d, %%rd%d, %%rd%d;\n",
                 p, phase, p, p, p, pointers);
  write_format(w, "%s\nret;\n}\n", body);
}

image *ptx_image(arena *a, int parameter_count, int64_t blocks, uint32_t threads, int stride,
                 const char *const *bodies) {
  writer w = {.arena = a};
  write_format(&w, ".version 7.8\n.target sm_80\n.address_size 64\n");
  image_phase *phases = NULL;
  int count = 0;
  while (bodies[count]) {
    write_entry(&w, count, parameter_count + 1, stride, bodies[count]);
    PUSH(a, phases, count, (image_phase){.tasks = blocks, .threads = threads});
  }
  image i = {(const uint8_t *)w.data,
             w.size + 1,
             w.size,
             phases,
             count,
             NEW_ARRAY(a, layout, parameter_count),
             parameter_count,
             .shared_bytes = blocks * threads * stride};
  return COPY_ARRAY(a, image, &i, 1);
}
