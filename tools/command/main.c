/* The tensorsched command: picks a subcommand, and turns its failure into a message. */
#include "command.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SUBCOMMANDS                                                                                \
  "tune, check, verify, discover, advise, run, export, inspect, report, conform or db"

static const char help[] =
    "usage: tensorsched tune MODEL.onnx|PROGRAM.tsp -o OUT.tsm [OPTION]...\n"
    "       tensorsched check MODEL.onnx [--dim NAME=SIZE]... [--json]\n"
    "       tensorsched verify A.onnx B.onnx [OPTION]...\n"
    "       tensorsched discover MODEL.onnx [OPTION]...\n"
    "       tensorsched advise MODEL.onnx [--dim NAME=SIZE]... [--threads N] [--time SECONDS] "
    "[--json]\n"
    "       tensorsched run MODULE.tsm [OPTION]...\n"
    "       tensorsched export MODULE.tsm --name NAME --output-dir DIR [--threads N]\n"
    "       tensorsched inspect MODULE.tsm [--asm] [--graph] [--json]\n"
    "       tensorsched report MODULE.tsm -o PAGE.html [OPTION]...\n"
    "       tensorsched conform --plugin FILE.so|--runner COMMAND [OPTION]...\n"
    "       tensorsched db list DB [--json] | merge DB OTHER... | export DB\n"
    "       tensorsched db import DB FILE|- | prune DB [--keep N]\n"
    "       tensorsched --help | --version\n"
    "\n"
    "tune: search for fast code, and write it with the weights as a module\n"
    "  -o, --output FILE      the module to write\n"
    "  --target NAME          host (the default), a name from docs/targets.md such as\n"
    "                         x86-64-v3, aarch64-sve or cuda-sm80, or FILE.json\n"
    "  --runner COMMAND       measure on the runner that it starts, as by ssh; may be repeated\n"
    "  --emulate              check a CUDA target's kernels on the CPU, and time nothing\n"
    "  --plugin FILE.so       load a measurer, a strategy, a target or rules; may be repeated\n"
    "  --threads N            threads to tune for; by default, one for each core\n"
    "  --concurrent N         tune for N instances that run at once, and share the cores\n"
    "  --time SECONDS         end the whole command in about this time\n"
    "  --trials N             measure at most N candidates; 0 measures nothing\n"
    "  --seed N               seed the search\n"
    "  --strategy NAME        hybrid, evolutionary, droplet, random or template\n"
    "  --explore N            explore each kernel for N trials before the descent\n"
    "  --fusion NAME          solved (the default), greedy, none or discovered\n"
    "  --no-winograd          compute every convolution by its own formula\n"
    "  --no-superopt          do not search for fused kernels\n"
    "  --bf16                 round the factors of products to bf16, for its dot instruction\n"
    "  --tf32                 round them to TF32, for a GPU's tensor cores\n"
    "  --db FILE              resume from this database of records, and add to it\n"
    "  --dim NAME=SIZE        give an open dimension its size; may be repeated\n"
    "  --dim NAME=LEAST..MOST make one module for every size in the range\n"
    "  --json                 print the result as JSON\n"
    "  --history              add every trial to the JSON\n"
    "  With no limit, tuning ends when it stops gaining, within about two minutes.\n"
    "  Ctrl-C or SIGTERM ends it early, and writes the best module so far.\n"
    "\n"
    "check: list all that keeps a model from being imported, by node\n"
    "\n"
    "advise: measure what aligned channels, other activations and added 1x1 convolutions cost\n"
    "\n"
    "run: run a module, on the first GPU if it is for CUDA\n"
    "  --input NAME=FILE.npy  one for each input\n"
    "  --output-dir DIR       write output number i to DIR/i.npy\n"
    "  --threads N            by default, as many as it was tuned for\n"
    "  --dim NAME=SIZE        a size in the module's range; by default, that of the inputs\n"
    "  --runner COMMAND       run it on the runner that the command starts\n"
    "  --emulate              run a CUDA module on the CPU, and report races and stray accesses\n"
    "  --bench                time warm runs; inputs that are not given are random\n"
    "  --profile              give each kernel's time, nodes and share of the roofline\n"
    "  --json                 print the result as JSON\n"
    "\n"
    "export: write a module as libNAME.a and NAME.h, which need only libc; for CUDA, NAME.ptx too\n"
    "  --name NAME            a C identifier, which starts the library's own, as in NAME_run\n"
    "  --output-dir DIR       where the files go\n"
    "  --threads N            the most that a run will use; by default, as it was tuned for\n"
    "\n"
    "inspect: show a module's target, tensors, memory and kernels\n"
    "  --dim NAME=SIZE        a size in the module's range; by default, the largest\n"
    "  --asm                  add each kernel's instructions, or its PTX\n"
    "  --graph                print only a picture of the kernels, for Graphviz's dot\n"
    "  --json                 print it all as JSON\n"
    "\n"
    "report: write one HTML page with the tuning curve, and each kernel's time and schedule\n"
    "  -o, --output FILE      the page to write\n"
    "  --threads N            by default, as many as it was tuned for\n"
    "  --dim NAME=SIZE        a size in the module's range; by default, the largest\n"
    "  --no-run               show only the times from tuning, and run none of its code\n"
    "\n"
    "verify: prove that two models are the same function, or find inputs on which they differ\n"
    "  --dim NAME=SIZE        the size of an open dimension; may be repeated\n"
    "  --seed N               seed the random test\n"
    "  --witness-dir DIR      write such inputs there, as 0.npy and so on\n"
    "  --json                 print the verdict as JSON\n"
    "\n"
    "discover: search for fused kernels as tune does, and show all that is found\n"
    "  --dim NAME=SIZE        the size of an open dimension; may be repeated\n"
    "  --target NAME          the target to rank them for, as for tune\n"
    "  --time SECONDS         stop after this time; by default, 60\n"
    "  --db FILE              reuse the discoveries in this database, and add to them\n"
    "  --exhaustive           search without pruning\n"
    "  --json                 print the result as JSON\n"
    "\n"
    "conform: check that a plugin's measurer, or a runner, does all that tuning relies on\n"
    "  --target NAME          the target to make its kernels for, as for tune\n"
    "  --check NAME           run only this check\n"
    "  --json                 print the verdicts as JSON\n"
    "\n"
    "db: list, merge, export, import or prune the records in a database of tune's --db\n"
    "  --keep N               the records of each key that prune keeps beside its winners\n"
    "  --json                 print the list as JSON\n"
    "\n"
    "Exit status: 0 done, 1 failed, 2 wrong usage.\n";

static void command_help(arena *a, const arguments *given) {
  (void)a, (void)given;
  fputs(help, stdout);
}

static void command_version(arena *a, const arguments *given) {
  (void)a, (void)given;
  printf("tensorsched %s\n", ts_version());
}

static const struct {
  const char *name;
  void (*perform)(arena *a, const arguments *given);
} commands[] = {
    {"tune", command_tune},         {"check", command_check},   {"run", command_run},
    {"inspect", command_inspect},   {"db", command_db},         {"export", command_export},
    {"advise", command_advise},     {"help", command_help},     {"--version", command_version},
    {"conform", command_conform},   {"verify", command_verify}, {"report", command_report},
    {"discover", command_discover},
};

static bool asks_for_help(const arguments *given) {
  for (int i = 0; i < given->count && strcmp(given->values[i], "--") != 0; i++)
    if (!strcmp(given->values[i], "--help") || !strcmp(given->values[i], "-h"))
      return true;
  return false;
}

static void dispatch(arena *a, void *data) {
  const arguments *given = data;
  if (given->count < 1)
    usage_fail("give a subcommand: " SUBCOMMANDS);
  const char *name = asks_for_help(given) ? "help" : given->values[0];
  int i = 0;
  while (i < COUNT_OF(commands) && strcmp(name, commands[i].name) != 0)
    i++;
  if (i == COUNT_OF(commands))
    usage_fail("there is no subcommand \"%s\"; choose " SUBCOMMANDS, name);
  commands[i].perform(a, given);
  if (fflush(stdout) || ferror(stdout))
    arena_fail(a, TS_ERROR_IO, "cannot write to standard output: %m");
}

int main(int argc, char **argv) {
  /* A write past `ulimit -f` then fails with a message, as one to a full disk does. */
  (void)signal(SIGXFSZ, SIG_IGN);
  arena a = {0};
  ts_error error = {0};
  ts_status status = arena_try(&a, dispatch, &(arguments){argc - 1, argv + 1}, &error);
  arena_release(&a);
  if (status == TS_OK)
    return EXIT_SUCCESS;
  fprintf(stderr, "tensorsched: %s\n", error.message);
  return EXIT_FAILURE;
}
