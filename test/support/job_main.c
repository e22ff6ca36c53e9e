/* Carries out the job in the file that is its standard input. It is built for AArch64. */
#include "support/job.h"

#include <sys/mman.h>
#include <unistd.h>

int main(void) {
  size_t size = (size_t)lseek(STDIN_FILENO, 0, SEEK_END);
  job *j = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
  if (j == MAP_FAILED)
    return 1;
  job_run(j);
  return 0;
}
