/* Runs any exported network, from the inputs on standard input to the outputs on standard output.
 * The arguments are the executor's threads, or 0 for none, and the size of each open dimension. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net.h"

enum { MOST = 16, FENCE_BYTES = 1 << 16, POISON = 0xa5 };

static void require(int holds, const char *otherwise) {
  if (!holds) {
    fprintf(stderr, "%s\n", otherwise);
    exit(EXIT_FAILURE);
  }
}

/* The tests link this in the place of calls that a network must not make. */
void forbidden(void);
void forbidden(void) { require(0, "the network allocated or mapped memory"); }

static void run_backwards(void *most, uint32_t count, void (*job)(void *data, uint32_t index),
                          void *data) {
  *(uint32_t *)most = count > *(uint32_t *)most ? count : *(uint32_t *)most;
  while (count)
    job(data, --count);
}

/* It lies 8 bytes past an alignment of 16, between two fences. */
static char *fenced(size_t bytes) {
  static char memory[1 << 24], *next = memory;
  char *buffer = next + FENCE_BYTES + (8 - (uintptr_t)next) % 16;
  require(bytes + FENCE_BYTES <= (size_t)(memory + sizeof memory - buffer), "out of memory");
  next = buffer + bytes + FENCE_BYTES;
  memset(buffer - FENCE_BYTES, POISON, bytes + 2 * FENCE_BYTES);
  return buffer;
}

static void check_fences(const unsigned char *buffer, size_t bytes) {
  for (int i = 0; i < FENCE_BYTES; i++)
    require(buffer[-1 - i] == POISON && buffer[bytes + i] == POISON, "a fence was overwritten");
}

int main(int argc, char **argv) {
  uint32_t most_jobs = 0;
  net_executor executor = {sizeof executor, (uint32_t)strtol(argv[1], NULL, 10), &most_jobs,
                           run_backwards};
  int64_t given[MOST];
  for (int i = 2; i < argc; i++)
    given[i - 2] = strtol(argv[i], NULL, 10);
  const int64_t *sizes = argc > 2 ? given : NULL;

  void *inputs[MOST], *outputs[MOST], *workspace = fenced(net_workspace_size());
  net_tensor t;
  for (uint32_t i = 0; (t = net_input(sizes, i)).name; i++)
    require(fread(inputs[i] = fenced(t.bytes), 1, t.bytes, stdin) == t.bytes, "too few bytes");
  uint32_t count = 0;
  for (; (t = net_output(sizes, count)).name; count++)
    outputs[count] = fenced(t.bytes);
  int status = net_run_sized(sizes, (const void *const *)inputs, outputs, workspace,
                             executor.threads ? &executor : NULL);
  if (status != NET_OK) {
    fprintf(stderr, "status %d: %s\n", status, net_error());
    return EXIT_FAILURE;
  }
  check_fences(workspace, net_workspace_size());
  for (uint32_t i = 0; i < count; i++) {
    size_t bytes = net_output(sizes, i).bytes;
    check_fences(outputs[i], bytes);
    require(fwrite(outputs[i], 1, bytes, stdout) == bytes, "cannot write");
  }
  fprintf(stderr, "at most %u jobs\n", most_jobs);
  return EXIT_SUCCESS;
}
