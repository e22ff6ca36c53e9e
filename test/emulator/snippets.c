/* Wraps a few lines of PTX in a kernel, and runs that. */
#include "snippets.h"

#include <string.h>

static const char *kernel_text(arena *a, const char *body, bool has_map) {
  return arena_format(
      a,
      ".version 7.8\n.target sm_80\n.address_size 64 // a comment\n"
      ".extern .shared .align 128 .b8 scratch[]; .global .align 2 .u16 table[3] = {7, 8, 9};\n"
      ".visible .entry phase0(.param .u64 in, .param .u64 out, .param .u64 common%s) .maxntid 256 "
      "{\n"
      ".reg .pred %%p<8>; .reg .b16 %%h<8>; .reg .b32 %%r<32>, %%t, %%b, %%s, %%s4; /* another */"
      ".reg .b64 %%d<8>, %%in, %%out, %%in4, %%out4; .local .align 16 .b8 own[16];\n"
      "ld.param.u64 %%in, [in]; ld.param.u64 %%out, [out]; mov.u32 %%s, scratch;\n"
      "mov.u32 %%t, %%tid.x; mov.u32 %%b, %%ctaid.x; mad.lo.u32 %%s4, %%t, 4, %%s;\n"
      "mad.wide.u32 %%in4, %%t, 4, %%in; mad.wide.u32 %%out4, %%t, 4, %%out;\n"
      "%s\nret;\n}\n",
      has_map ? ", .param .align 64 .b8 map[128]" : "", body);
}

const char *snippet_text(arena *a, const char *body) { return kernel_text(a, body, false); }

static void run(arena *a, void *data) {
  const snippet *s = data;
  const char *text = kernel_text(a, s->body, s->map);
  image_phase only = {0, s->blocks, (uint32_t)s->threads, (uint32_t)s->block_bytes};
  image code = {(const uint8_t *)text, strlen(text) + 1, .phases = &only, 1, .parameter_count = 2};
  code.maps = s->map;
  code.map_count = s->map != NULL;
  emulate_image(a, &code, (host_buffer[]){s->in, s->out});
}

const char *snippet_run(arena *a, snippet s) {
  ts_error error = {0};
  return arena_try(a, run, &s, &error) == TS_OK ? "" : arena_format(a, "%s", error.message);
}
