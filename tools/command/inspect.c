/* `tensorsched inspect`: shows what a module holds, whether or not this CPU can run it. */
#include "command.h"
#include "describe.h"
#include "files.h"
#include "graphviz.h"
#include "measure/compiler.h"
#include "runtime/module.h"
#include "sizes.h"

#include <inttypes.h>
#include <string.h>

typedef struct inspection {
  const ts_module *module;
  const module_parts *parts;
  const char **features;
  int feature_count;
  size_t constant_bytes, code_bytes, workspace_bytes;
  const char **listings; /* of each image, or null without --asm */
} inspection;

static inspection inspect(arena *a, const ts_module *module) {
  inspection in = {.module = module, .parts = module_parts_of(module)};
  for (uint64_t bit = 1; bit; bit <<= 1)
    if (in.parts->target.features & bit) {
      const feature *known = feature_of_bit(bit);
      PUSH(a, in.features, in.feature_count, known ? known->name : "unknown");
    }
  module_constants(module, &in.constant_bytes);
  for (int i = 0; i < in.parts->image_count; i++)
    in.code_bytes += in.parts->images[i].code_size;
  in.workspace_bytes =
      ts_module_workspace_size(module, &(ts_executor){.threads = ts_module_threads(module)});
  return in;
}

static const char **disassemble(arena *a, const module_parts *parts) {
  compiler_pool *compiler = compiler_pool_create(a, &(helper_options){0}, 1);
  const char **listings = NEW_ARRAY(a, const char *, parts->image_count);
  for (int i = 0; i < parts->image_count; i++)
    listings[i] =
        target_is_gpu(&parts->target)
            ? arena_format(a, "%.*s", (int)parts->images[i].code_size, parts->images[i].code)
            : compiler_disassemble(a, compiler, &parts->images[i], &parts->target);
  return listings;
}

static void print_indented(const char *heading, const char *text) {
  printf("  %s:\n", heading);
  while (*text) {
    size_t length = strcspn(text, "\n");
    printf("    %.*s\n", (int)length, text);
    text += length + (text[length] == '\n');
  }
}

static void print_grids(const image *i) {
  for (int p = 0; p < i->phase_count; p++)
    printf("  phase %d: %" PRId64 " blocks of %u threads, with %u bytes of shared memory\n", p,
           i->phases[p].tasks, i->phases[p].threads, i->phases[p].block_bytes);
}

static void print_kernel(const inspection *in, int index) {
  const module_launch *launch = &in->parts->launches[index];
  const ts_kernel_info *k = &launch->info;
  printf("\nkernel %d: %s\n", index, k->name);
  printf("  operations: %" PRIu64 "\n  trials: %" PRIu64 "\n  checked: %s\n", k->operations,
         k->trials, k->checked ? "yes" : "no");
  if (k->start_seconds > 0)
    printf("  time at the start: %.4g ms\n", k->start_seconds * 1e3);
  if (k->seconds > 0)
    printf("  time: %.4g ms (%.1f GFLOP/s)\n", k->seconds * 1e3,
           (double)k->operations / k->seconds * 1e-9);
  if (ts_module_is_cuda(in->module))
    print_grids(&in->parts->images[launch->image]);
  print_indented("trace", k->trace);
  if (in->listings)
    print_indented("assembly", in->listings[launch->image]);
}

static void report_text(arena *a, const inspection *in) {
  printf("target: %s\nfeatures:", in->parts->target.name);
  for (int i = 0; i < in->feature_count; i++)
    printf(" %s", in->features[i]);
  if (!ts_module_is_cuda(in->module))
    printf("\nthreads: %d", in->parts->threads);
  printf("\ntrials: %" PRIu64 "\n", in->parts->trials);
  if (in->parts->other_instances)
    printf("concurrent: %d\n", in->parts->other_instances + 1);
  if (ts_module_dim_count(in->module))
    printf("ranges: %s (variants: %d)\n", ranges_text(a, in->module),
           in->parts->ranges.variant_count);
  for (uint32_t i = 0; i < ts_module_input_count(in->module); i++)
    print_tensor(a, "input", i, ts_module_input(in->module, i));
  for (uint32_t i = 0; i < ts_module_output_count(in->module); i++)
    print_tensor(a, "output", i, ts_module_output(in->module, i));
  printf("constants: %zu bytes\ncode: %zu bytes\nworkspace: %zu bytes\n", in->constant_bytes,
         in->code_bytes, in->workspace_bytes);
  for (int i = 0; i < in->parts->launch_count; i++)
    print_kernel(in, i);
}

static json_t *dims_json(arena *a, const ts_module *module) {
  json_t *dims = json_array();
  const ts_dim_info *d;
  for (uint32_t i = 0; (d = ts_module_dim(module, i)); i++)
    json_array_append_new(dims, json_pack("{so sI sI}", "name", text_json(a, d->name), "least",
                                          (json_int_t)d->least, "most", (json_int_t)d->most));
  return dims;
}

static json_t *grids_json(const image *i) {
  json_t *grids = json_array();
  for (const image_phase *p = i->phases; p < i->phases + i->phase_count; p++)
    json_array_append_new(grids, json_pack("{sI sI sI}", "blocks", (json_int_t)p->tasks, "threads",
                                           (json_int_t)p->threads, "shared_bytes",
                                           (json_int_t)p->block_bytes));
  return grids;
}

static void report_json(arena *a, const inspection *in) {
  json_t *features = json_array(), *kernels = kernels_json(a, in->module), *result = json_object();
  for (int i = 0; i < in->feature_count; i++)
    json_array_append_new(features, json_string(in->features[i]));
  for (int i = 0; in->listings && i < in->parts->launch_count; i++)
    json_object_set_new(json_array_get(kernels, (size_t)i), "assembly",
                        text_json(a, in->listings[in->parts->launches[i].image]));
  for (int i = 0; ts_module_is_cuda(in->module) && i < in->parts->launch_count; i++)
    json_object_set_new(json_array_get(kernels, (size_t)i), "phases",
                        grids_json(&in->parts->images[in->parts->launches[i].image]));
  json_object_set_new(result, "target", text_json(a, in->parts->target.name));
  json_object_set_new(result, "features", features);
  json_object_set_new(result, "threads", json_integer(in->parts->threads));
  json_object_set_new(result, "trials", json_integer((json_int_t)in->parts->trials));
  json_object_set_new(result, "concurrent", json_integer(in->parts->other_instances + 1));
  json_object_set_new(result, "dims", dims_json(a, in->module));
  json_object_set_new(result, "inputs", tensors_json(a, in->module, ts_module_input));
  json_object_set_new(result, "outputs", tensors_json(a, in->module, ts_module_output));
  json_object_set_new(result, "constant_bytes", json_integer((json_int_t)in->constant_bytes));
  json_object_set_new(result, "code_bytes", json_integer((json_int_t)in->code_bytes));
  json_object_set_new(result, "workspace_bytes", json_integer((json_int_t)in->workspace_bytes));
  json_object_set_new(result, "kernels", kernels);
  print_json(a, result);
}

void command_inspect(arena *a, const arguments *given) {
  enum { ASM = 1, DIM, GRAPH, JSON };
  static const struct option options[] = {
      {"asm", no_argument, NULL, ASM},
      {"dim", required_argument, NULL, DIM},
      {"graph", no_argument, NULL, GRAPH},
      {"json", no_argument, NULL, JSON},
      {0},
  };
  ts_onnx_options dims = {0};
  bool assembly = false, graph = false, json = false;
  for (int option; (option = next_option(given, ":", options)) != -1;) {
    assembly |= option == ASM;
    graph |= option == GRAPH;
    json |= option == JSON;
    if (option == DIM)
      parse_dimension(a, &dims, optarg);
  }
  if (graph && (assembly || json))
    usage_fail("--graph prints only the picture, so it does not go with --asm or --json");

  const ts_module *module = open_module(a, only_operand(given, "module"));
  inspection in = inspect(a, choose_size(a, module, &dims, NULL));
  if (assembly)
    in.listings = disassemble(a, in.parts);
  if (graph)
    print_graphviz(a, in.parts);
  else
    (json ? report_json : report_text)(a, &in);
}
