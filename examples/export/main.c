/* Runs an exported network of one input and one output, from standard input to standard output.
 *
 *   tensorsched export model.tsm --name net --output-dir net
 *   cc -Inet main.c net/libnet.a -o main */
#include <stdio.h>
#include <stdlib.h>

#include "net.h"

int main(void) {
  net_tensor input = net_input(NULL, 0), output = net_output(NULL, 0);
  void *x = malloc(input.bytes), *y = malloc(output.bytes);
  void *workspace = malloc(net_workspace_size());

  const char *failure = NULL;
  if (!x || !y || !workspace)
    failure = "out of memory";
  else if (fread(x, 1, input.bytes, stdin) != input.bytes)
    failure = "the input is too short";
  else if (net_run((const void *[]){x}, (void *[]){y}, workspace, NULL) != NET_OK)
    failure = net_error();
  else if (fwrite(y, 1, output.bytes, stdout) != output.bytes || fflush(stdout) != 0)
    failure = "cannot write the output";

  if (failure)
    fprintf(stderr, "%s\n", failure);
  free(workspace);
  free(y);
  free(x);
  return failure ? EXIT_FAILURE : EXIT_SUCCESS;
}
